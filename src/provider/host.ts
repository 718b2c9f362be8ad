import { randomUUID } from "node:crypto";
import { encodeNotice, type Notice } from "../automation/notice";
import { openProject, type Project } from "../clients/hetzner/project";
import { HETZNER_ENDPOINT, hetznerTransport } from "../clients/hetzner/transport";
import { SECOND, systemClock, type Clock } from "../clients/clock";
import { sharedAbortController } from "../clients/concurrency";
import { localUser } from "../clients/localUser";
import { randomText } from "../clients/random";
import type { Transport } from "../clients/http/transport";
import { KubernetesClient } from "../clients/kubernetes/client";
import { EventRecorder } from "../clients/kubernetes/events";
import { transportFromKubeconfig } from "../clients/kubernetes/transport";
import { reportTo, type Log } from "../messages/log";
import type { Clients, Controls } from "../reconcile/context";
import type { Relabelings } from "../reconcile/labelForecast";
import type { CanaryGoal } from "../plan/canaryGoal";
import { CodedError } from "../model/errors";
import { Variable } from "../model/keys";
import { engineLog, type EngineLog } from "./engine";
import { setUpProcess } from "./process";
import { RollQueue } from "./rollQueue";
import type { Accepted, CommonInputs } from "./state";

/** The world outside the provider's process. A simulation passes its own. */
export interface Surroundings {
  readonly clock: Clock;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly hetzner: (endpoint: string) => Transport;
  readonly kubernetes: (kubeconfig: string) => Promise<Transport>;
  readonly log: (componentUrn: string) => EngineLog;
  readonly randomText: Clients["randomText"];
  /** Who runs the command, as its leases say. */
  readonly user?: () => string;
  /** Called once, before the first work. The process is to await `shutDown` before it exits. */
  readonly setUp: (shutDown: () => Promise<void>) => void;
}

export const realSurroundings: Surroundings = {
  clock: systemClock,
  env: process.env,
  hetzner: hetznerTransport,
  kubernetes: transportFromKubeconfig,
  log: engineLog,
  randomText,
  user: localUser,
  setUp: setUpProcess,
};

export type Access = Pick<CommonInputs, "hcloudToken" | "hcloudEndpoint" | "kubeconfig">;

/** Speaks to the person at the terminal, and to a script's watch. */
export interface GroupLog extends Log {
  notify(notice: Notice): void;
  flush(): Promise<void>;
}

/** What one of the engine's calls works with. */
export interface Session {
  readonly clients: Clients;
  readonly controls: Controls;
  readonly log: GroupLog;
}

/** An engine that asks a provider to stop kills it after five seconds. Older ones do not ask. */
const SHUTDOWN_TIMEOUT = 4 * SECOND;

/** What all groups share for the length of one Pulumi command, which is one process. */
export class Host {
  /** Tells what this command has saved from what an earlier one did. */
  readonly commandId: string = randomUUID();
  readonly queue: RollQueue;
  /** By group id: the canaries that a `ServerGroup` has yet to run, for its `Rollout` to preview. */
  readonly canaries = new Map<string, { goal: CanaryGoal; accepted: Accepted }>();
  readonly relabelings: Relabelings = new Map();
  private readonly projects = new Map<string, Project>();
  private readonly clusters = new Map<string, Promise<Transport>>();
  private readonly recorders = new Map<string, EventRecorder>();
  private readonly controller = sharedAbortController();
  private readonly stopping = sharedAbortController();
  private readonly running = new Set<Promise<unknown>>();
  private readonly warned = new Set<string>();
  private isSetUp = false;

  constructor(readonly world: Surroundings) {
    this.queue = new RollQueue(world.clock);
  }

  get environmentToken(): string | undefined {
    return this.world.env.HCLOUD_TOKEN?.trim() || undefined;
  }

  /** What the program gave, or else what the environment has. */
  hetznerAccess({ hcloudToken, hcloudEndpoint }: Access): { token?: string; endpoint: string } {
    return {
      token: hcloudToken ?? this.environmentToken,
      endpoint: hcloudEndpoint ?? (this.world.env.HCLOUD_ENDPOINT?.trim() || HETZNER_ENDPOINT),
    };
  }

  isSet(variable: string): boolean {
    return /^(1|t|true|yes)$/i.test(this.world.env[variable]?.trim() ?? "");
  }

  /** A group's check, its canary and its roll may each come to the same warning. It is shown once. */
  logFor(componentUrn: string, redact: (text: string) => string): GroupLog {
    const log = this.world.log(componentUrn);
    const notify = (notice: Notice): void => log.debug?.(encodeNotice(notice, redact));
    return {
      progress: (text) => log.progress(redact(text)),
      info: (text) => log.info(redact(text)),
      warn: (message, code) => {
        const key = `${componentUrn} ${message}`;
        if (this.warned.has(key)) return;
        this.warned.add(key);
        log.warn(redact(message));
        notify({ type: "warning", warning: { code, message } });
      },
      notify,
      flush: () => log.flush(),
    };
  }

  /** One for each cluster, so that a missing right is found out once. */
  recorderFor({ kubeconfig }: Access): EventRecorder {
    return remember(this.recorders, kubeconfig, () => new EventRecorder(this.world.clock));
  }

  /** Only the first call counts. */
  setUp(): void {
    if (!this.isSetUp) this.world.setUp(() => this.shutDown());
    this.isSetUp = true;
  }

  /** Runs `work` so that a shutdown stops it, and waits for it to release its leases. */
  async run<T>(access: Access, log: GroupLog, work: (session: Session) => Promise<T>): Promise<T> {
    this.setUp();
    const controls = {
      report: reportTo(log),
      signal: this.controller.signal,
      stop: this.stopping.signal,
    };
    const task = work({ clients: this.clients(access), controls, log });
    this.running.add(task);
    try {
      return await task;
    } finally {
      this.running.delete(task);
    }
  }

  /**
   * The engine asks at the first Ctrl-C, and then waits for the calls, which go to a safe point. It
   * asks again when it waits no longer, and may kill the process next.
   */
  async cancel(): Promise<void> {
    if (this.stopping.signal.aborted) await this.shutDown();
    else this.stopping.abort(interruption());
  }

  private shutDown(): Promise<void> {
    this.controller.abort(interruption());
    return new Promise((resolve) => {
      const cancel = this.world.clock.after(SHUTDOWN_TIMEOUT, resolve);
      void Promise.allSettled(this.running).then(cancel).then(resolve);
    });
  }

  private clients(access: Access): Clients {
    const { clock, randomText } = this.world;
    // Loaded at the first request, since a preview may not know the kubeconfig.
    const cluster: Transport = async (request) => {
      const connect = (): Promise<Transport> => this.world.kubernetes(access.kubeconfig);
      return (await remember(this.clusters, access.kubeconfig, connect))(request);
    };
    const kubernetes = new KubernetesClient(cluster, clock, { signal: this.controller.signal });
    return { hetzner: this.project(access), kubernetes, randomText };
  }

  private project(access: Access): Project {
    const { hetzner, clock } = this.world;
    const { token, endpoint } = this.hetznerAccess(access);
    if (token === undefined) {
      throw new CodedError(
        "invalid-credentials",
        "there is no Hetzner token. Nothing was changed. Set cluster.hcloudToken, pass an " +
          "hcloud.Provider, run pulumi config set --secret hcloud:token, or export HCLOUD_TOKEN.",
      );
    }
    return remember(this.projects, `${endpoint} ${token}`, () => ({
      ...openProject(hetzner(endpoint), token, clock),
      isTrusted: this.isSet(Variable.trustToken),
    }));
  }
}

const interruption = (): CodedError =>
  new CodedError(
    "interrupted",
    "Pulumi was stopped, and so was this. Run the command again to resume.",
  );

function remember<T>(cache: Map<string, T>, key: string, make: () => T): T {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}
