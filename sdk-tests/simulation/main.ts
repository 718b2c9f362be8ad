// npm run simulate:seeds -- [--from 1] [--count 500]    plays many seeds
// npm run simulate:seeds -- --seed 42                   replays one, with its trace

import { parseArgs } from "node:util";
import { play } from "./play";
import { drawScenario } from "./scenario";

async function main() {
  const { values } = parseArgs({
    options: {
      seed: { type: "string" },
      from: { type: "string", default: "1" },
      count: { type: "string", default: "500" },
    },
  });
  if (values.seed) {
    const scenario = drawScenario(Number(values.seed));
    console.log([JSON.stringify(scenario), ...(await play(scenario)).trace].join("\n"));
    return;
  }

  const [from, count] = [Number(values.from), Number(values.count)];
  let failed = 0;
  for (let seed = from; seed < from + count; seed++) {
    await play(drawScenario(seed)).catch((error: Error) => {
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
