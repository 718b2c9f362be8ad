import * as pulumi from "@pulumi/pulumi";
import type { CommonInputs } from "../provider/state";
import { UNKNOWN } from "../model/unknown";
import { hasNodePasswords } from "../plan/reinstall";
import { fromSettled, type GroupDeclaration } from "./groupDeclaration";
import { Controller, type Props, type Rollout, type ServerGroup } from "./resources";
import { asSecretAs } from "./secrecy";

/** It comes after the roll, which writes the record that it serves, and so goes first in a destroy. */
export function createController(
  group: GroupDeclaration,
  { componentUrn, hcloudToken, hcloudEndpoint, kubeconfig }: Props<CommonInputs>,
  { serverGroup, rollout }: { serverGroup: ServerGroup; rollout: Rollout },
  parent: pulumi.Resource,
): void {
  const { name, args } = group;
  const options = fromSettled(group, (read) => read.controllerOptions).apply((all) => ({
    ...all,
    env: pulumi.secret(all.env),
  }));
  const healthChecks = fromSettled(group, ({ parsed: { rollingUpdate } }) =>
    rollingUpdate === UNKNOWN ? UNKNOWN : (rollingUpdate.healthChecks ?? []),
  );
  const deletesPasswords = fromSettled(group, ({ settings: { rollingUpdate, bootstrapKind } }) => {
    if (rollingUpdate === UNKNOWN) return UNKNOWN;
    if (rollingUpdate.strategy !== "rebuild") return undefined;
    return bootstrapKind === UNKNOWN ? UNKNOWN : hasNodePasswords(bootstrapKind) || undefined;
  });
  new Controller(
    name,
    {
      componentUrn,
      hcloudToken,
      hcloudEndpoint,
      kubeconfig,
      groupId: serverGroup.id,
      options: asSecretAs(args.controller, options),
      healthChecks: asSecretAs(args.rollingUpdate, healthChecks),
      deletesNodePasswords: deletesPasswords,
    },
    // With `--replace`, a late deletion would take the group out of what it has just joined.
    { parent, dependsOn: rollout, deleteBeforeReplace: true },
  );
}
