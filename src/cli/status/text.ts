// The output of `status` for people: a line for each group, and under it what they need to act.

import { describeKeptCanary } from "../../messages/failedCanary";
import { nextCommands, nextForRoll, type Commands, type Next } from "../../messages/nextCommands";
import {
  describeCapacity,
  describeController,
  describeHolder,
  describePauses,
  describeProblem,
  describeRoll,
  PROBLEMS,
} from "../../messages/status";
import { judge, type GroupFacts } from "../../plan/verdict";
import { paint } from "../terminal";
import type { Snapshot } from "./observer";

/** A screen holds no more. The JSON has them all. */
const MAX_DEAD_NODES = 5;

/** `shown` are the groups to print, of the snapshot's. */
export function statusText(
  snapshot: Snapshot,
  commands: Commands,
  shown: readonly GroupFacts[] = snapshot.groups,
): string {
  const { groups, clusterLease, mayGetLeases, at } = snapshot;
  // Two stacks may each have a group of the same name.
  const nameOf = (id: string): string => {
    const name = groups.find(({ record }) => record.id === id)?.record.settings.name;
    const namesakes = groups.filter(({ record }) => record.settings.name === name);
    return name !== undefined && namesakes.length === 1 ? name : id;
  };
  const holder = clusterLease
    ? `held for ${nameOf(clusterLease.groupId)} by ${describeHolder(clusterLease, at)}`
    : "free";
  return [
    ...shown.flatMap((facts) => groupLines(nameOf(facts.record.id), facts, commands)),
    paint("dim", `The cluster's lease is ${mayGetLeases ? holder : "unknown"}.`),
  ].join("\n");
}

function groupLines(name: string, facts: GroupFacts, commands: Commands): string[] {
  const { leases, now } = facts;
  const verdict = judge(facts);
  const { problems, roll } = verdict;
  const capacity = describeCapacity(verdict);
  const rollText = describeRoll(verdict, now.cluster);
  const isCalm = roll === "idle" && verdict.capacity?.cordoned === 0;
  const colour = problems.length > 0 ? "red" : isCalm ? "green" : "yellow";
  const lease = leases?.group ? `held by ${describeHolder(leases.group, now.cluster)}` : "free";
  const unlisted = problems.filter(({ kind }) => kind === "dead-node").slice(MAX_DEAD_NODES);

  const details = [
    ...(rollText ? [`Nodes: ${capacity}`, `Lease: ${leases ? lease : "unknown"}`] : []),
    ...(verdict.controller ? describeController(verdict.controller, now.cluster) : []),
    ...describePauses(facts).map((pause) => `Paused: ${pause}`),
    ...verdict.failedCanaries.map(
      (name) => `Kept: ${describeKeptCanary({ name, state: "labelled" })}`,
    ),
    ...commandLines(nextForRoll(facts, verdict, commands)),
    ...problems
      .filter((problem) => !unlisted.includes(problem))
      .flatMap((problem) => [
        `${paint("red", `${PROBLEMS[problem.kind]}:`)} ${describeProblem(problem, verdict, now)}`,
        ...commandLines(nextCommands(problem, facts, verdict, commands)),
      ]),
    ...(unlisted.length > 0 ? [`Dead nodes not shown: ${unlisted.length}. -o json has all.`] : []),
  ];
  const headline = `${paint("bold", `${name}:`)} ${paint(colour, rollText ?? capacity)}`;
  return [headline, ...details.map((line) => `  ${line}`)];
}

/** Each line can be pasted into a shell. */
function commandLines(steps: readonly Next[]): string[] {
  return steps.map(({ command, why }) => `  ${command}  ${paint("dim", `# ${why}`)}`);
}
