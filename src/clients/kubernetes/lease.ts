import { MINUTE, SECOND, sleep } from "../clock";
import { NodeGroupError } from "../../model/errors";
import { LeaseAnnotation } from "../../model/keys";
import type { Runner } from "../../model/runner";
import type { KubernetesClient } from "./client";
import {
  claimAnnotations,
  claimOn,
  claimUnder,
  isOpenTo,
  LAST_IN_LINE,
  Offer,
  offerOn,
  type Claim,
} from "./leaseClaim";
import { DURATION, LeaseObserver, LEASES, RENEW_EVERY, type LeaseObject } from "./leaseObserver";

/** More than the clocks of any two API servers should differ. */
const SURELY_EXPIRED = 10 * MINUTE;

const TYPE = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" } as const;

export class LeaseLostError extends NodeGroupError {
  constructor(
    readonly lease: string,
    /** Undefined when the lease was deleted. */
    readonly holder: string | undefined,
  ) {
    super(
      `this run lost the lease kube-system/${lease} to ${holder ?? "its deletion"}, ` +
        `and stopped where it was. Run it again when the other run has finished.`,
    );
  }
}

/** By the API server's own note of the last write. `renewTime` is by the holder's clock. */
function sinceRenewal(client: KubernetesClient, { metadata }: LeaseObject): number {
  const writes =
    metadata.managedFields?.flatMap(({ time }) => (time ? Date.parse(time) : [])) ?? [];
  return writes.length > 0 ? client.remoteClock.now() - Math.max(...writes) : 0;
}

/** Whether the holder has missed no renewal, as far as one look can tell. */
function isRenewed(client: KubernetesClient, lease: LeaseObject | undefined): boolean {
  return (
    lease?.metadata.managedFields !== undefined && sinceRenewal(client, lease) < 2 * RENEW_EVERY
  );
}

/** The run that has a lease. An earlier release wrote nothing but its identity. */
export interface LeaseHolder extends Runner {
  readonly identity: string;
  /** When it took the lease, by the cluster's clock. */
  readonly since?: number;
}

function holderOf({ metadata, spec }: LeaseObject): LeaseHolder | undefined {
  if (!spec?.holderIdentity) return undefined;
  return {
    identity: spec.holderIdentity,
    command: metadata.annotations?.[LeaseAnnotation.command],
    user: metadata.annotations?.[LeaseAnnotation.user],
    since: Date.parse(spec.acquireTime ?? "") || undefined,
  };
}

/** Who holds a lease, and has renewed it of late. */
export async function readHolder(
  client: KubernetesClient,
  name: string,
): Promise<LeaseHolder | undefined> {
  const lease = await client.get<LeaseObject>(`${LEASES}/${name}`);
  return lease && sinceRenewal(client, lease) < MINUTE ? holderOf(lease) : undefined;
}

export async function liveHolderOf(
  client: KubernetesClient,
  name: string,
): Promise<string | undefined> {
  return (await readHolder(client, name))?.identity;
}

/** The API wants microseconds. */
const microTime = (ms: number): string => new Date(ms).toISOString().replace("Z", "000Z");

/** A Kubernetes Lease in `kube-system`. One that a killed run left behind lapses in 20 seconds. */
export class Lease {
  /** Invites those that wait to claim it, from the next renewal on. */
  isOffered = false;
  /** Its last holder gave it to this run. */
  wasHandedOver = false;
  private readonly path: string;
  private held?: LeaseObject;
  private renewedAt = { now: 0, date: 0 };
  /** A write that was aborted, or whose reply was lost, may have taken the lease all the same. */
  private mayHold = false;
  private heir?: string;

  constructor(
    private readonly client: KubernetesClient,
    readonly name: string,
    private readonly holder: string,
    private readonly runner: Runner = {},
    /** This run goes after all that do not yield. */
    private readonly yields = false,
  ) {
    this.path = `${LEASES}/${name}`;
  }

  /** False from when another run could have taken it. */
  get valid(): boolean {
    const { now, date } = this.time();
    // Only the date shows that the machine has slept. If it was set instead, a renewal mends that.
    const elapsed = Math.max(now - this.renewedAt.now, date - this.renewedAt.date);
    return this.held !== undefined && elapsed < DURATION;
  }

  /** Whether another run has claimed it, as of the last renewal. */
  get isClaimed(): boolean {
    return claimUnder(this.offer, this.held) !== undefined;
  }

  /** The run that this one is to yield to, as of the last renewal. */
  get wantedBy(): string | undefined {
    return this.yields ? claimUnder(Offer.yielding, this.held)?.holder : undefined;
  }

  /** Waits for as long as another holder keeps renewing, and does not hand it over. */
  async acquire(
    onWait: (identity: string, runner: Runner, yields: boolean) => void,
    signal = this.client.options.signal,
  ): Promise<void> {
    const observer = new LeaseObserver(this.client.with({ signal }), this.name);
    try {
      await observer.read();
      const since = this.yields ? LAST_IN_LINE : this.client.remoteClock.now();
      const claim = { holder: this.holder, since };
      for (let hasWaited = false; ; hasWaited = true) {
        if (this.yields && hasWaited && !observer.lease) {
          // Whoever else has waited for it goes first.
          await sleep(this.client.clock, RENEW_EVERY, signal);
          await observer.read();
        }
        const holder = this.otherHolder(observer);
        this.wasHandedOver = observer.lease?.spec?.holderIdentity === this.holder;
        if (holder) onWait(holder.identity, holder, offerOn(observer.lease) === Offer.yielding);
        else if (await this.write(observer.lease)) return;
        const isNext = holder && observer.lease && (await this.claim(observer.lease, claim));
        // Once handed over, it lapses unless it is renewed.
        await observer.next(isNext ? RENEW_EVERY : undefined);
      }
    } finally {
      observer.stop();
    }
  }

  /** Takes it if that needs no wait. */
  async tryAcquire(): Promise<boolean> {
    const observer = new LeaseObserver(this.client, this.name);
    await observer.read();
    return !this.otherHolder(observer) && this.write(observer.lease);
  }

  /** Waits only for the lease of a killed run to lapse. It returns the holder, if that is alive. */
  async acquireUnlessAlive(): Promise<LeaseHolder | undefined> {
    const observer = new LeaseObserver(this.client, this.name);
    try {
      await observer.read();
      const firstSeen = observer.lease?.metadata.resourceVersion;
      for (;;) {
        const { lease } = observer;
        const holder = this.otherHolder(observer);
        if (!holder && (await this.write(lease))) return undefined;
        const isAlive =
          lease?.metadata.resourceVersion !== firstSeen || isRenewed(this.client, lease);
        if (holder && isAlive) return holder;
        await observer.next();
      }
    } finally {
      observer.stop();
    }
  }

  /** Renews until it is handed over, or the client's signal aborts. It rejects when the lease is lost. */
  async keep(): Promise<void> {
    while (this.held) {
      await sleep(this.client.clock, RENEW_EVERY, this.client.options.signal);
      await this.renew();
    }
    this.heir = undefined;
    this.isOffered = false;
  }

  /** In place of the next renewal, `keep` gives it to the run that has claimed it, and ends. */
  handOver(): void {
    this.heir = claimOn(this.held)?.holder;
  }

  /** Best effort, and after the signal has aborted: failing only makes the next run wait. */
  async release(): Promise<void> {
    if (!this.mayHold) return;
    this.mayHold = false;
    this.held = undefined;
    const client = this.client.with({ signal: undefined, patienceMs: 2 * SECOND });
    try {
      const lease = await client.get<LeaseObject>(this.path);
      if (lease?.spec?.holderIdentity !== this.holder) return;
      // Were it deleted, this run's next pass could take it again before the claimant does.
      const heir = this.yields ? claimUnder(Offer.yielding, lease)?.holder : undefined;
      if (heir) return void (await this.write(lease, heir, client));
      const body = { preconditions: { resourceVersion: lease.metadata.resourceVersion } };
      await client.call({ method: "DELETE", path: this.path, body, expect: [404, 409] });
    } catch {
      // It lapses by itself.
    }
  }

  private async renew(): Promise<void> {
    const { held, heir } = this;
    if (!held) return;
    if (await this.write(held, heir)) return;
    // A claim is a conflict, and a renewal whose reply was lost looks like one.
    const latest = await this.client.get<LeaseObject>(this.path);
    const holder = latest?.spec?.holderIdentity;
    this.held = holder === this.holder ? latest : undefined;
    if (!this.held && !heir) throw new LeaseLostError(this.name, holder);
    if (latest?.metadata.resourceVersion !== held.metadata.resourceVersion) await this.renew();
  }

  /** Claims the lease if it is open to that. It returns whether this run may be the next to get it. */
  private async claim(lease: LeaseObject, claim: Claim): Promise<boolean> {
    if (!isOpenTo(lease, claim)) return claimOn(lease)?.holder === this.holder;
    // With the uid, the update cannot bring back a lease that has been released.
    const { name, uid, resourceVersion, annotations } = lease.metadata;
    const claimed = { ...annotations, ...claimAnnotations(claim) };
    const metadata = { name, uid, resourceVersion, annotations: claimed };
    const body = { ...TYPE, metadata, spec: lease.spec };
    this.mayHold = true;
    await this.client.call({ method: "PUT", path: this.path, body, expect: [404, 409] });
    return true;
  }

  private otherHolder({ lease, hasStoodStill }: LeaseObserver): LeaseHolder | undefined {
    const hasLapsed = !lease || hasStoodStill || sinceRenewal(this.client, lease) > SURELY_EXPIRED;
    const holder = hasLapsed ? undefined : holderOf(lease);
    return holder?.identity === this.holder ? undefined : holder;
  }

  private time(): { now: number; date: number } {
    const { clock } = this.client;
    return { now: clock.now(), date: clock.date?.() ?? 0 };
  }

  private get offer(): Offer | undefined {
    if (this.isOffered) return Offer.blocked;
    return this.yields ? Offer.yielding : undefined;
  }

  private annotations(): Record<string, string | undefined> {
    const claim = claimUnder(this.offer, this.held);
    return {
      [LeaseAnnotation.command]: this.runner.command,
      [LeaseAnnotation.user]: this.runner.user,
      [LeaseAnnotation.offered]: this.offer,
      ...(claim && claimAnnotations(claim)),
    };
  }

  /** Writes it as this run's, or as its heir's. */
  private async write(
    over: LeaseObject | undefined,
    heir?: string,
    client = this.client,
  ): Promise<boolean> {
    const sentAt = this.time();
    const now = microTime(this.client.remoteClock.now());
    const body = {
      ...TYPE,
      metadata: {
        name: this.name,
        resourceVersion: over?.metadata.resourceVersion,
        annotations: heir ? undefined : this.annotations(),
      },
      spec: {
        holderIdentity: heir ?? this.holder,
        leaseDurationSeconds: DURATION / SECOND,
        acquireTime: (heir ? undefined : this.held?.spec?.acquireTime) ?? now,
        renewTime: now,
      },
    };
    const target = over ? ({ method: "PUT", path: this.path } as const) : undefined;
    const call = { method: "POST", path: LEASES, ...target, body, expect: [404, 409] } as const;
    this.mayHold = true;
    const { status, json } = await client.call(call);
    if (status >= 300) return false;
    this.held = heir ? undefined : (json as LeaseObject);
    this.renewedAt = sentAt;
    return true;
  }
}
