// A NodeGroup's outputs. The class says what each one means.

import * as pulumi from "@pulumi/pulumi";
import { autoscalerPool, type AutoscalerPool, type NodeConfig } from "../autoscaler/config";
import { splitIntoPools } from "../autoscaler/pools";
import { expectedOnNodes } from "../model/expectedOnNodes";
import { Label } from "../model/keys";
import { memberSelector, shortMemberSelector } from "../model/pools";
import type { Taint, Template } from "../model/types";
import { knownFields, UNKNOWN, type Unknown } from "../model/unknown";
import type { RolloutReport, ServerInfo, Toleration } from "../model/report";
import type { AcceptedGroup } from "./acceptedGroup";
import { fromSettled, fromUserData, type GroupDeclaration } from "./groupDeclaration";
import type { GroupResources } from "./groupResources";
import type { ReadGroup } from "./groupSpec";
import { settle } from "./inputs";
import { asSecretAs, nativeConfigs } from "./secrecy";

export interface GroupOutputs {
  readonly groupId: pulumi.Output<string>;
  readonly servers: pulumi.Output<ServerInfo[]>;
  readonly nodeSelector: pulumi.Output<Record<string, string>>;
  readonly tolerations: pulumi.Output<Toleration[]>;
  readonly serverSelector: pulumi.Output<string>;
  readonly memberSelector: pulumi.Output<string>;
  readonly userDataHash: pulumi.Output<string>;
  readonly autoscalerConfig: pulumi.Output<NodeConfig>;
  readonly autoscalerPools: pulumi.Output<AutoscalerPool[]>;
  readonly lastRollout: pulumi.Output<RolloutReport>;
}

export function groupOutputs(
  group: GroupDeclaration,
  { serverGroup, rollout, accepted }: GroupResources,
): GroupOutputs {
  // A workload that is pinned to the group is created after its nodes, and deleted before them.
  const afterRollout = <T>(value: pulumi.Output<T>): pulumi.Output<T> =>
    rollout.urn.apply(() => value);

  const nodeSelector = pulumi.output<Record<string, string>>({ [Label.name]: group.plain.name });
  const pools = serverGroup.id.apply((id) =>
    accepted.template.apply((template) =>
      fromSettled(accepted, (read) => autoscalerPools(id, template, read)),
    ),
  );
  const autoscalerConfig = pulumi
    .all([serverGroup.id, pools])
    .apply(([id, all]) => configOf(id, all));

  return {
    groupId: serverGroup.id,
    servers: rollout.servers,
    nodeSelector: afterRollout(nodeSelector),
    tolerations: afterRollout(lastingTaints(accepted).apply((all) => all.map(toleration))),
    serverSelector: serverGroup.id.apply(
      async (id) =>
        `${shortMemberSelector(id, await hasPools(group, serverGroup))},!${Label.excluded}`,
    ),
    memberSelector: serverGroup.id.apply(memberSelector),
    userDataHash: fromUserData(group, "hash"),
    autoscalerConfig: pulumi.secret(autoscalerConfig),
    autoscalerPools: pulumi.secret(pools),
    lastRollout: rollout.lastRollout,
  };
}

/** Where a preview does not know the template, an unknown selector would replace a balancer's target. */
async function hasPools(
  { args }: GroupDeclaration,
  serverGroup: GroupResources["serverGroup"],
): Promise<boolean> {
  const template = (await settle(serverGroup.template)) as Template | Unknown | undefined;
  if (template && template !== UNKNOWN) return template.pools !== undefined;
  return Boolean(await settle(args.locations));
}

/** They are secret if one of them was read from a secret, such as a Talos config. */
function lastingTaints(group: AcceptedGroup): pulumi.Output<readonly Taint[]> {
  const known = fromSettled(group, ({ settings }) => {
    const given = knownFields(settings, ["taints", "fromBootstrap"]);
    return given ? { ...given, nodeLabels: {} } : UNKNOWN;
  });
  return known.apply((given) => {
    const taints = pulumi.output(expectedOnNodes(given).taints);
    const configs = given.fromBootstrap?.taints.length ? nativeConfigs(group.args) : [];
    const earlier = group.hasEarlierSecrets.then((has) => has && pulumi.secret(0));
    return asSecretAs([group.args.taints, configs, earlier], taints);
  });
}

function toleration({ key, value = "", effect }: Taint): Toleration {
  return { key, operator: "Equal", value, effect };
}

/** The pool that has the group's id, or else the first. */
function configOf(groupId: string, pools: readonly AutoscalerPool[]): NodeConfig {
  return pools.reduce((first, pool) => (pool.name === groupId ? pool : first)).config;
}

function autoscalerPools(
  groupId: string,
  template: Template | undefined,
  { parsed, userData }: ReadGroup,
): AutoscalerPool[] | Unknown {
  const declared = knownFields(parsed, [
    "locations",
    "minSize",
    "maxSize",
    "nodeLabels",
    "taints",
    "serverLabels",
    "externalCloudProvider",
  ]);
  // Under `setMocks` nothing resolves a template.
  if (!template || !declared || userData === UNKNOWN) return UNKNOWN;
  const { forAutoscaler, forPools, fromBootstrap } = userData;
  const whole = { groupId, template, userData: forAutoscaler, fromBootstrap, ...declared };
  return splitIntoPools(whole, { ...declared, userDataIn: forPools }).map(autoscalerPool);
}
