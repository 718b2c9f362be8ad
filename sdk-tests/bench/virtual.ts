// The rows that run in this process, on the virtual clock. The same seeds give the same figures.

import { MINUTE, SECOND } from "../../src/clients/clock";
import type { ApiCall } from "../../src/testing";
import { VirtualProcess, VirtualStack, type World } from "../support/virtualStack";
import { atMost, format, ratioAtMost, type Figure } from "./figure";
import { idealMs, measureRoll } from "./roll";
import { Bench, HOUR, PODS_PER_NODE } from "./world";

const SEEDS = 5;
const SEEDS_OF_THOUSAND = 2;
const SEEDS_OF_REBUILD = 2;

async function onSeeds<T>(count: number, run: (seed: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let seed = 1; seed <= count; seed++) results.push(await run(seed));
  return results;
}

const highest = <T>(results: T[], score: (result: T) => number): T =>
  results.reduce((worst, result) => (score(result) > score(worst) ? result : worst));

export async function create(): Promise<Figure[]> {
  const counts = await onSeeds(SEEDS, async (seed) => {
    const bench = new Bench(seed);
    const requests = await bench.requestsOf(() => bench.stack.up({ size: 100 }));
    bench.verify({ size: 100 });
    return requests.length;
  });
  return [atMost("Create 100 servers: requests", Math.max(...counts), 112)];
}

export async function unchanged(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const size of [10, 100, 1000]) {
    const { length } = await unchangedUp(1, size);
    const what = `No change, ${format(size)} servers: requests`;
    figures.push(atMost(what, length, Math.ceil(size / 50) + 6));
  }
  const catalogue = (calls: ApiCall[]) => calls.filter(({ route }) => route !== "GET /servers");
  const [one, ten] = [await unchangedUp(1, 10), await unchangedUp(10, 10)];
  const what = "No change, 10 groups: catalogue requests";
  return [...figures, atMost(what, catalogue(ten).length, catalogue(one).length)];
}

/** The requests of an `up` that finds nothing to do. */
async function unchangedUp(groups: number, size: number): Promise<ApiCall[]> {
  const bench = new Bench(1);
  const { world } = bench;
  const stacks = Array.from({ length: groups }, (_, n) => new VirtualStack(world, `group-${n}`));
  const up = () => {
    const process = new VirtualProcess(world);
    return world.clock.run(Promise.all(stacks.map((stack) => stack.upIn(process, { size }))));
  };
  await up();
  await world.clock.advance(HOUR);
  return bench.requestsOf(async () => {
    if ((await up()).some(({ changed }) => changed)) throw new Error("the second up made changes");
  });
}

export async function roll(): Promise<Figure[]> {
  const rolls = await onSeeds(SEEDS, async (seed) => {
    const bench = await Bench.withGroup(seed, 100, PODS_PER_NODE);
    const measured = await measureRoll(bench, { maxSurge: 10 });
    return { ...measured, ideal: idealMs(measured.successors, 10, bench.timing) };
  });
  const requests = Math.max(...rolls.map((each) => each.requests.length));
  const slowest = highest(rolls, ({ ms, ideal }) => ms / ideal);
  const evictions = highest(rolls, (each) => Math.abs(each.evictionsPerPod - 1)).evictionsPerPod;
  return [
    atMost("Roll 100, surge 10: requests", requests, 490),
    ratioAtMost("Roll 100, surge 10: time against the ideal", slowest.ms, slowest.ideal, 1.05),
    {
      what: "Roll 100, surge 10: evictions a pod",
      figure: format(evictions, 2),
      target: "1",
      met: evictions === 1,
    },
  ];
}

/** With no pods, all servers go at the same moment. With pods, each goes when its own drain ends. */
export async function destroy(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const pods of [0, PODS_PER_NODE]) {
    const counts = await onSeeds(SEEDS, async (seed) => {
      const bench = await Bench.withGroup(seed, 100, pods);
      const requests = await bench.requestsOf(() => bench.stack.destroy());
      if (bench.world.hetzner.servers().length > 0) throw new Error("servers are left");
      return requests.length;
    });
    const what = `Destroy 100 servers, ${pods} pods each: requests`;
    figures.push(atMost(what, Math.max(...counts), 230));
  }
  return figures;
}

/** Hetzner does not say whether a server that was off runs after its rebuild, so both are played. */
export async function rebuild(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const staysOff of [true, false]) {
    const runs = await onSeeds(SEEDS_OF_REBUILD, (seed) => rebuildHundred(seed, staysOff));
    const what = `Rebuild 100, surge 10, ${staysOff ? "left off" : "started"} by Hetzner`;
    figures.push(atMost(`${what}: requests`, Math.max(...runs.map((run) => run.requests)), 700), {
      what: `${what}: time`,
      figure: `${format(Math.max(...runs.map((run) => run.ms)) / SECOND)} s`,
    });
  }
  return figures;
}

async function rebuildHundred(seed: number, staysOff: boolean) {
  const bench = await Bench.withGroup(seed, 100, 3);
  const { clock, hetzner } = bench.world;
  hetzner.faults.stayOffAfterRebuild = () => staysOff;
  const wiped = new Set<number>();
  hetzner.onWipe(({ id }) => wiped.add(id));
  const rollingUpdate = { strategy: "rebuild", maxSurge: 10 };
  const args = { size: 100, image: "debian-13", rollingUpdate };

  const started = clock.now();
  const requests = await bench.requestsOf(() => bench.stack.up(args));
  bench.verify(args);
  if (!bench.stack.members().every(({ id }) => wiped.has(id))) throw new Error("not all rebuilt");
  return { requests: requests.length, ms: clock.now() - started };
}

export async function rateLimit(): Promise<Figure[]> {
  const runs = await onSeeds(SEEDS_OF_THOUSAND, async (seed) => {
    const bench = await Bench.withGroup(seed, 1000, 1);
    const { hetzner } = bench.world;
    void runNeighbour(bench.world, 600);
    const { ms, requests } = await measureRoll(bench, { maxSurge: "10%" });
    const refused = hetzner.requests.filter(({ status }) => status === 429).length;
    return { ms, requests: requests.length, refused, left: hetzner.lowestRemaining };
  });
  const refused = Math.max(...runs.map((run) => run.refused));
  const left = Math.min(...runs.map((run) => run.left));
  const { requests, ms } = highest(runs, (run) => run.requests);
  const what = "Roll 1,000, surge 10%";
  return [
    { what: `${what}: 429s, for either client`, figure: `${refused}`, target: "0", met: !refused },
    { what: `${what}: fewest requests left`, figure: `${left}`, target: "≥ 300", met: left >= 300 },
    { what: `${what}: requests`, figure: `${format(requests)} in ${format(ms / MINUTE)} min` },
  ];
}

/** Another client of the project, which takes no notice of the rate limit. */
async function runNeighbour({ clock, hetzner }: World, perHour: number): Promise<never> {
  const headers = { authorization: `Bearer ${hetzner.addToken()}` };
  for (;;) {
    void hetzner.transport({ method: "GET", path: "/networks", headers });
    await new Promise<void>((resolve) => clock.after(HOUR / perHour, resolve));
  }
}

/**
 * kOps cannot surge on Hetzner: it drains, deletes, then creates. This package does the same when
 * it is given no surge, so the two orders are compared with all else equal.
 */
export async function kopsOrder(): Promise<Figure[]> {
  const run = async (rollingUpdate: object) =>
    measureRoll(await Bench.withGroup(1, 100, PODS_PER_NODE), rollingUpdate);
  const ours = await run({ maxSurge: 10 });
  const theirs = await run({ maxSurge: 0, maxUnavailable: 10 });
  const compare = (what: string, show: (roll: typeof ours) => string): Figure => ({
    what: `kOps's order, roll 100: ${what}`,
    figure: `${show(theirs)} (ours: ${show(ours)})`,
  });
  return [
    compare("node-minutes lost", (each) => format(each.lostNodeMinutes)),
    compare("extra server-minutes", (each) => format(each.extraServerMinutes)),
    compare("evictions a pod", (each) => format(each.evictionsPerPod, 2)),
    compare("minutes", (each) => format(each.ms / MINUTE, 1)),
  ];
}
