// The world that every row runs in: the simulator with realistic durations, and a group to work on.

import { MINUTE, SECOND, sleep, type Clock } from "../../src/clients/clock";
import { Random } from "../../src/testing";
import type { Durations, SimulatedServer, Simulator, Transport } from "../../src/testing";
import { createWorld, VirtualStack, type Args, type World } from "../support/virtualStack";

export const HOUR = 60 * MINUTE;
export const PODS_PER_NODE = 30;
export const POD_START = 5 * SECOND;
const HETZNER_ROUND_TRIP = 100;
const MEAN_SECONDS = { create: 25, join: 60, drain: 30, shutdown: 10, delete: 10, action: 1 };
const PHASES = Object.keys(MEAN_SECONDS) as Phase[];

type Phase = keyof typeof MEAN_SECONDS;
export type Timing = (phase: Phase, serverId: number) => number;

/** Half to one and a half times the mean. A server's draw does not depend on what is done to it. */
export function timingFor(seed: number): Timing {
  const base = new Random(seed).int(0, 2 ** 31);
  return (phase, serverId) => {
    const random = new Random(base + serverId * PHASES.length + PHASES.indexOf(phase)).fork();
    return Math.round(MEAN_SECONDS[phase] * SECOND * (0.5 + random.next()));
  };
}

export function hetznerDurations(timing: Timing): Durations {
  const of = (phase: Phase) => (server: SimulatedServer) => timing(phase, server.id);
  return {
    create: of("create"),
    shutdown: of("shutdown"),
    delete: of("delete"),
    action: of("action"),
    // It writes the same image to the same disk.
    rebuild: of("create"),
  };
}

/** Adds a network and a key, as most projects have, and returns the `cluster` args that name them. */
export function furnish({ hetzner }: Pick<Simulator, "hetzner">) {
  return { network: hetzner.addNetwork("prod").name, sshKeys: [hetzner.addSshKey("ops").name] };
}

export class Bench {
  readonly timing: Timing;
  readonly world: World;
  readonly stack: VirtualStack;

  constructor(seed: number) {
    const timing = (this.timing = timingFor(seed));
    const serverIds = new Map<string | undefined, number>();
    const world = (this.world = createWorld({
      seed,
      hetzner: { durations: hetznerDurations(timing) },
      machines: { durations: { join: ({ id }) => timing("join", id), nodeLost: 40 * SECOND } },
      kubernetes: {
        durations: {
          podStart: POD_START,
          podStop: ({ spec }) => timing("drain", serverIds.get(spec.nodeName)!),
        },
      },
    }));
    world.hetzner.onCreate(({ name, id }) => serverIds.set(name, id));
    Object.assign(world.hetzner, {
      transport: withRoundTrip(world.clock, world.hetzner.transport),
    });
    Object.assign(world.clusterArgs, furnish(world));
    this.stack = new VirtualStack(world);
  }

  /** A group that has run for an hour, so that the rate limit is whole again. */
  static async withGroup(seed: number, size: number, podsPerNode = 0): Promise<Bench> {
    const bench = new Bench(seed);
    const { kubernetes, clock } = bench.world;
    await bench.stack.up({ size });
    // The default grace period would cut the longer drains short.
    kubernetes.onChange(({ type, object }: any) => {
      if (type === "ADDED" && object.spec?.containers) {
        object.spec.terminationGracePeriodSeconds = 60;
      }
    });
    for (let app = 0; app < (size * podsPerNode) / 10; app++) {
      kubernetes.addApp({ name: `app-${app}`, replicas: 10 });
    }
    await clock.advance(HOUR);
    return bench;
  }

  /** The Hetzner requests that the package makes during `work`. */
  async requestsOf(work: () => Promise<unknown>) {
    const { requests } = this.world.hetzner;
    const before = requests.length;
    await work();
    return requests.slice(before).filter(({ userAgent }) => userAgent !== undefined);
  }

  /** Throws unless the group is as `args` ask, so that no figure comes from unfinished work. */
  verify({ size, serverType = "cpx32" }: Args): void {
    const members = this.stack.members();
    const right = members.filter(
      (each) => each.serverType.name === serverType && this.world.kubernetes.isReady(each.name),
    );
    if (members.length !== size || right.length !== size) {
      throw new Error(`wanted ${size} Ready ${serverType}: ${right.length} of ${members.length}`);
    }
  }
}

export function withRoundTrip(clock: Clock, transport: Transport): Transport {
  return async (request) => {
    await sleep(clock, HETZNER_ROUND_TRIP / 2);
    const response = await transport(request);
    await sleep(clock, HETZNER_ROUND_TRIP / 2);
    return response;
  };
}
