import { SECOND } from "../clients/clock";
import type { FailedCheck } from "../plan/healthChecks";
import { patienceFor, type HealthTimeout } from "../plan/verification";
import type { ReconcileContext } from "./context";
import { HealthCheckReader } from "./healthCheckReader";

const LOOK_EVERY = 5 * SECOND;

/** How the run stands at one look. */
export interface Circumstances {
  /** A step, or the canary, depends on the checks. */
  readonly areWanted: boolean;
  /** Other work is under way, which may be why they fail. */
  readonly isBusy: boolean;
  readonly isSoaking: boolean;
}

/** Keeps track of whether `healthChecks` hold, and of how long they have not. */
export class HealthGate {
  /** What the last look found. */
  failed?: FailedCheck;
  private readonly reader?: HealthCheckReader;
  /** Missing when a step has ended since the last look began. */
  private lookedAt?: number;
  private hasHeldSinceStep = false;
  private failingSince?: number;

  constructor(
    private readonly context: ReconcileContext,
    private readonly onTimeout: (timeout: HealthTimeout) => void,
  ) {
    const { healthChecks } = context.group.settings.rollingUpdate;
    if (healthChecks) this.reader = new HealthCheckReader(context.kubernetes, healthChecks);
  }

  get holds(): boolean {
    return !this.reader || (this.lookedAt !== undefined && !this.failed);
  }

  /** The cluster has just been changed, so what was seen before counts no longer. */
  noteStep(): void {
    this.lookedAt = undefined;
    this.hasHeldSinceStep = false;
  }

  /** Looks again when it is time to. It returns true if it has, which outdates the members. */
  async check({ areWanted, isBusy, isSoaking }: Circumstances): Promise<boolean> {
    const { clock, group } = this.context;
    if (!areWanted || isBusy) this.failingSince = undefined;
    if (!areWanted) this.failed = this.lookedAt = undefined;
    const isFresh = clock.now() - (this.lookedAt ?? -Infinity) < LOOK_EVERY;
    if (!this.reader || !areWanted || isFresh) return false;

    this.lookedAt = clock.now();
    this.failed = await this.reader.firstFailure();
    // No step has ended during the look. It is fresh from its end, however long it took.
    if (this.lookedAt === undefined) return true;
    this.lookedAt = clock.now();
    if (!this.failed) {
      this.hasHeldSinceStep = true;
      this.failingSince = undefined;
    } else if (!isBusy) {
      this.failingSince ??= this.lookedAt;
      const duringSoak = isSoaking && this.hasHeldSinceStep;
      const timeoutMs = patienceFor(group.settings, duringSoak);
      if (this.lookedAt - this.failingSince >= timeoutMs) {
        this.onTimeout({ failed: this.failed, timeoutMs, duringSoak });
      }
    }
    return true;
  }
}
