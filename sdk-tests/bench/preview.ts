import { startSimulator } from "../../src/testing";
import { createStack, type TestStack } from "../support/engine";
import { atMost, format, ratioAtMost, type Figure } from "./figure";
import { Bench, furnish, HOUR, PODS_PER_NODE } from "./world";

const ROUNDS = 5;

/** On the real engine, in real time. The runs alternate, so that a busy machine slows all. */
export async function preview(): Promise<Figure[]> {
  const simulator = await startSimulator();
  const cluster = { ...simulator.cluster, ...furnish(simulator) };
  const stacks: TestStack[] = [];

  const prepare = async (groups: number, throughPlugin = false) => {
    const stack = await createStack({
      program: "sdk-tests/bench/groups.cjs",
      env: simulator.env,
      plugin: throughPlugin,
    });
    stacks.push(stack);
    const args = { cluster: { ...cluster, name: `stack-${stacks.length}` }, groups, throughPlugin };
    await stack.up(args);
    return async () => {
      const started = performance.now();
      await stack.preview(args, { flags: ["--expect-no-changes"] });
      return performance.now() - started;
    };
  };

  try {
    const previews = [
      await prepare(1),
      await prepare(10),
      await prepare(1, true),
      await prepare(10, true),
    ];
    const best = previews.map(() => Infinity);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, run] of previews.entries())
        best[index] = Math.min(best[index], await run());
    }
    const [one, ten, pluginOne, pluginTen] = best;
    return [
      ratioAtMost("Preview with no change, 10 groups against 1", ten, one, 1.5),
      ratioAtMost("Preview 1 group, plugin against Node.js", pluginOne, one, 1.25),
      ratioAtMost("Preview 10 groups, plugin against Node.js", pluginTen, ten, 1.25),
    ];
  } finally {
    await Promise.all(stacks.map((stack) => stack.dispose()));
    await simulator.stop();
  }
}

const NODES = 1000;
const REPLICAS = 10;

/** The worst case: every pod is evicted, no two apps ask for the same, and many find no room. */
export async function forecast(): Promise<Figure[]> {
  const { stack, world } = await Bench.withGroup(1, NODES);
  const { kubernetes, clock } = world;
  for (let app = 0; app < (NODES * PODS_PER_NODE) / REPLICAS; app++) {
    const requests = { cpu: "100m", memory: `${100_000 + app}Ki` };
    const budget = { maxUnavailable: app % 10 === 0 ? 0 : 1 };
    kubernetes.addApp({ name: `app-${app}`, replicas: REPLICAS, requests, budget });
  }
  await clock.advance(HOUR);

  const measure = async (serverType: string, warnings: number) => {
    const [before, sent] = [process.cpuUsage(), kubernetes.requests.length];
    const { warn } = await stack.preview({
      size: NODES,
      serverType,
      rollingUpdate: { maxSurge: "10%" },
    });
    const { user, system } = process.cpuUsage(before);
    if (warn.length !== warnings) throw new Error(`unexpected warnings: ${warn.join("\n")}`);
    return { ms: (user + system) / 1000, requests: kubernetes.requests.length - sent };
  };
  const unchanged = await measure("cpx32", 0);
  const { ms, requests } = await measure("cpx22", 2);
  const what = "Preview a roll of 30,000 pods";
  const seconds = (each: number) => `${format(each / 1000, 1)} s`;
  return [
    {
      what: `${what}: CPU time`,
      figure: `${seconds(ms)} (no change: ${seconds(unchanged.ms)})`,
      target: "≤ 10 s",
      met: ms <= 10_000,
    },
    atMost(`${what}: Kubernetes requests`, requests, 80),
  ];
}
