// Where a server is in its life, and the one table of what moves it on.

export type Phase =
  /** Hetzner has accepted it, and it has no Node yet. */
  | "provisioning"
  /** It is new, and its Node is not healthy yet. */
  | "joining"
  /** Its Node is healthy. Only these count as a group's capacity. */
  | "available"
  /** It is neither new nor available, and may yet recover. */
  | "unavailable"
  /** It has not been Ready for all of `joinTimeout`, so nothing waits for it any longer. */
  | "failed"
  /** Its Node is marked as retiring, and may have pods. */
  | "waitingToDrain"
  | "draining"
  /** This run has emptied its Node, and waits for the displaced pods and the health checks. */
  | "verifying"
  /** Its pods are Ready elsewhere, and it is kept for `soakTime` in case they do not stay so. */
  | "soaking"
  /** Its Node is empty, and nothing needs it any longer. */
  | "drained"
  /** An earlier run has drained it and shut it down. */
  | "stopping"
  /** This run is shutting it down and deleting it. */
  | "deleting"
  /** This run is shutting it down and reinstalling it, or an earlier one has deleted its Node for that. */
  | "rebuilding";

/** What Hetzner and the cluster show of a server. */
export interface Evidence {
  readonly hasNode: boolean;
  /** It still has time to join, has not died, and nothing is switching it off. */
  readonly isNew: boolean;
  /** Its Node has been Ready for `minReadyTime`, and that of a successor can take pods. */
  readonly isHealthy: boolean;
  /** It has not been Ready for `joinTimeout`, and this run is not waiting for it. */
  readonly isOverdue: boolean;
  /** Its Node has the annotation `hcloud-nodegroup/retiring`. */
  readonly isMarkedRetiring: boolean;
  readonly isCordoned: boolean;
  /** A run has told it to shut down, and it is no longer running. */
  readonly hasStopped: boolean;
  /** The pods that it gave up are Ready elsewhere and the checks hold, or it could not serve again. */
  readonly isVerified: boolean;
  /** It has been kept for `soakTime`, or it could not serve again. */
  readonly isSoaked: boolean;
  /** It is to be rebuilt, and the group's record has a rebuild that its labels do not show. */
  readonly hasUnconfirmedRebuild: boolean;
}

/** What the planner knows of a server that it wants out. */
export interface Exit {
  readonly hasNode: boolean;
  /** Its pods cannot be expected to be Ready elsewhere while it is there. */
  readonly mustGoFirst: boolean;
  /** Only its install goes, and the server stays. */
  readonly keepsServer?: boolean;
  /** It is `rebuilding`, and this run is not at work on it. */
  readonly isUnattended?: boolean;
}

/** The steps that take a node out of a group: a drain, and then one of the other two. */
export type TerminationStep = "drain" | "delete" | "rebuild";

/** What lets the next run find a server in the same phase. A kill loses what is in `memory`. */
type Store = "status" | "annotation" | "record" | "memory";

type Transition = {
  readonly from: readonly Phase[];
  readonly to: Phase;
  readonly recordedIn: Store;
} & (
  | { readonly on: "observation"; readonly when: (evidence: Evidence) => boolean }
  | { readonly on: TerminationStep; readonly when: (exit: Exit) => boolean }
  | { readonly on: "end of drain" | "end of rebuild" }
);

/** The phases of a server that no run has begun to take out of its group. */
export const IN_SERVICE: readonly Phase[] = [
  "provisioning",
  "joining",
  "available",
  "unavailable",
  "failed",
];

/** A disk is wiped on the same terms as a server is deleted. */
function lastSteps(from: readonly Phase[], when: (exit: Exit) => boolean): Transition[] {
  const wipes = (exit: Exit): boolean => when(exit) && Boolean(exit.keepsServer);
  return [
    { from, to: "rebuilding", on: "rebuild", when: wipes, recordedIn: "memory" },
    { from, to: "deleting", on: "delete", when, recordedIn: "memory" },
  ];
}

/** Where several transitions apply, the first wins. */
export const TRANSITIONS: readonly Transition[] = [
  {
    from: IN_SERVICE,
    to: "rebuilding",
    on: "observation",
    when: ({ hasUnconfirmedRebuild, hasNode }) => hasUnconfirmedRebuild && !hasNode,
    recordedIn: "record",
  },
  {
    from: IN_SERVICE,
    to: "waitingToDrain",
    on: "observation",
    when: ({ isMarkedRetiring }) => isMarkedRetiring,
    recordedIn: "annotation",
  },
  {
    from: ["provisioning"],
    to: "joining",
    on: "observation",
    when: ({ hasNode }) => hasNode,
    recordedIn: "status",
  },
  {
    from: ["joining", "unavailable", "failed"],
    to: "available",
    on: "observation",
    when: ({ isHealthy }) => isHealthy,
    recordedIn: "status",
  },
  {
    from: ["provisioning", "joining", "unavailable"],
    to: "failed",
    on: "observation",
    when: ({ isOverdue }) => isOverdue,
    recordedIn: "status",
  },
  {
    from: ["provisioning", "joining"],
    to: "unavailable",
    on: "observation",
    when: ({ isNew }) => !isNew,
    recordedIn: "status",
  },
  {
    from: ["available"],
    to: "unavailable",
    on: "observation",
    when: ({ isHealthy }) => !isHealthy,
    recordedIn: "status",
  },
  // Called off: the editor has put the Node back in service, as after a revert.
  {
    from: ["waitingToDrain"],
    to: "available",
    on: "observation",
    when: ({ isMarkedRetiring }) => !isMarkedRetiring,
    recordedIn: "annotation",
  },
  {
    from: ["waitingToDrain"],
    to: "stopping",
    on: "observation",
    when: ({ hasStopped }) => hasStopped,
    recordedIn: "annotation",
  },
  {
    from: [...IN_SERVICE, "waitingToDrain"],
    to: "draining",
    on: "drain",
    when: ({ hasNode }) => hasNode,
    recordedIn: "memory",
  },
  { from: ["draining"], to: "verifying", on: "end of drain", recordedIn: "memory" },
  // A node counts as empty only while no pod can have landed on it since its drain.
  {
    from: ["verifying", "soaking", "drained"],
    to: "waitingToDrain",
    on: "observation",
    when: ({ isCordoned }) => !isCordoned,
    recordedIn: "annotation",
  },
  {
    from: ["verifying"],
    to: "soaking",
    on: "observation",
    when: ({ isVerified }) => isVerified,
    recordedIn: "memory",
  },
  {
    from: ["soaking"],
    to: "drained",
    on: "observation",
    when: ({ isSoaked }) => isSoaked,
    recordedIn: "memory",
  },
  ...lastSteps(["verifying", "soaking"], ({ mustGoFirst }) => mustGoFirst),
  ...lastSteps(["drained", "stopping"], () => true),
  ...lastSteps(IN_SERVICE, ({ hasNode }) => !hasNode),
  ...lastSteps(["rebuilding"], ({ isUnattended }) => Boolean(isUnattended)),
  { from: ["rebuilding"], to: "provisioning", on: "end of rebuild", recordedIn: "status" },
];

/**
 * The phase that the evidence leads to. No phase is stored as such, so a run starts each server at
 * `provisioning`, unless it is itself draining or deleting it.
 */
export function observedPhase(evidence: Evidence, from: Phase = "provisioning"): Phase {
  const next = TRANSITIONS.find(
    (each) => each.on === "observation" && each.from.includes(from) && each.when(evidence),
  );
  return next ? observedPhase(evidence, next.to) : from;
}

/** The step that takes a server further out of its group. None while one is under way. */
export function terminationStep(from: Phase, exit: Exit): TerminationStep | undefined {
  for (const each of TRANSITIONS) {
    if (each.on === "observation" || !("when" in each)) continue;
    if (each.from.includes(from) && each.when(exit)) return each.on;
  }
  return undefined;
}

interface InPhase {
  readonly phase: Phase;
}

export const isAvailable = (member: InPhase | undefined): boolean => member?.phase === "available";

/** Neither available nor broken for good, so that waiting can settle it. */
export const isPending = ({ phase }: InPhase): boolean =>
  phase === "provisioning" || phase === "joining" || phase === "unavailable";

/** A run has begun to take it out of its group. */
export const isRetiring = ({ phase }: InPhase): boolean => !IN_SERVICE.includes(phase);

/** It is drained and told to shut down, and nothing calls it back. */
export const isTerminating = ({ phase }: InPhase): boolean =>
  phase === "stopping" || isPastRecall({ phase });

/** An earlier run has shut it down, and no step is under way that would delete or wipe it. */
export const isStopped = ({ phase, isUnattended }: InPhase & Pick<Exit, "isUnattended">): boolean =>
  phase === "stopping" || Boolean(isUnattended);

/** Its server is being deleted, or its disk wiped. Nothing else is done to it meanwhile. */
export const isPastRecall = ({ phase }: InPhase): boolean =>
  phase === "deleting" || phase === "rebuilding";

/** This run has emptied its Node, and can still put it back in service. */
export const isEmptied = ({ phase }: InPhase): boolean =>
  phase === "verifying" || phase === "soaking" || phase === "drained";

/** This run is at work on it. */
export const isBusy = (member: InPhase): boolean =>
  member.phase === "draining" || isPastRecall(member);
