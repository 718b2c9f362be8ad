// What all parts of a month share: the world, the way to it, the trace and the dice.

import { Random } from "../../../src/testing";
import { createWorld, type ProcessOptions, type World } from "../../support/virtualStack";
import { RebuildFaults } from "../rebuildFaults";
import type { Month } from "./draw";
import { Network } from "./network";
import { NEVER_JOINS, PODS_CRASH, templateOf } from "./templates";
import { Trace } from "./trace";

export class Stage {
  readonly world: World;
  readonly network: Network;
  readonly trace: Trace;
  readonly random: Random;
  /** The ids of the servers that no reset cures. */
  readonly incurable = new Set<number>();
  private processes = 0;

  constructor(readonly month: Month) {
    const { seed, skews, hasCloudController, rebuild } = month;
    this.random = new Random(seed + 1).fork();
    const pace = this.random.fork();
    const about = (seconds: number) => () => pace.int(seconds * 500, seconds * 1500);
    this.world = createWorld({
      seed,
      hetzner: {
        durations: { create: about(2), shutdown: about(1), delete: about(1), rebuild: about(3) },
      },
      kubernetes: {
        durations: {
          podStart: about(1),
          podStop: about(1),
          volumeDetach: about(1),
          orphanedPods: rebuild?.orphanedPods,
        },
      },
      machines: {
        durations: { join: about(3), nodeLost: about(5) },
        cloudController: hasCloudController,
      },
    });
    this.network = new Network(this.world, this.random.fork());
    this.trace = new Trace(this.world.clock);
    this.network.rebuilds =
      rebuild &&
      new RebuildFaults(
        this.world,
        rebuild,
        new Random(seed + 16_002),
        (trouble) => this.network.has(trouble),
        (text) => this.trace.note(text),
      );

    const { hetzner, kubernetes, machines } = this.world;
    machines.faults.clockSkew = ({ id }) => skews[id % skews.length];
    machines.faults.neverJoin = (server) => templateOf(server).maxPods === NEVER_JOINS;
    machines.faults.neverRecover = ({ id }) => this.incurable.has(id);
    kubernetes.faults.crash = ({ metadata, spec }) => {
      const server = hetzner.server(spec.nodeName ?? "");
      if (!server || templateOf(server).maxPods !== PODS_CRASH) return false;
      return metadata.labels?.app === server.labels["hcloud-nodegroup/name"];
    };
  }

  get now() {
    return this.world.clock.now();
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.world.clock.after(ms, resolve));
  }

  /** Sleeps for a time between the two. */
  linger(minMs: number, maxMs: number) {
    return this.sleep(this.random.int(minMs, maxMs));
  }

  /** A name for the next process, and the error of its machine's clock. */
  nextProcess(kind: string) {
    const { skews } = this.month;
    return { name: `${kind}#${++this.processes}`, clockSkew: skews[this.processes % skews.length] };
  }

  /** Kills a process just before or just after the nth of its calls that change something. */
  killAt(call: number | undefined): NonNullable<ProcessOptions["kill"]> {
    const when = this.random.pick(["before", "after"] as const);
    let calls = 0;
    return () => (++calls === call ? when : undefined);
  }
}
