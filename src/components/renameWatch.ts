// Warns at preview of a rename that has no alias. No provider can: Pulumi calls none for a deletion
// in a preview, and only the program knows when it has declared its last group.

import * as pulumi from "@pulumi/pulumi";
import { describeWarning } from "../messages/warnings";
import { isKnown } from "../model/unknown";
import type { Rename } from "../reconcile/events";
import type { GroupDeclaration } from "./groupDeclaration";
import { isInlineProgram, settle } from "./inputs";
import { warn } from "./notify";
import { findRenames, isCandidate, type Declared, type Running } from "./renames";
import { listPerRun } from "./run";

interface Watched {
  readonly component: pulumi.Resource;
  readonly declaration: GroupDeclaration;
  readonly id: pulumi.Output<string>;
}

interface Settled extends Declared {
  readonly component: pulumi.Resource;
  readonly kubeconfig: string;
}

const groupsOfRun = listPerRun<Watched>();

export function watchForRename(group: Watched): void {
  const { getEngine, getStackResource, isDryRun } = pulumi.runtime;
  // Mocks have no engine.
  if (!isDryRun() || !getEngine()) return;
  const groups = groupsOfRun();
  groups.push(group);

  // The plugin has no stack, and chooses the time itself.
  const stack = getStackResource();
  if (!stack || groups.length > 1) return;
  // A program that fails, or a cluster that cannot be asked, is reported by others.
  void whenDeclared(stack, () => warnOfRenames(groups)).catch(() => undefined);
}

/** Runs `work` once the program has ended well, and before it takes leave of the engine. */
async function whenDeclared(stack: pulumi.runtime.Stack, work: () => Promise<void>): Promise<void> {
  const release = pulumi.runtime.rpcKeepAlive();
  try {
    await pulumi.isSecret(stack.outputs);
    // An `apply` may still declare a group. Only a program with a process of its own can wait for that.
    if (!isInlineProgram()) await new Promise((resolve) => process.once("beforeExit", resolve));
    await work();
  } finally {
    release();
  }
}

async function warnOfRenames(watched: readonly Watched[]): Promise<void> {
  for (const [component, rename] of await findRenamedGroups(watched)) {
    const message = describeWarning({ kind: "renamed without alias", ...rename });
    await warn(component, "renamed-without-alias", message);
  }
}

/** The new groups that look like ones which the run has not declared so far. */
export async function findRenamedGroups(
  watched: readonly Watched[] = groupsOfRun(),
): Promise<Map<pulumi.Resource, Rename>> {
  const groups: Settled[] = [];
  // One group's outputs may declare another, which is appended meanwhile.
  for (const each of watched) groups.push(await settleGroup(each));

  const renames = new Map<pulumi.Resource, Rename>();
  const candidates = groups.filter(isCandidate);
  for (const kubeconfig of new Set(candidates.map((each) => each.kubeconfig).filter(isKnown))) {
    const running = await readRunning(kubeconfig, groups).catch(() => []);
    const inCluster = candidates.filter((each) => each.kubeconfig === kubeconfig);
    for (const [{ component }, rename] of findRenames(inCluster, groups, running)) {
      renames.set(component, rename);
    }
  }
  return renames;
}

async function settleGroup({ component, declaration, id }: Watched): Promise<Settled> {
  const [urn, groupId] = (await settle([component.urn, id])) as [string, string];
  const { settings, parsed } = await declaration.settled;
  const { kubeconfig } = parsed;
  return { component, urn, id: isKnown(groupId) ? groupId : undefined, settings, kubeconfig };
}

async function readRunning(kubeconfig: string, declared: readonly Declared[]): Promise<Running[]> {
  // Only a preview with a new group pays for loading the client.
  const { readOtherGroups } = await import("../provider/otherGroups.js");
  return readOtherGroups(kubeconfig, new Set(declared.flatMap(({ id }) => id ?? [])));
}
