import { startSimulator } from "../../src/testing";
import { createStack, type TestStack } from "../support/engine";
import { ratioAtMost, type Figure } from "./figure";
import { furnish } from "./world";

const ROUNDS = 5;

/** On the real engine, in real time. The runs alternate, so that a busy machine slows both. */
export async function preview(): Promise<Figure[]> {
  const simulator = await startSimulator();
  const cluster = { ...simulator.cluster, ...furnish(simulator) };
  const stacks: TestStack[] = [];

  const prepare = async (groups: number) => {
    const stack = await createStack({ program: "sdk-tests/bench/groups.cjs", env: simulator.env });
    stacks.push(stack);
    const args = { cluster: { ...cluster, name: `of-${groups}` }, groups };
    await stack.up(args);
    return async () => {
      const started = performance.now();
      await stack.preview(args, { flags: ["--expect-no-changes"] });
      return performance.now() - started;
    };
  };

  try {
    const [previewOne, previewTen] = [await prepare(1), await prepare(10)];
    let [one, ten] = [Infinity, Infinity];
    for (let round = 0; round < ROUNDS; round++) {
      one = Math.min(one, await previewOne());
      ten = Math.min(ten, await previewTen());
    }
    return [ratioAtMost("Preview with no change, 10 groups against 1", ten, one, 1.5)];
  } finally {
    await Promise.all(stacks.map((stack) => stack.dispose()));
    await simulator.stop();
  }
}
