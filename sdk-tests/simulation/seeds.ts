import { drawMonth } from "./month/draw";
import { playMonth } from "./month/play";
import { play } from "./play";
import { drawScenario } from "./scenario";

/** `npm test` plays the seeds up to this one, and `npm run test:simulation` plays the rest. */
export const LAST_QUICK_SEED = 40;
export const LAST_SEED = 500;
export const LAST_QUICK_MONTH = 5;
export const LAST_MONTH = 45;

const BATCH = 20;

/** Declares one test for each batch of seeds from `first` to `last`. */
export function itPlaysSeeds(first: number, last: number): void {
  inBatches(first, last, (seed) => play(drawScenario(seed)));
}

export function itPlaysMonths(first: number, last: number): void {
  inBatches(first, last, (seed) => playMonth(drawMonth(seed)));
}

function inBatches(first: number, last: number, playSeed: (seed: number) => Promise<unknown>) {
  for (let from = first; from <= last; from += BATCH) {
    const to = Math.min(from + BATCH - 1, last);
    it(`with the seeds ${from} to ${to}`, async () => {
      for (let seed = from; seed <= to; seed++) await playSeed(seed);
    }).timeout(300_000);
  }
}
