// The controller's rows on the virtual clock. The same seeds give the same figures.

import { MINUTE, SECOND } from "../../src/clients/clock";
import { VirtualController } from "../support/virtualController";
import { VirtualProcess, VirtualStack } from "../support/virtualStack";
import { atMost, format, type Figure } from "./figure";
import { Bench, HOUR } from "./world";

const SEEDS = 5;
/** More than a day, so that what is read only once a day is counted. */
const IDLE_HOURS = 25;

async function tenGroupsOfTen(seed: number) {
  const bench = new Bench(seed);
  const { world } = bench;
  const stacks = Array.from({ length: 10 }, (_, n) => new VirtualStack(world, `group-${n}`));
  const process = new VirtualProcess(world);
  const args = { size: 10, controller: true };
  await world.clock.run(Promise.all(stacks.map((stack) => stack.upIn(process, args))));
  await world.clock.advance(HOUR);
  return { bench, stacks };
}

export async function idle(): Promise<Figure[]> {
  const { bench } = await tenGroupsOfTen(1);
  const { world } = bench;
  const seen = new Set<string>();
  const controller = new VirtualController(world, {
    observe: (news) => news.kind === "looked" && seen.add(news.groupId),
  });
  const counts: number[] = [];
  for (let hour = 0; hour < IDLE_HOURS; hour++) {
    seen.clear();
    counts.push((await bench.requestsOf(() => world.clock.advance(HOUR))).length);
    if (seen.size !== 10) throw new Error(`the controller looked at ${seen.size} of 10 groups`);
  }
  controller.kill();
  return [
    atMost("Idle controller, 10 groups, 100 servers: requests an hour", Math.max(...counts), 60),
  ];
}

export async function deletion(): Promise<Figure[]> {
  const [atRest, inRoll]: number[][] = [[], []];
  for (let seed = 1; seed <= SEEDS; seed++) {
    const bench = new Bench(seed);
    const { world, stack } = bench;
    const args = { size: 20, controller: true, rollingUpdate: { background: true } };
    await stack.up(args);
    const controller = new VirtualController(world, { observe: () => undefined });
    // Each seed meets the five minutes between two lists at another point.
    await world.clock.advance(HOUR + (seed - 1) * MINUTE + SECOND);
    atRest.push(await msToOrder(bench));
    await world.clock.advance(HOUR);

    await stack.up({ ...args, serverType: "cpx42" });
    await world.clock.advance((5 + seed) * MINUTE);
    inRoll.push(await msToOrder(bench, "cpx42"));
    await world.clock.advance(3 * HOUR);
    bench.verify({ size: 20, serverType: "cpx42" });
    controller.kill();
  }
  const figure = (what: string, times: number[]): Figure => {
    const seconds = Math.ceil(Math.max(...times) / SECOND);
    return { what, figure: `${format(seconds)} s`, target: "≤ 90 s", met: seconds <= 90 };
  };
  return [
    figure("From a deletion in the console to the order", atRest),
    figure("The same, in the middle of a roll", inRoll),
  ];
}

/** Deletes the oldest server of a type, and waits for an order that is not for a roll's successor. */
async function msToOrder({ world, stack }: Bench, type = "cpx32"): Promise<number> {
  const { clock, hetzner } = world;
  const victim = stack.members().find(({ serverType }) => serverType.name === type)!;
  const deletedAt = clock.now();
  const headers = { authorization: `Bearer ${hetzner.token}` };
  void hetzner.transport({ method: "DELETE", path: `/servers/${victim.id}`, headers });
  const ordered = new Promise<number>((resolve) =>
    hetzner.onCreate(({ labels }) => {
      const replaces = labels["hcloud-nodegroup/replaces"];
      if (!replaces || replaces === `${victim.id}`) resolve(clock.now());
    }),
  );
  return (await clock.run(ordered, HOUR)) - deletedAt;
}
