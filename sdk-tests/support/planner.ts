// Plain data for the tests of the pure planner.

import type { PendingReplacement } from "../../src/model/groupRecord";
import type { Amount } from "../../src/model/types";
import type { Member } from "../../src/plan/members";
import { isTerminating, type Phase } from "../../src/plan/phases";
import { planRollout } from "../../src/plan/rollout";
import { initialRunState, type RunState } from "../../src/plan/runState";
import { nextSteps } from "../../src/plan/steps";

/** By default a member is up to date and available. */
export interface Sketch {
  id: number;
  outdated?: boolean;
  state?: "ready" | "joining" | "down" | "no node";
  /** For a member that is on its way out. Otherwise it follows from `state`. */
  phase?: Phase;
  replaces?: number;
  pods?: number;
  protected?: boolean;
  localVolume?: boolean;
  givenUp?: boolean;
  trial?: boolean;
  failedCanary?: boolean;
  reverted?: boolean;
}

const PHASES = {
  ready: "available",
  joining: "provisioning",
  down: "failed",
  "no node": "failed",
} as const;

export function member(sketch: Sketch): Member {
  const { id, state = "ready", phase = PHASES[state], replaces } = sketch;
  const labels = {
    ...(replaces && { "hcloud-nodegroup/replaces": `${replaces}` }),
    ...(sketch.trial && { "hcloud-nodegroup/origin": "trial" }),
    ...(sketch.failedCanary && { "hcloud-nodegroup/failed-canary": "true" }),
  };
  const protection = { delete: sketch.protected ?? false };
  return {
    server: {
      id,
      name: `s${id}`,
      status: "running",
      created: "",
      labels,
      public_net: {},
      protection,
    },
    node: state === "ready" || state === "down" ? { metadata: { name: `s${id}` } } : undefined,
    phase,
    ready: state === "ready" && !isTerminating({ phase }),
    scalingDown: false,
    reasons: [
      ...(sketch.outdated ? [{ kind: "server type", actual: "a", wanted: "b" } as const] : []),
      ...(sketch.givenUp ? [{ kind: "given up" } as const] : []),
    ],
    pods: sketch.pods ?? 0,
    isReverted: sketch.reverted,
    ...(sketch.localVolume && { localVolumes: [`default/data-${id}`] }),
  };
}

export interface Scene {
  members: Sketch[];
  minSize: number;
  maxSize?: number;
  /** @default 1 */
  surge?: number | Amount;
  /** @default 0 */
  unavailable?: number | Amount;
  paused?: boolean;
  maxReplacements?: number;
  pendingReplacements?: PendingReplacement[];
  /** By default the canary has passed, and the run awaits the members that are joining. */
  run?: Partial<RunState>;
}

/** A scene as the planner takes it. */
export function setUp(scene: Scene) {
  const { minSize, maxSize, surge = 1, unavailable = 0, paused = false, maxReplacements } = scene;
  const amount = (given: number | Amount) => (typeof given === "number" ? { count: given } : given);
  const rollingUpdate = {
    maxSurge: amount(surge),
    maxUnavailable: amount(unavailable),
    maxReplacements,
    paused,
    joinTimeoutMs: 1,
    drainTimeoutMs: 1,
    minReadyTimeMs: 0,
    deleteAfterDrainTimeout: false,
    parallel: false,
  };
  const joining = scene.members.filter(({ state }) => state === "joining");
  const awaited = new Set(joining.map(({ id }) => id));
  const canaryPassed = scene.run?.canaryPassed ?? true;
  return {
    settings: { minSize, maxSize, rollingUpdate, skipAwait: false },
    members: scene.members.map(member),
    pendingReplacements: scene.pendingReplacements ?? [],
    run: { ...initialRunState(0), canaryJoined: canaryPassed, canaryPassed, awaited, ...scene.run },
  };
}

export function plan(scene: Scene) {
  const { settings, members, pendingReplacements, run } = setUp(scene);
  const rollout = planRollout(settings, members, pendingReplacements, run);
  return { rollout, steps: nextSteps(rollout, run) };
}

export const upToDate = (id: number, rest?: Partial<Sketch>): Sketch => ({ id, ...rest });
export const outdated = (id: number, rest?: Partial<Sketch>): Sketch => ({
  id,
  outdated: true,
  ...rest,
});
export const successorOf = (replaces: number, rest?: Partial<Sketch>): Sketch => ({
  id: 10 + replaces,
  replaces,
  ...rest,
});
