// Gives a third of the scenarios `locations`, before the change or after it.

import type { Random } from "../../src/testing";
import type { Args } from "../support/virtualStack";
import { allowedBy } from "./locationChecker";
import type { Scenario, Trouble } from "./scenario";

export interface LocationDraw {
  /** How many members get a volume that no pod takes along, in locations that stay. */
  volumes: number;
  /** The group leaves a location, which the volume of a pod would rightly forbid. */
  leavesOne: boolean;
}

/** After these, the counts may rightly be apart. */
export const UNBALANCING: readonly Trouble[] = [
  "sold out",
  "withdrawn",
  "creates fail after 201",
  "nodes never join",
  "nodes die",
  "servers vanish",
  "pages shift",
  "autoscaler at work",
  "delete protection",
];

const LOCATIONS = ["nbg1", "fsn1", "hel1"];

/** In any order. None stands for `location: "nbg1"`. */
export function drawList(random: Random): string[] | undefined {
  const length = random.pick([0, 0, 1, 2, 2, 2, 3, 3, 3]);
  return length === 0 ? undefined : shuffled(LOCATIONS, random).slice(0, length);
}

function shuffled(list: string[], random: Random) {
  const keyed = list.map((name) => ({ name, key: random.next() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ name }) => name);
}

export function withLocations(scenario: Scenario, random: Random): Scenario {
  if (!random.chance(1 / 3)) return scenario;
  const first = drawList(random);
  const isReordered = first && (scenario.firstUp || random.chance(0.3));
  const second = isReordered
    ? shuffled(first, random)
    : (drawList(random) ?? (first ? undefined : LOCATIONS));
  const usual = random.pick([0, 0, 1, 3]);
  const place = (args: Args, locations: string[] | undefined): Args => {
    // Larger groups, and more of them that grow or shrink.
    const more = random.chance(0.2) && !scenario.firstUp ? random.int(0, 4) : usual;
    const [minSize, maxSize] = [args.minSize + more, args.maxSize + more];
    if (!locations) return { ...args, minSize, maxSize };
    const least = maxSize > minSize ? locations.length : 0;
    return { ...args, locations, fallbacks: [], minSize, maxSize: Math.max(maxSize, least) };
  };

  // Moves show best where nothing else replaces a server.
  const isBad = scenario.flaw !== undefined || scenario.change === "bad template";
  const isOnlyChange = random.chance(0.5) && !isBad;
  const { serverType: _t, image: _i, expireAfter: _e, kubeletArgs: _k, ...same } = scenario.after;
  const before = place(scenario.before, first);
  const after = place(isOnlyChange ? same : scenario.after, second);

  const leaves = (from: string[], to: Args) => from.some((name) => !allowedBy(to).includes(name));
  const goesBack = scenario.then === "revert" || isBad;
  const leavesOne =
    leaves([...allowedBy(before), ...(scenario.adoptee ? ["nbg1"] : [])], after) ||
    (goesBack && leaves(allowedBy(after), before));
  const troubles = new Set(scenario.troubles);
  if (random.chance(0.15)) troubles.add("sold out");
  // A volume that is still attached would rightly forbid that.
  if (leavesOne) troubles.delete("volumes stick");
  const volumes = random.pick([0, 0, 1, 3]);
  // Half are spared whatever would excuse an imbalance, so that the counts are judged often.
  const calm = random.chance(0.5) && {
    troubles: [...troubles].filter((each) => !UNBALANCING.includes(each)),
    localVolumes: 0,
    adoptee: false,
  };
  return {
    ...scenario,
    before,
    after,
    change: isOnlyChange ? "none" : scenario.change,
    troubles: [...troubles],
    locations: { volumes, leavesOne },
    ...calm,
  };
}
