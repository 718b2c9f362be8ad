// A group as its autoscaler and its workloads are to see it. That is as the program declares it,
// unless a pause keeps the canary of a changed template from passing.

import * as pulumi from "@pulumi/pulumi";
import type { Template } from "../model/types";
import { isKnown, UNKNOWN } from "../model/unknown";
import type { Accepted } from "../provider/state";
import type { GroupDeclaration } from "./groupDeclaration";
import type { ReadGroup } from "./groupSpec";
import { settle, unwatched } from "./inputs";
import type { Rollout, ServerGroup } from "./resources";

export interface AcceptedGroup extends GroupDeclaration {
  readonly template: pulumi.Output<Template>;
  readonly withdrawn: pulumi.Output<boolean>;
  /** Whether it has taints that were secret when a program last declared them. */
  readonly hasEarlierSecrets: Promise<boolean>;
}

/** A preview takes an output that is absent for unknown, and a secret that is not set is `null`. */
export async function acceptedBy(resource: ServerGroup | Rollout): Promise<Accepted | undefined> {
  const accepted = (await settle(resource.accepted)) as Accepted | null | undefined;
  return accepted && isKnown(accepted) ? accepted : undefined;
}

export function acceptedGroup(
  group: GroupDeclaration,
  serverGroup: ServerGroup,
  rollout: Rollout,
): AcceptedGroup {
  // A preview runs no canary. It is the `Rollout`'s plan that foresees a pause holding one.
  const accepted = unwatched(acceptedBy(pulumi.runtime.isDryRun() ? rollout : serverGroup));
  const wasSecret = accepted.then((old) => old && (old.forAutoscaler?.hasSecretSettings ?? true));
  const hasEarlierSecrets = accepted.then(async (old) =>
    Boolean((await wasSecret) || old?.settings.fromBootstrap?.taints.length),
  );
  return {
    ...group,
    settled: unwatched(group.settled.then(async (read) => readAsAccepted(read, await accepted))),
    secretSettings: unwatched(wasSecret.then((was) => was || group.secretSettings)),
    hasEarlierSecrets: unwatched(hasEarlierSecrets),
    template: serverGroup.template.apply(async (next) => templateAsAccepted(next, await accepted)),
    withdrawn: serverGroup.withdrawn.apply(async (next) => (await accepted)?.withdrawn ?? next),
  };
}

/** The placement groups are the program's, since Pulumi deletes those that it no longer declares. */
export function templateAsAccepted(next: Template, accepted: Accepted | undefined): Template {
  return accepted ? { ...accepted.template, placementGroupIds: next.placementGroupIds } : next;
}

/** What a node is made from and marked with is as accepted. Sizes and timeouts are as declared. */
export function readAsAccepted(read: ReadGroup, accepted: Accepted | undefined): ReadGroup {
  if (!accepted) return read;
  const { nodeLabels, serverLabels, startupTaints, fromBootstrap } = accepted.settings;
  const { externalCloudProvider, publicIpv4, publicIpv6, locations } = accepted.settings;
  // The engine sorts an object's keys, and JSON in another order would restart the labeler.
  const taints = accepted.settings.taints.map(({ key, value, effect }) => ({
    key,
    ...(value && { value }),
    effect,
  }));
  const marks = { nodeLabels, serverLabels, taints, startupTaints, externalCloudProvider };
  return {
    ...read,
    parsed: { ...read.parsed, ...marks, publicIpv4, publicIpv6, locations },
    settings: { ...read.settings, ...marks, publicIpv4, publicIpv6, locations, fromBootstrap },
    userData: userDataAsAccepted(read.userData, accepted),
  };
}

function userDataAsAccepted(
  declared: ReadGroup["userData"],
  { userData: text, forAutoscaler: copy, settings: { fromBootstrap } }: Accepted,
): ReadGroup["userData"] {
  if (declared === UNKNOWN) return UNKNOWN;
  // A program that needs no labeler any longer may have none to lift the labeler's taint.
  const hasLabeler = declared.forAutoscaler !== declared.text;
  const forAutoscaler = copy && hasLabeler ? copy.userData : text;
  const forPools = forAutoscaler === copy?.userData ? copy.forPools : undefined;
  const { registers } = copy ?? declared;
  return { ...declared, text, forAutoscaler, forPools, registers, fromBootstrap };
}
