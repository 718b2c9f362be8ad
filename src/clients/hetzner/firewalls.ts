import { z } from "zod";
import { MINUTE, SECOND, sleep } from "../clock";
import { CodedError } from "../../model/errors";
import type { HetznerApi } from "./api";
import { hasCode } from "./errors";
import { action, firewall } from "./schemas";
import { Servers } from "./servers";

const TIMEOUT = 5 * MINUTE;
const ALREADY_APPLIED = ["firewall_already_applied"];
const ALREADY_LIFTED = ["firewall_already_removed", "firewall_resource_not_found"];

const oneFirewall = z.object({ firewall: firewall.pick({ applied_to: true }) });

/** Applies a firewall to the servers that match any of the selectors, now and later, or lifts it. */
export async function setFirewall(
  api: HetznerApi,
  id: number,
  selectors: readonly string[],
  applied: boolean,
): Promise<void> {
  const found = await api.callIfFound(oneFirewall, { path: `/firewalls/${id}` });
  const targets = found?.firewall.applied_to ?? [];
  const due = selectors.filter(
    (selector) => applied !== targets.some((each) => each.label_selector?.selector === selector),
  );
  if (due.length === 0) return;

  const resources = due.map((selector) => ({
    type: "label_selector",
    label_selector: { selector },
  }));
  const [command, body] = applied
    ? ["apply_to_resources", { apply_to: resources }]
    : ["remove_from_resources", { remove_from: resources }];
  const path = `/firewalls/${id}/actions/${command}`;
  let { actions } = await api
    .call(z.object({ actions: z.array(action) }), { method: "POST", path, body })
    .catch((error: unknown) => {
      // An earlier attempt went through, and its reply was lost.
      if (hasCode(error, ...(applied ? ALREADY_APPLIED : ALREADY_LIFTED))) return { actions: [] };
      throw error;
    });

  const deadline = api.clock.now() + TIMEOUT;
  while (actions.some(({ status }) => status === "running") && api.clock.now() < deadline) {
    await sleep(api.clock, SECOND);
    actions = await new Servers(api).actions(actions.map((each) => each.id));
  }
  const failed = actions.find(({ status }) => status !== "success");
  if (failed) {
    throw new CodedError(
      "hetzner-error",
      `firewall ${id} could not be ${applied ? "applied to" : "lifted from"} ${due.join(" and ")}: ` +
        `${failed.error?.message ?? "Hetzner did not finish in 5m"} (action ${failed.id}). ` +
        `Run the command again.`,
    );
  }
}
