import type { Clock } from "../clients/clock";
import type { Transport } from "../clients/http/transport";
import { listen, parseAddress, type Listener, type Page } from "./listen";
import { logger, type LogEntry } from "./log";
import { Metrics } from "./metrics";
import type { Observer } from "./observer";
import { Probes } from "./probes";

export interface TelemetryOptions {
  readonly clock: Clock;
  /** Hidden wherever they appear in the log. */
  readonly secrets: readonly string[];
  readonly log: (entry: LogEntry) => void;
}

/** A controller's log, metrics and probes. */
export class Telemetry {
  readonly metrics: Metrics;
  readonly probes: Probes;
  private readonly log: Observer;

  constructor({ clock, secrets, log }: TelemetryOptions) {
    this.metrics = new Metrics(clock);
    this.probes = new Probes(clock);
    this.log = logger(log, secrets);
  }

  readonly observe: Observer = (news) => {
    this.probes.observe(news);
    this.metrics.observe(news);
    this.log(news);
  };

  /** The controller is to reach Hetzner through what this returns. */
  meter(hetzner: Transport): Transport {
    return async (request) => {
      this.metrics.countRequest();
      this.probes.noteRequest();
      const response = await hetzner(request);
      this.metrics.noteReply(request.path, response);
      return response;
    };
  }

  /** Serves `/metrics`, `/healthz` and `/readyz` at `host:port`. */
  async listen(address: string): Promise<Listener> {
    const { metrics, probes } = this;
    const { registry } = metrics;
    const probe = (holds: boolean, otherwise: string): Page =>
      holds ? { status: 200, body: "ok\n" } : { status: 503, body: `${otherwise}\n` };
    const scrape = async (): Promise<Page> => ({
      status: 200,
      type: registry.contentType,
      body: await registry.metrics(),
    });
    const pages = new Map<string, () => Page | Promise<Page>>([
      ["/metrics", scrape],
      ["/healthz", () => probe(probes.isAlive, "stuck")],
      ["/readyz", () => probe(probes.isReady, "Hetzner or the cluster has not been read")],
    ]);
    return listen(parseAddress(address), pages);
  }
}
