// What one seed stands for: a group, a change to it, and what goes wrong meanwhile.

import { Random } from "../../src/testing";
import type { Args } from "../support/virtualStack";
import { FLAWED_TYPE, FLAWS, type Flaw } from "./flaws";
import { HEALTH_CHECKS } from "./healthSource";
import { withLocations, type LocationDraw } from "./locationDraw";
import { withRebuilds, type RebuildDraw } from "./rebuildDraw";
import type { RebuildTrouble } from "./rebuildFaults";
import { POOL } from "./workloadChecker";

export const TROUBLES = [
  "slow network",
  "flaky Hetzner",
  "flaky API server",
  "API server restarts",
  "creates fail after 201",
  "nodes never join",
  "nodes die",
  "servers vanish",
  "pages shift",
  "volumes stick",
  "shutdowns are ignored",
  "autoscaler at work",
  "sold out",
  "withdrawn",
  "quota is full",
  "delete protection",
  "budget blocks",
  "second run",
  "a person uncordons",
] as const;

export type Trouble = (typeof TROUBLES)[number] | RebuildTrouble | "the image is unavailable";

const CHANGES = [
  "type",
  "type",
  "type",
  "user data",
  "marks",
  "expiry",
  "token",
  "bad template",
  "none",
] as const;

export interface Scenario {
  seed: number;
  before: Args;
  after: Args;
  change: (typeof CHANGES)[number] | "image";
  /** Servers that the autoscaler has added before the change. */
  extraServers: number;
  budget?: { minAvailable: number } | { maxUnavailable: number };
  troubles: Trouble[];
  /** A run with the wrong credentials, before the real one. */
  mistake?: "another project's token" | "another cluster's kubeconfig";
  /** The troubles and the kill strike the first `up`, and there is no change. */
  firstUp: boolean;
  /** Counts the calls that change something, from 1: all of them, or from the first shutdown on. */
  kill?: { call: number; when: "before" | "after"; fromShutdown?: boolean };
  then: "up" | "revert" | "destroy";
  /** How many are bound to members, before the troubled run or during it. */
  localVolumes?: number;
  /** What is wrong with every server of the new type or image. */
  flaw?: Flaw;
  /** Holds back part of the roll, in the troubled run only. */
  brake?: { paused: true } | { maxReplacements: number };
  /** The command pauses the troubled run. With no `forMs`, the pause outlasts it. */
  pause?: { afterMs: number; forMs?: number };
  /** The group is spread over placement groups. */
  spread?: boolean;
  /** A server that `adopt` matches appears before the troubled run. */
  adoptee?: boolean;
  /** The group has the strategy "rebuild". */
  rebuild?: RebuildDraw;
  /** The group has `locations`, before the change or after it. */
  locations?: LocationDraw;
  /** By how many milliseconds clocks are ahead: those of the runs in turn, and of the kubelets. */
  skews?: { runs: number[]; kubelets: number[] };
}

export const NEW_TOKEN = "a-rotated-join-token";
export const BAD_SERVER = "https://10.0.0.99:6443";

export const ADOPTEE_LABELS = { pool: "old" };

export function drawScenario(seed: number): Scenario {
  const random = new Random(seed);
  const scenario = { ...withOptions(drawRoll(seed, random), random), skews: drawSkews(random) };
  const pause = drawPause(new Random(seed + 5));
  const located = withLocations({ ...scenario, pause }, new Random(seed + 16_003));
  return withRebuilds(located, new Random(seed + 16_001));
}

function drawPause(random: Random): Scenario["pause"] {
  const afterMs = random.int(0, 30_000);
  const forMs = random.chance(0.5) ? random.int(100, 15_000) : undefined;
  return random.chance(0.3) ? { afterMs, forMs } : undefined;
}

const SKEWS = [0, 0.5, 20, 60, 11 * 60, 3 * 86_400].map((seconds) => seconds * 1000);

function drawSkews(random: Random): Scenario["skews"] {
  const some = () => Array.from({ length: 3 }, () => random.pick(SKEWS) * random.pick([1, -1]));
  return random.chance(0.5) ? { runs: some(), kubelets: some() } : undefined;
}

/** Adds the args that few groups set, and perhaps a flaw. */
function withOptions(roll: Scenario, random: Random): Scenario {
  const sometimes = <T>(chance: number, value: T) => (random.chance(chance) ? value : undefined);
  const adoptee = random.chance(0.15);
  const own = {
    ...sometimes(0.2, { repairAfter: "1m" }),
    ...(adoptee && { adopt: `pool=${ADOPTEE_LABELS.pool}` }),
  };
  const cluster = sometimes(0.15, { externalCloudProvider: true });
  const rollingUpdate = {
    ...sometimes(roll.before.rollingUpdate.maxSurge === 0 ? 0 : 0.2, { soakTime: "15s" }),
    ...sometimes(0.2, { healthChecks: HEALTH_CHECKS }),
  };
  const extend = (args: Args) => ({
    ...args,
    ...own,
    cluster: { ...args.cluster, ...cluster },
    rollingUpdate: { ...args.rollingUpdate, ...rollingUpdate },
  });

  const isTypeChange = roll.after.serverType === FLAWED_TYPE && !roll.firstUp;
  const flaw = sometimes(isTypeChange ? 0.5 : 0, random.pick(FLAWS));
  const isBad = flaw !== undefined || roll.change === "bad template";
  const brake = random.pick([{ paused: true }, { maxReplacements: random.int(1, 2) }] as const);
  return {
    ...roll,
    before: extend(roll.before),
    after: extend(roll.after),
    flaw,
    brake: sometimes(isBad ? 0 : 0.2, brake),
    spread: random.chance(0.15),
    adoptee,
  };
}

function drawRoll(seed: number, random: Random): Scenario {
  const minSize = random.int(0, 4);
  const maxSize = minSize + random.pick([0, 0, 2, 3]);
  const [maxSurge, maxUnavailable] = random.pick<(number | string)[]>([
    [1, 0],
    [1, 0],
    [2, 0],
    [0, 1],
    [0, 2],
    [1, 1],
    [3, 2],
    ["50%", "25%"],
  ]);
  const before = {
    minSize,
    maxSize,
    cluster: random.chance(0.3) ? { network: "private" } : {},
    nodeLabels: { ...POOL, tier: "old", "node-role.kubernetes.io/worker": "true" },
    taints: ["class=old:PreferNoSchedule"],
    serverLabels: { cost: "old" },
    fallbacks: random.chance(0.3) ? [{ location: "fsn1" }] : [],
    rollingUpdate: {
      maxSurge,
      maxUnavailable,
      joinTimeout: "40s",
      drainTimeout: "2m",
      workloadTimeout: "1m",
      minReadyTime: random.pick(["0s", "0s", "3s"]),
    },
  };

  const change = random.pick(CHANGES);
  const after: Args = { ...before };
  if (change === "type") after.serverType = FLAWED_TYPE;
  if (change === "expiry") after.expireAfter = "1d";
  if (change === "user data") after.kubeletArgs = { "max-pods": "200" };
  if (random.chance(0.3)) {
    after.nodeLabels = { ...POOL, zone: "new", "node-role.kubernetes.io/db": "" };
    after.taints = ["class=new:PreferNoSchedule"];
    after.serverLabels = { owner: "new" };
  }
  if (random.chance(0.25)) {
    after.minSize = random.int(0, 5);
    after.maxSize = after.minSize + random.pick([0, 2]);
  }

  const troubles = new Set(
    Array.from({ length: random.pick([0, 1, 1, 2, 3, 4]) }, () => random.pick(TROUBLES)),
  );
  if (random.chance(0.3)) troubles.add("slow network");
  return {
    seed,
    before,
    after,
    change,
    extraServers: random.int(0, maxSize - minSize),
    budget: random.pick([undefined, { maxUnavailable: 1 }, { minAvailable: 1 }]),
    troubles: [...troubles],
    mistake: random.chance(0.1)
      ? random.pick(["another project's token", "another cluster's kubeconfig"] as const)
      : undefined,
    firstUp: random.chance(0.1),
    kill: random.chance(0.5)
      ? { call: random.int(1, 30), when: random.pick(["before", "after"] as const) }
      : undefined,
    then: random.pick(["up", "up", "up", "revert", "destroy"] as const),
    // A group whose servers are all held has no canary to judge a bad template by.
    localVolumes: change === "bad template" ? 0 : random.pick([0, 0, 0, 0, 1, 2, 4]),
  };
}
