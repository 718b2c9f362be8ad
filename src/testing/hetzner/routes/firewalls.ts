import { z } from "zod";
import { ApiError, parseBody } from "../errors";
import { parseSelector } from "../labels";
import type { Project } from "../project";
import type { SimulatedFirewall } from "../types";
import * as wire from "../wire";
import { readable, type RouteRequest, type Routes } from "./route";

const targetSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("server"), server: z.object({ id: z.int() }) }),
  z.object({
    type: z.literal("label_selector"),
    label_selector: z.object({ selector: z.string().min(1) }),
  }),
]);
const applyBody = z.object({ apply_to: z.array(targetSchema) });
const removeBody = z.object({ remove_from: z.array(targetSchema) });

type Target = z.infer<typeof targetSchema>;

function isApplied(firewall: SimulatedFirewall, target: Target): boolean {
  return target.type === "server"
    ? firewall.serverIds.has(target.server.id)
    : firewall.labelSelectors.has(target.label_selector.selector);
}

function requireValid(project: Project, target: Target): void {
  if (target.type === "label_selector") return void parseSelector(target.label_selector.selector);
  const server = project.servers.find(target.server.id);
  if (!server) throw new ApiError("firewall_resource_not_found", "resource not found");
  if (!server.ipv4 && !server.ipv6) {
    throw new ApiError("private_net_only_server", "a firewall needs a public interface");
  }
}

function apply({ project, id, body }: RouteRequest): object {
  const firewall = project.firewalls.get(id);
  const targets = parseBody(applyBody, body).apply_to;
  for (const target of targets) {
    requireValid(project, target);
    if (isApplied(firewall, target)) {
      throw new ApiError("firewall_already_applied", "firewall is already applied to resource");
    }
  }
  for (const target of targets) {
    if (target.type === "server") firewall.serverIds.add(target.server.id);
    else firewall.labelSelectors.add(target.label_selector.selector);
  }
  return { actions: targets.map(() => finishedAction(project, "apply_firewall", id)) };
}

function remove({ project, id, body }: RouteRequest): object {
  const firewall = project.firewalls.get(id);
  const targets = parseBody(removeBody, body).remove_from;
  if (!targets.every((target) => isApplied(firewall, target))) {
    throw new ApiError("firewall_resource_not_found", "firewall is not applied to resource");
  }
  for (const target of targets) {
    if (target.type === "server") firewall.serverIds.delete(target.server.id);
    else firewall.labelSelectors.delete(target.label_selector.selector);
  }
  return { actions: targets.map(() => finishedAction(project, "remove_firewall", id)) };
}

/** The answer shows the action as running, and the first poll finds it done. */
function finishedAction({ actions }: Project, command: string, firewallId: number): object {
  const action = actions.start(command, [{ id: firewallId, type: "firewall" }]);
  const json = wire.action(action);
  actions.finish(action);
  return json;
}

export const firewallRoutes: Routes = {
  ...readable("firewall", (project) => project.firewalls, wire.firewall),
  "POST /firewalls/{id}/actions/apply_to_resources": apply,
  "POST /firewalls/{id}/actions/remove_from_resources": remove,
};
