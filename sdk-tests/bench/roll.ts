// One roll to another server type, and all that is measured of it on the virtual clock.

import { MINUTE } from "../../src/clients/clock";
import type { SimulatedServer } from "../../src/testing";
import type { Args, World } from "../support/virtualStack";
import { POD_START, type Bench, type Timing } from "./world";

export type Roll = Awaited<ReturnType<typeof measureRoll>>;

export async function measureRoll(
  bench: Bench,
  rollingUpdate: Args,
  up: (args: Args) => Promise<unknown> = (args) => bench.stack.up(args),
) {
  const { clock, hetzner, kubernetes } = bench.world;
  const size = bench.stack.members().length;
  const args = { size, serverType: "cpx42", rollingUpdate };
  const pods = kubernetes.pods().length;
  const successors: SimulatedServer[] = [];
  hetzner.onCreate((server) => successors.push(server));
  const capacity = meterCapacity(bench.world, size);

  const started = clock.now();
  const requests = await bench.requestsOf(() => up(args));
  bench.verify(args);
  return {
    requests,
    successors,
    ms: clock.now() - started,
    evictionsPerPod: kubernetes.evictions.filter(({ status }) => status === 201).length / pods,
    ...capacity(),
  };
}

/**
 * How long the same servers would take if nothing ever waited: the canary joins alone, and then
 * each replacement starts the moment that a place in the window is free.
 */
export function idealMs(successors: SimulatedServer[], surge: number, timing: Timing): number {
  const [canary, ...rest] = successors.map(({ id, labels }) => {
    const old = Number(labels["hcloud-nodegroup/replaces"]);
    return {
      arrive: timing("create", id) + timing("join", id),
      leave: timing("drain", old) + POD_START + timing("shutdown", old),
    };
  });
  const freeAt: number[] = Array(surge).fill(canary.arrive);
  freeAt[0] += canary.leave;
  for (const { arrive, leave } of rest) {
    freeAt[freeAt.indexOf(Math.min(...freeAt))] += arrive + leave;
  }
  return Math.max(...freeAt);
}

/** Sums, over time, the nodes in service below `size` and the servers above it. */
function meterCapacity({ clock, hetzner, kubernetes }: World, size: number) {
  const serving = new Set(kubernetes.nodes().map(({ metadata }) => metadata.name));
  const total = { lostNodeMinutes: 0, extraServerMinutes: 0 };
  let servers = size;
  let since = clock.now();
  const read = () => {
    const minutes = (clock.now() - since) / MINUTE;
    since = clock.now();
    total.lostNodeMinutes += Math.max(0, size - serving.size) * minutes;
    total.extraServerMinutes += Math.max(0, servers - size) * minutes;
    return { ...total };
  };
  const addServers = (count: number) => () => {
    read();
    servers += count;
  };
  hetzner.onCreate(addServers(1));
  hetzner.onDelete(addServers(-1));
  kubernetes.onChange(({ object: { metadata } }) => {
    const { name, namespace } = metadata;
    if (namespace !== undefined) return;
    read();
    if (kubernetes.isReady(name) && !kubernetes.node(name)?.spec?.unschedulable) serving.add(name);
    else serving.delete(name);
  });
  return read;
}
