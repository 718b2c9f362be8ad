// A controller's process in a `World`: the real loop on the virtual clock, which can be killed.

import type { Verdict } from "../../src/controller/controller";
import type { News, Observer } from "../../src/controller/observer";
import { runController, type ControllerOptions } from "../../src/controller/run";
import { VirtualProcess, type ProcessOptions, type World } from "./virtualStack";

export interface VirtualControllerOptions
  extends
    Pick<ProcessOptions, "kill" | "clockSkew" | "cluster">,
    Partial<Omit<ControllerOptions, "signal" | "observe">> {
  /** In place of the world's. */
  readonly hcloudToken?: string;
  /** With one, `news` stays empty, so that a long simulation does not fill the memory. */
  readonly observe?: Observer;
}

/** It starts at once, and watches unless `watch` is false. The caller drives the clock. */
export class VirtualController {
  readonly news: News[] = [];
  /** A single pass's verdicts, or none after `stop`. It rejects with `Killed` on a kill. */
  readonly ended: Promise<Map<string, Verdict>>;
  private readonly process: VirtualProcess;
  private readonly stopping = new AbortController();

  constructor(world: World, options: VirtualControllerOptions = {}) {
    const { kill, clockSkew, cluster, hcloudToken = world.hetzner.token, ...given } = options;
    this.process = new VirtualProcess(world, { kill, clockSkew, cluster });
    const { clock, hetzner, kubernetes, randomText } = this.process.host.world;
    const { signal } = this.stopping;
    const run = async () =>
      runController(
        { clock, hetzner: hetzner(""), hcloudToken, kubernetes: await kubernetes(""), randomText },
        {
          watch: true,
          runner: { command: "hcloud-nodegroup controller" },
          observe: (news) => this.news.push(news),
          ...given,
          signal,
        },
      );
    this.ended = this.process.race(
      run().catch((error) => (error === signal.reason ? new Map() : Promise.reject(error))),
    );
    this.ended.catch(() => undefined);
  }

  /** As SIGKILL does. */
  kill() {
    this.process.kill();
  }

  /** As SIGTERM does. It settles once the leases are released, for which the clock must run. */
  stop() {
    this.stopping.abort();
    return this.ended;
  }

  told<Kind extends News["kind"]>(kind: Kind) {
    return this.news.filter((news): news is News & { kind: Kind } => news.kind === kind);
  }
}
