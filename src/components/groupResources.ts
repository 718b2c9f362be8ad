// A NodeGroup's children, in the order of their creation, and what each is given.

import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { isKnown, UNKNOWN } from "../model/unknown";
import { placementGroupsNeeded } from "../plan/placement";
import type { AutoscalerCopy, CommonInputs } from "../provider/state";
import { acceptedBy, acceptedGroup, type AcceptedGroup } from "./acceptedGroup";
import { hetznerAccess, warnOfPlainToken, type HetznerAccess } from "./credentials";
import { createController } from "./groupController";
import { fromSettled, fromUserData, type GroupDeclaration } from "./groupDeclaration";
import { orderOf } from "./groupOrder";
import type { ReadGroup } from "./groupSpec";
import { createHetznerChildren, type HetznerChildrenArgs } from "./hetznerChildren";
import { settle } from "./inputs";
import { warnIfLeftOut } from "./leftOut";
import { Placement, Rollout, ServerGroup, type Props } from "./resources";
import { asSecretAs, secretKeys } from "./secrecy";

export interface GroupResources {
  readonly serverGroup: ServerGroup;
  readonly rollout: Rollout;
  readonly accepted: AcceptedGroup;
}

export function createGroupResources(
  group: GroupDeclaration,
  parent: pulumi.Resource,
): GroupResources {
  const { name, args, plain } = group;
  const hetzner = hetznerAccess(parent, args.cluster.hcloudToken);
  warnOfPlainToken(parent);
  const common = commonInputs(group, hetzner, parent);

  const placement =
    plain.placementGroup &&
    new Placement(name, { ...common, count: placementGroupsAskedFor(group) }, { parent });

  const children = createHetznerChildren(
    name,
    { ...hetznerChildrenArgs(group, hetzner), placement },
    parent,
  );

  const serverGroup = new ServerGroup(
    name,
    {
      ...common,
      joinToken: pulumi.secret(fromUserData(group, "joinToken")),
      userDataHash: fromUserData(group, "hash"),
      equivalentHashes: fromUserData(group, "equivalentHashes"),
      userDataHistory: pulumi.secret(fromUserData(group, "hashedArgs").apply((args) => [args])),
      forAutoscaler: pulumi.secret(autoscalerCopy(group)),
      placementGroupIds: children.placementGroupIds,
      firewallId: children.firewallId,
      order: orderOf(group),
      locationsAsListed: fromSettled(group, ({ parsed }) => parsed.locationsAsListed),
    },
    // Settled values have lost their dependencies. This has them all, such as the control plane.
    { parent, dependsOn: pulumi.output(args).apply(() => []) },
  );

  void warnIfLeftOut(group, serverGroup, parent);

  const rollout = new Rollout(
    name,
    {
      ...common,
      groupId: serverGroup.id,
      template: serverGroup.template,
      clusterUid: serverGroup.clusterUid,
      canary: serverGroup.canary,
      // An unknown would lose its secrecy, and with it what `check` puts in its place.
      accepted: pulumi.secret(acceptedBy(serverGroup)),
    },
    { parent },
  );

  if (plain.controller?.install) createController(group, common, { serverGroup, rollout }, parent);

  return { serverGroup, rollout, accepted: acceptedGroup(group, serverGroup, rollout) };
}

function autoscalerCopy(group: GroupDeclaration): pulumi.Output<AutoscalerCopy> {
  return pulumi.output({
    userData: fromUserData(group, "forAutoscaler"),
    ...(group.args.locations !== undefined && {
      forPools: fromSettled(group, ({ parsed, userData }) =>
        userData === UNKNOWN || parsed.locations === UNKNOWN ? UNKNOWN : userData.forPools,
      ),
    }),
    registers: fromUserData(group, "registers"),
    hasSecretSettings: group.secretSettings,
  });
}

function commonInputs(
  group: GroupDeclaration,
  hetzner: HetznerAccess,
  component: pulumi.Resource,
): Props<CommonInputs> {
  return {
    // As an Output it would make each child wait for all of the component's children.
    componentUrn: settle(component.urn),
    hcloudToken: hetzner.token,
    hcloudEndpoint: hetzner.endpoint,
    kubeconfig: pulumi.secret(fromSettled(group, ({ parsed }) => parsed.kubeconfig)),
    userData: pulumi.secret(fromUserData(group, "text")),
    // Not through `fromSettled`: the fields that are known must reach `check` even if others are not.
    settings: group.settled.then(async ({ settings }) =>
      (await group.secretSettings) ? pulumi.secret(settings) : withSecretAdditions(settings),
    ),
    secretKeys: secretKeys(group).then((keys) => keys && pulumi.secret(keys)),
  };
}

/** What was read from a bootstrap's config is as secret as the user data that holds it. */
function withSecretAdditions(settings: ReadGroup["settings"]): ReadGroup["settings"] {
  const { fromBootstrap } = settings;
  if (fromBootstrap === undefined || fromBootstrap === UNKNOWN) return settings;
  // The SDK resolves an Output at any depth, which the type of `Props` does not say.
  return {
    ...settings,
    fromBootstrap: pulumi.secret(fromBootstrap) as unknown as typeof fromBootstrap,
  };
}

/** A surge that a preview does not know counts as the default. */
async function placementGroupsAskedFor({ plain, settled }: GroupDeclaration): Promise<number> {
  const { rollingUpdate } = (await settled).parsed;
  const usual = { maxSurge: { count: 1 }, maxUnavailable: { count: 0 } };
  return placementGroupsNeeded({
    ...plain,
    rollingUpdate: isKnown(rollingUpdate) ? rollingUpdate : usual,
  });
}

function hetznerChildrenArgs(group: GroupDeclaration, hetzner: HetznerAccess): HetznerChildrenArgs {
  const { args } = group;
  return {
    firewallRules:
      args.firewallRules &&
      asSecretAs(
        args.firewallRules,
        fromSettled(
          group,
          ({ parsed }) => parsed.firewallRules as hcloud.types.input.FirewallRule[],
        ),
      ),
    labels: asSecretAs(
      [args.cluster.serverLabels, args.serverLabels],
      fromSettled(group, ({ parsed }) => parsed.serverLabels),
    ),
    access: args.cluster.hcloudToken === undefined ? undefined : hetzner,
  };
}
