// npm run simulate:seeds -- [--from 1] [--count 500]    plays many seeds
// npm run simulate:seeds -- --seed 42                   replays one, with its trace
// With --month, a seed stands for a month with a controller, and not for one roll.

import { parseArgs } from "node:util";
import { drawMonth } from "./month/draw";
import { playMonth } from "./month/play";
import { play } from "./play";
import { drawScenario } from "./scenario";

/** Plays a seed, and returns what it has drawn and its trace. */
function replayer<T>(draw: (seed: number) => T, run: (drawn: T) => Promise<{ trace: string[] }>) {
  return async (seed: number) => [JSON.stringify(draw(seed)), ...(await run(draw(seed))).trace];
}

async function main() {
  const { values } = parseArgs({
    options: {
      month: { type: "boolean" },
      seed: { type: "string" },
      from: { type: "string", default: "1" },
      count: { type: "string", default: "500" },
    },
  });
  const playSeed = values.month ? replayer(drawMonth, playMonth) : replayer(drawScenario, play);
  if (values.seed) return console.log((await playSeed(Number(values.seed))).join("\n"));

  const [from, count] = [Number(values.from), Number(values.count)];
  let failed = 0;
  for (let seed = from; seed < from + count; seed++) {
    await playSeed(seed).catch((error: Error) => {
      failed++;
      console.log(error.message.split("\n")[0]);
    });
  }
  console.log(`${count - failed} seeds passed, ${failed} failed. Replay one with --seed.`);
  process.exitCode = failed > 0 ? 1 : 0;
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
