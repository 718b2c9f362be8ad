// Turns a third of the scenarios into ones with the strategy "rebuild".

import type { Random } from "../../src/testing";
import type { Args } from "../support/virtualStack";
import { FLAWED_IMAGE } from "./flaws";
import { drawSurroundings, REBUILD_TROUBLES, type RebuildSurroundings } from "./rebuildFaults";
import type { Scenario, Trouble } from "./scenario";

export interface RebuildDraw extends RebuildSurroundings {
  /** The strategy is switched in mid-roll: this run has `"replace"`. */
  replacesIn?: "the troubled run" | "the last run";
  /** The last run has a template that neither of the others had. */
  thirdTemplate: boolean;
}

const TROUBLES: readonly Trouble[] = [
  ...REBUILD_TROUBLES,
  ...REBUILD_TROUBLES,
  "the image is unavailable",
  "delete protection",
  "nodes never join",
  "sold out",
];

export const withStrategy = (args: Args, strategy: "rebuild" | "replace"): Args => ({
  ...args,
  rollingUpdate: { ...args.rollingUpdate, strategy },
});

export function withRebuilds(scenario: Scenario, random: Random): Scenario {
  if (!random.chance(1 / 3)) return scenario;
  const sometimes = <T>(chance: number, value: T) => (random.chance(chance) ? value : undefined);
  // Most changes that would rebuild nothing become ones of image, with the same flaw.
  const isImageChange = random.chance(0.85) && ["type", "token", "none"].includes(scenario.change);
  const { serverType: _type, ...sameType } = scenario.after;
  const after = isImageChange ? { ...sameType, image: FLAWED_IMAGE } : scenario.after;
  const more = Array.from({ length: random.pick([0, 0, 1, 2]) }, () => random.pick(TROUBLES));
  const when = random.pick(["before", "after"] as const);
  const kill = { call: random.int(1, random.pick([8, 40])), when, fromShutdown: true };
  return {
    ...scenario,
    before: withStrategy(scenario.before, "rebuild"),
    after: withStrategy(after, "rebuild"),
    change: isImageChange ? "image" : scenario.change,
    troubles: [...new Set([...scenario.troubles, ...more])],
    kill: sometimes(scenario.firstUp ? 0 : 0.4, kill) ?? scenario.kill,
    rebuild: {
      ...drawSurroundings(random),
      replacesIn: sometimes(0.15, random.pick(["the troubled run", "the last run"] as const)),
      // When many nodes have died, only a revert gets past the hold on the roll.
      thirdTemplate: random.chance(0.15) && scenario.flaw !== "dies",
    },
  };
}
