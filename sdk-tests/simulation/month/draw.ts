// What one seed stands for: one or two groups, how their controller runs, and a month of incidents.

import { Random } from "../../../src/testing";
import { DAY, HOUR, MINUTE, SECOND } from "../../support/group";
import type { Args } from "../../support/virtualStack";
import { withStrategy } from "../rebuildDraw";
import { drawSurroundings, REBUILD_TROUBLES } from "../rebuildFaults";
import type { RebuildSurroundings, RebuildTrouble } from "../rebuildFaults";
import { withLocations, type LocationKind } from "./locations";

/** These give the controller or an `up` something to do. */
const CAUSES = [
  "a server is deleted in the console",
  "a server is switched off",
  "a node hangs",
  "a node dies",
  "a node flaps",
  "most nodes go silent",
  "the type is sold out",
  "the quota is full",
  "the join token expires",
  "a server is marked",
  "the autoscaler adds a server",
  "the autoscaler removes a server",
  "up with a new template",
  "up with new labels",
  "up with a new size",
  "up with a template that never joins",
  "up with a template whose pods crash",
  "up is killed",
  "destroy is killed",
  "the controller is turned off",
] as const;

/** These get in their way. */
const OBSTACLES = [
  "Hetzner is down",
  "Hetzner is flaky",
  "the API server is down",
  "the API server is flaky",
  "the network is slow",
  "the group is paused",
  "a budget blocks",
  "a local volume is bound",
  "a server is protected",
  "up with no change",
  "the controller is killed",
  "the controller is restarted",
  "a second controller runs",
] as const;

export type Kind =
  (typeof CAUSES)[number] | (typeof OBSTACLES)[number] | RebuildTrouble | LocationKind;

/** Rolls and kills have the most ways to go wrong, so they are drawn more often. */
const FREQUENT_CAUSES: Kind[] = ["up with a new template", "a server is marked", "a node dies"];
const FREQUENT_OBSTACLES: Kind[] = ["the controller is killed", "up with no change"];

export interface Happening {
  kind: Kind;
  /** An index into `groups`. */
  group: number;
  /** From the start of its incident or, with `awaitsWork`, from the controller's next change. */
  afterMs: number;
  awaitsWork?: boolean;
}

export interface Incident {
  /** From the start of the month. */
  atMs: number;
  /** It waits until the first group's window is this close to its end. */
  beforeWindowEndsMs?: number;
  happenings: Happening[];
}

/** It opens every day, at a whole hour that summer time neither skips nor repeats. */
export interface DailyWindow {
  hour: number;
  hours: number;
  timeZone: string;
}

export interface GroupDraw {
  name: string;
  args: Args;
  window?: DailyWindow;
  /** It has `locations`, from the start or later. */
  hasLocations?: boolean;
}

export interface Month {
  seed: number;
  groups: GroupDraw[];
  host: "installed" | "reconcile --watch" | "reconcile on a schedule";
  /** The installed controller's pod prefers a node of the first group. */
  runsOnMember: boolean;
  hasCloudController: boolean;
  /** How long the idle controller's lists and watches last. Without it, as long as they really do. */
  stretchMs?: number;
  incidents: Incident[];
  /** The last destroy may come while the controller is at work, and its first try may be killed. */
  end: { isBusy: boolean; killAt?: number };
  /** By how many milliseconds clocks are ahead, for each process and each kubelet in turn. */
  skews: number[];
  /** The first group has the strategy "rebuild". */
  rebuild?: RebuildSurroundings;
}

/** America and Europe both change to summer time in the 30 days from then. */
export const START = Date.UTC(2027, 2, 5);
export const LENGTH = 30 * DAY;
const INCIDENTS = 4;
/** With the controller's real timing, a month takes many times as long to play. */
export const REAL_TIMING_EVERY = 200;

export const REPAIR_AFTER = 10 * MINUTE;

/** With no surge, a lone node's pods have nowhere to go, and their budget rightly keeps them. */
export const smallestSize = (maxSurge: number) => (maxSurge === 0 ? 2 : 1);

export function drawMonth(seed: number): Month {
  const random = new Random(seed).fork();
  const roll = random.next();
  const host =
    roll < 0.5 ? "installed" : roll < 0.92 ? "reconcile --watch" : "reconcile on a schedule";
  const names = random.chance(0.2) ? ["web", "batch"] : ["web"];
  const groups = names.map((name) => drawGroup(name, host, random));
  const skew = () => random.pick([0.5, 20, 11 * 60, 3 * 86_400]) * random.pick([SECOND, -SECOND]);
  const month: Month = {
    seed,
    groups,
    host,
    runsOnMember: host === "installed" && random.chance(0.3),
    hasCloudController: random.chance(0.3),
    stretchMs: seed % REAL_TIMING_EVERY === 0 ? undefined : 17 * HOUR,
    incidents: Array.from({ length: INCIDENTS }, (_, index) => drawIncident(index, groups, random)),
    end: { isBusy: random.chance(0.5), killAt: random.chance(0.3) ? random.int(1, 15) : undefined },
    skews: random.chance(0.5) ? [skew(), skew(), 0] : [0],
  };
  const located = withLocations(month, new Random(seed + 16_003).fork());
  return withRebuilds(located, new Random(seed + 16_001));
}

/** In a third of the months the first group rebuilds, and is given more occasion to. */
function withRebuilds(month: Month, random: Random): Month {
  if (!random.chance(1 / 3)) return month;
  const [first, ...others] = month.groups;
  const args = withStrategy(first.args, "rebuild");
  const sometimes = (chance: number, kinds: readonly Kind[]): Happening[] =>
    random.chance(chance) ? [{ kind: random.pick(kinds), group: 0, afterMs: 0 }] : [];
  const incidents = month.incidents.map((incident) => {
    const cause = sometimes(0.3, ["a server is marked", "up with a new template"]);
    const trouble = sometimes(0.3, REBUILD_TROUBLES);
    return { ...incident, happenings: [...incident.happenings, ...cause, ...trouble] };
  });
  const groups = [{ ...first, args }, ...others];
  return { ...month, groups, incidents, rebuild: drawSurroundings(random) };
}

function drawGroup(name: string, host: Month["host"], random: Random): GroupDraw {
  const sometimes = <T>(chance: number, value: T) => (random.chance(chance) ? value : undefined);
  const [maxSurge, maxUnavailable] = random.pick([
    [1, 0],
    [1, 0],
    [2, 0],
    [0, 1],
    [1, 1],
  ]);
  const minSize = Math.max(random.pick([1, 2, 2, 3]), smallestSize(maxSurge));
  // A schedule of the user's own may miss every window.
  const window = sometimes(host === "reconcile on a schedule" ? 0 : 0.5, {
    hour: random.int(4, 23),
    hours: random.int(1, 4),
    timeZone: random.pick(["UTC", "Europe/Berlin", "America/New_York"]),
  });
  const args = {
    minSize,
    maxSize: minSize + random.pick([0, 2]),
    controller: host === "installed" || { install: false },
    maintenanceWindows: window && [
      {
        schedule: `0 ${window.hour} * * *`,
        duration: `${window.hours}h`,
        timeZone: window.timeZone,
      },
    ],
    expireAfter: sometimes(0.25, "16d"),
    rollingUpdate: {
      maxSurge,
      maxUnavailable,
      background: random.chance(0.6),
      joinTimeout: "40s",
      drainTimeout: "1m",
      workloadTimeout: "30s",
    },
  };
  return { name, args, window };
}

function drawIncident(index: number, groups: GroupDraw[], random: Random): Incident {
  const group = () => random.int(0, groups.length - 1);
  const first = { kind: random.pick([...CAUSES, ...FREQUENT_CAUSES]), group: group(), afterMs: 0 };
  const others = Array.from({ length: random.pick([0, 1, 1, 2, 3]) }, () => ({
    kind: random.pick(random.chance(0.35) ? CAUSES : [...OBSTACLES, ...FREQUENT_OBSTACLES]),
    group: group(),
    afterMs: random.pick([0, random.int(0, 20 * SECOND)]),
    awaitsWork: random.chance(0.6),
  }));
  return {
    atMs: (index * LENGTH) / INCIDENTS + random.int(HOUR, DAY),
    beforeWindowEndsMs: random.chance(0.4) ? random.int(0, MINUTE) : undefined,
    happenings: [first, ...others],
  };
}
