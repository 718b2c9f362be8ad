// What to run next about a group's problem: first a look at the cause, then the way out.

import type { Evidence } from "../model/evidence";
import { isProtected, isUpToDate } from "../plan/members";
import type { NodeHealth } from "../plan/nodeHealth";
import { reasonsAgainstRebuild } from "../plan/rebuilds";
import type { GroupFacts, Problem, Verdict } from "../plan/verdict";
import { describeLostData } from "./localVolumes";
import { castsDoubtOnTemplate } from "./status";

/** How the two programs are called, so that they reach the same cluster. */
export interface Commands {
  readonly kubectl: string;
  readonly self: string;
}

export interface Next {
  readonly command: string;
  readonly why: string;
}

const REFILLS = "creates the servers that the group lacks";

export function nextCommands(
  problem: Problem,
  facts: GroupFacts,
  verdict: Verdict,
  commands: Commands,
): Next[] {
  switch (problem.kind) {
    case "below-floor":
      return forShortfall(problem, facts, verdict, commands);
    case "dead-node":
      return forDeadNode(problem, facts, verdict, commands);
    case "stalled":
      return [...forStall(verdict, commands), ...readLog(verdict, commands)];
    case "controller-down":
      return forDownController(verdict, commands);
  }
}

/** For a roll that is no problem, and yet waits for a person. */
export function nextForRoll(facts: GroupFacts, verdict: Verdict, commands: Commands): Next[] {
  const { roll, status } = verdict;
  const resume = { command: `${commands.self} resume ${facts.record.id}`, why: "lifts the pause" };
  return [
    ...(facts.pause ? [resume] : []),
    ...(roll === "blocked" ? lookAt(status?.blockedBy ?? {}, commands) : []),
  ];
}

/** The way out of a stall, or of the dead nodes that it lacks, restores the floor too. */
function forShortfall(
  { counted, floor }: Problem & { kind: "below-floor" },
  facts: GroupFacts,
  verdict: Verdict,
  commands: Commands,
): Next[] {
  const isExplained =
    verdict.roll === "stalled" || counted + (verdict.capacity?.dead ?? 0) >= floor;
  if (isExplained) return [];
  return [...turnToController(facts, verdict, commands), up(REFILLS, verdict)];
}

function forDownController(verdict: Verdict, commands: Commands): Next[] {
  const { state, deployment, since } = verdict.controller ?? {};
  if (state === "missing" || !deployment) return [up("installs it again", verdict)];
  const { namespace, name } = deployment;
  const kubectl = (words: string): string => `${commands.kubectl} ${words} -n ${namespace}`;
  if (since === undefined) {
    return [{ command: kubectl(`scale deployment/${name} --replicas=1`), why: "starts it" }];
  }
  return [
    {
      command: kubectl(`describe pods -l app.kubernetes.io/instance=${name}`),
      why: "shows why its pod does not start",
    },
    ...readLog(verdict, commands),
  ];
}

function readLog({ controller }: Verdict, { kubectl }: Commands): Next[] {
  if (!controller?.deployment || controller.state === "missing") return [];
  const { namespace, name } = controller.deployment;
  const command = `${kubectl} logs deployment/${name} -n ${namespace}`;
  return [{ command, why: "shows what the controller has tried" }];
}

/** It is running or the user's to run, and has no reason to leave the group alone. */
const hasController = ({ controller }: Verdict): boolean =>
  (controller?.state === "running" || controller?.state === "external") && !controller.unserved;

function turnToController({ record }: GroupFacts, verdict: Verdict, commands: Commands): Next[] {
  if (verdict.controller?.state !== "external") return readLog(verdict, commands);
  const command = `${commands.self} reconcile ${record.id}`;
  const why = "does what is due, if no controller of yours is running";
  return hasController(verdict) ? [{ command, why }] : [];
}

function forDeadNode(
  { dead, isOutage }: Problem & { kind: "dead-node" },
  facts: GroupFacts,
  verdict: Verdict,
  commands: Commands,
): Next[] {
  const { name, node, member, isOrphan } = dead;
  const { kubectl, self } = commands;
  if (hasController(verdict) && isMendedByController(dead, isOutage, facts)) {
    return turnToController(facts, verdict, commands);
  }
  if (isOrphan) {
    return [
      { command: `${kubectl} delete node ${name}`, why: "frees its pods" },
      up(REFILLS, verdict),
    ];
  }
  if (member?.server.status === "off") {
    return [{ command: `hcloud server poweron ${name}`, why: "starts it" }];
  }
  const look = node
    ? { command: `${kubectl} describe node ${node.metadata.name}`, why: "shows what happened" }
    : { command: `hcloud server describe ${name}`, why: "gives its address, to read its logs" };
  // Their servers may still run pods.
  if (isOutage) {
    return [{ ...look, why: "many are down: suspect the network or the control plane first" }];
  }
  const askHetzner = {
    command: `${self} status ${facts.record.id}`,
    why: "with HCLOUD_TOKEN, tells whether its server is off, gone or protected; if it is not:",
  };
  const unprotect = {
    command: `hcloud server disable-protection ${name} delete rebuild`,
    why: "if it does not recover, since nothing removes a protected server",
  };
  return [
    look,
    ...(member ? [] : [askHetzner]),
    ...(member && isProtected(member) ? [unprotect] : []),
    ...getRidOf(dead, facts, verdict, commands),
  ];
}

function isMendedByController(
  { name, member, isOrphan }: NodeHealth,
  isOutage: boolean,
  { record: { settings }, pause, heldData }: GroupFacts,
): boolean {
  if (isOrphan) return true;
  const isPaused = pause !== undefined || settings.rollingUpdate.paused;
  const isHeld = (member && isProtected(member)) || heldData?.some(({ server }) => server === name);
  return settings.repairAfterMs !== undefined && !isOutage && !isPaused && !isHeld;
}

/** `pulumi up` keeps a server that has a local volume, and cannot run beside a blocked one. */
function getRidOf(
  { name, member }: NodeHealth,
  { record, pause, heldData }: GroupFacts,
  verdict: Verdict,
  { self }: Commands,
): Next[] {
  const data = heldData?.find(({ server }) => server === name);
  const remove = {
    command: `${self} delete ${name}`,
    why: data
      ? `only if it cannot be mended: ${describeLostData(data)}, for which pulumi up keeps it`
      : "removes it, if it does not recover",
  };
  if (verdict.roll === "blocked") {
    return [
      {
        command: `${self} pause ${record.id}`,
        why: "stops the blocked run, which delete waits for",
      },
      remove,
      { command: `${self} resume ${record.id}`, why: "lifts the pause" },
      up(REFILLS, verdict),
    ];
  }
  if (data) return [remove, up(REFILLS, verdict)];

  const mark = { command: `${self} replace ${name}`, why: "marks it, if it does not recover" };
  const isPaused = pause !== undefined || record.settings.rollingUpdate.paused;
  const isInPlace = member?.mayBeRebuilt && reasonsAgainstRebuild(member).length === 0;
  return [
    ...(member && !isUpToDate(member) ? [] : [mark]),
    up(
      `${isInPlace ? "rebuilds" : "replaces"} it${isPaused ? " once the pause is lifted" : ""}`,
      verdict,
    ),
  ];
}

function forStall(verdict: Verdict, commands: Commands): Next[] {
  const { end, status, cordoned } = verdict;
  if (!end) {
    return [
      ...lookAt({ node: cordoned[0] }, commands),
      up("resumes a roll, or uncordons; after a delete or a destroy, repeat that instead", verdict),
    ];
  }
  const cancel = { command: "pulumi cancel", why: "if the killed run has left the stack locked" };
  return [
    ...lookAt({ ...status?.blockedBy, ...end.failure }, commands),
    ...(end.failure || verdict.controller ? [] : [cancel]),
    up("resumes the roll", verdict),
  ];
}

/** Whatever it is run for, it meets again what the last run has failed over. */
function up(effect: string, { roll, end, status }: Verdict): Next {
  const isRebuild = status?.planned.some(({ action }) => action === "rebuilt") ?? false;
  const condition =
    roll !== "stopped" && end?.failure && conditionAfter(end.failure.code, isRebuild);
  return { command: "pulumi up", why: condition ? `${effect}, ${condition}` : effect };
}

function conditionAfter(code: string, isRebuild: boolean): string | undefined {
  if (isRebuild && ["sold-out", "order-refused", "quota"].includes(code)) {
    return "once a spare can be ordered, or with rollingUpdate.maxSurge: 0 and maxUnavailable: 1";
  }
  switch (code) {
    case "interrupted":
      return undefined;
    case "sold-out":
    case "order-refused":
      return "once Hetzner has the type, or with fallbacks or another type";
    case "quota":
      return "with a higher limit at Hetzner, or with rollingUpdate.maxUnavailable: 1";
    default:
      return castsDoubtOnTemplate(code)
        ? "once you have fixed the cause or reverted the change"
        : "once the cause is gone";
  }
}

/** The one command that shows most of what the evidence names. */
function lookAt({ budget, pod, workload, object, node }: Evidence, { kubectl }: Commands): Next[] {
  const describe = (subject: string, why: string): Next[] => {
    const [, kind = "", namespace, name] = /^(\S+) (?:(\S+)\/)?(\S+)$/.exec(subject) ?? [];
    const target = name ? `${kind.toLowerCase()} ${name}` : `${subject.toLowerCase()} -A`;
    return [
      { command: `${kubectl} describe ${target}${namespace ? ` -n ${namespace}` : ""}`, why },
    ];
  };
  if (budget) return describe(`pdb ${budget}`, "shows why it allows no eviction");
  if (workload) return describe(workload, "shows how its pods are doing");
  if (pod) return describe(`pod ${pod}`, "shows why it stays");
  if (object) return describe(object, "shows what the health check sees");
  return node ? describe(`node ${node}`, "shows what happened") : [];
}
