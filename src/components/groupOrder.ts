import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { countAhead, type GroupOrder } from "../model/groupOrder";
import { isInPlugin } from "./childKind";
import type { GroupDeclaration } from "./groupDeclaration";
import { listPerRun } from "./run";

const namesOfRun = listPerRun<string>();

/** Groups that a program declares together reach the plugin one by one, within this many ms. */
const ARRIVAL_TIME = 500;

/** Notes a group, and finds its place among those declared by the time that its args settle. */
export async function orderOf({
  name,
  settled,
}: GroupDeclaration): Promise<GroupOrder | undefined> {
  // With `--parallel 1`, no other group can start while this one waits.
  if (pulumi.runtime.serialize()) return undefined;
  const names = namesOfRun();
  names.push(name);
  // A refusal is reported through the other inputs.
  await settled.catch(() => undefined);
  if (isInPlugin() && !pulumi.runtime.isDryRun()) await sleep(ARRIVAL_TIME);
  return { name, ahead: countAhead(name, names) };
}
