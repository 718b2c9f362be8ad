import { MINUTE, type Clock } from "../clients/clock";
import type { Api, News } from "./observer";

/** Well above the three minutes for which a request to the cluster is tried. */
const GRACE = 10 * MINUTE;

/** What the kubelet's probes are told. */
export class Probes {
  private dueAt: number;
  private hasLooked = false;
  private readonly unreadable = new Set<Api>();

  constructor(private readonly clock: Clock) {
    this.dueAt = clock.now();
  }

  /** False only when the loop is stuck. A restart would not bring back an API that is down. */
  get isAlive(): boolean {
    return this.clock.now() <= this.dueAt + GRACE;
  }

  get isReady(): boolean {
    return this.hasLooked && this.unreadable.size === 0;
  }

  observe(news: News): void {
    if (news.kind === "sleeping") {
      this.dueAt = this.clock.now() + news.atMostMs;
      this.hasLooked ||= news.knowsCluster;
    }
    if (news.kind === "cannot read") this.unreadable.add(news.api);
    if (news.kind === "reads again") this.unreadable.delete(news.api);
    if (news.kind === "stopped") this.hasLooked = false;
  }

  /** Under Hetzner's rate limit one look can take very long, and yet it gets on. */
  noteRequest(): void {
    this.dueAt = Math.max(this.dueAt, this.clock.now());
  }
}
