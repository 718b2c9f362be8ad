import { MINUTE, type Clock } from "../clients/clock";
import { limiter } from "../clients/concurrency";
import { openProject } from "../clients/hetzner/project";
import type { Transport } from "../clients/http/transport";
import { KubernetesClient } from "../clients/kubernetes/client";
import { WATCH_SECONDS } from "../clients/kubernetes/listWatch";
import type { Clients } from "../reconcile/context";
import { TaskGroup } from "../reconcile/taskGroup";
import { Controller, type Settings, type Timing, type Verdict } from "./controller";

/** The world outside the controller. A simulation passes its own. */
export interface Surroundings {
  readonly clock: Clock;
  readonly hetzner: Transport;
  readonly hcloudToken: string;
  readonly kubernetes: Transport;
  readonly randomText: Clients["randomText"];
}

export interface ControllerOptions extends Omit<Settings, "timing"> {
  /** Keeps running, through any outage, until `signal` aborts. Otherwise it makes one pass. */
  readonly watch: boolean;
  /** On an abort, its passes stop where they are and release their leases. */
  readonly signal?: AbortSignal;
  readonly timing?: Partial<Timing>;
}

/** A pod takes some 8 kB, and each drain lists the namespaces of its pods. */
const PAGE_SIZE = 100;
const PAGES_AT_ONCE = 3;

const TIMING: Timing = { resyncMs: 5 * MINUTE, watchSeconds: WATCH_SECONDS };

/**
 * Looks after the groups that have `controller` set. A single pass returns a verdict for each, by
 * id. It rejects with the signal's reason once it has stopped, which is how a watch ends.
 */
export async function runController(
  { clock, hetzner, hcloudToken, kubernetes, randomText }: Surroundings,
  { watch, signal: stop, timing, ...settings }: ControllerOptions,
): Promise<Map<string, Verdict>> {
  const tasks = new TaskGroup(clock, stop);
  const { signal } = tasks;
  const pages = { size: PAGE_SIZE, limiter: limiter(PAGES_AT_ONCE) };
  const clients = {
    hetzner: openProject(hetzner, hcloudToken, clock, { signal }),
    kubernetes: new KubernetesClient(kubernetes, clock, { signal, pages }),
    randomText,
  };
  const controller = new Controller(clients, tasks, {
    ...settings,
    timing: { ...TIMING, ...timing },
  });
  settings.observe({ kind: "started" });
  try {
    return await (watch ? controller.watch() : controller.passOnce());
  } finally {
    await tasks.close();
    settings.observe({ kind: "stopped" });
  }
}
