// Plain data for the tests of the pure planner.

import type { Member } from "../../src/plan/members";
import { planRoll, type UnderWay } from "../../src/plan/rollout";
import { nextSteps, type Pace } from "../../src/plan/steps";
import type { Debt } from "../../src/model/groupRecord";
import type { Amount } from "../../src/model/types";

/** By default a member is current, Ready and active. */
export interface Sketch {
  id: number;
  outdated?: boolean;
  state?: "ready" | "joining" | "down" | "no node";
  stage?: Member["stage"];
  replaces?: number;
  pods?: number;
  protected?: boolean;
  failed?: boolean;
  trial?: boolean;
}

export function member(sketch: Sketch): Member {
  const { id, state = "ready", stage = "active", replaces } = sketch;
  const ready = state === "ready" && stage !== "stopping" && stage !== "removing";
  const labels = {
    ...(replaces && { "hcloud-nodegroup/replaces": `${replaces}` }),
    ...(sketch.trial && { "hcloud-nodegroup/origin": "trial" }),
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
    stage,
    ready,
    serving: ready && stage === "active",
    inFlux: state === "joining",
    joining: state === "joining",
    scalingDown: false,
    reasons: sketch.outdated ? [{ kind: "server type", message: "server type a → b" }] : [],
    failed: sketch.failed ?? false,
    pods: sketch.pods ?? 0,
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
  owed?: Debt[];
  underWay?: UnderWay;
  /** By default the window is open. */
  pace?: Partial<Pace>;
}

export function plan(scene: Scene) {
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
  const members = scene.members.map(member);
  const roll = planRoll(
    { minSize, maxSize, rollingUpdate },
    members,
    scene.owed ?? [],
    scene.underWay,
  );
  const steps = nextSteps(roll, {
    proven: true,
    foreignCluster: false,
    windingDown: false,
    surgeLimit: Infinity,
    awaited: new Set(members.filter(({ joining }) => joining).map(({ server }) => server.id)),
    trialLaunching: false,
    ...scene.pace,
  });
  return { roll, steps };
}
