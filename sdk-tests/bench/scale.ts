import { SeparateProcess } from "./bridge";
import { format, ratioAtMost, type Figure } from "./figure";
import { measureRoll } from "./roll";
import { Bench, PODS_PER_NODE } from "./world";

const MB = 1_000_000;

/** What a roll costs the provider's process, at two sizes. */
export async function scale(): Promise<Figure[]> {
  const [small, large] = [await costOfRoll(100), await costOfRoll(1000)];
  const growth = large.peakBytes / small.peakBytes;
  return [
    ratioAtMost("Roll 1,000 against 100: CPU time", large.cpuMs, small.cpuMs, 12),
    {
      what: "Roll 1,000 against 100: peak memory",
      figure: `${format(growth, 2)} ×`,
      target: "≤ 12 ×",
      met: growth <= 12,
    },
    {
      what: "Roll 1,000 with 30,000 pods: peak memory",
      figure: `${format(large.peakBytes / MB)} MB`,
      target: "< 300 MB",
      met: large.peakBytes < 300 * MB,
    },
  ];
}

async function costOfRoll(size: number) {
  const bench = await Bench.withGroup(1, size, PODS_PER_NODE);
  const product = new SeparateProcess(bench.stack);
  try {
    // Start-up costs the same at any size, and would flatter the ratio.
    const loaded = await product.usage();
    await measureRoll(bench, { maxSurge: "10%" }, (args) => product.up(args));
    const { cpuMs, peakBytes } = await product.usage();
    return { cpuMs: cpuMs - loaded.cpuMs, peakBytes };
  } finally {
    product.stop();
  }
}
