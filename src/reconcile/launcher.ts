import { MINUTE, SECOND } from "../clients/clock";
import { blameFor, hasCode, HetznerError, SHORTAGE_CODES } from "../clients/hetzner/errors";
import type { CreatedServer } from "../clients/hetzner/servers";
import { retry } from "../clients/http/retry";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import { poolIdIn } from "../model/pools";
import type { Offer } from "../model/types";
import { hasRoomForProbe, offersIn, placementGroupFor, type Launch } from "../plan/launch";
import type { RolloutPlan } from "../plan/rollout";
import { ageOf } from "../plan/time";
import type { ReconcileContext } from "./context";
import { RolloutError, type Setback, type Shortage } from "./failures";
import { LocationHealth } from "./locationHealth";
import { onceUnlocked } from "./onceUnlocked";
import { SubnetAttacher } from "./subnetAttacher";
import { Supply } from "./supply";
import { refuseNewerAgent } from "./versionSkew";

export const QUOTA_CODE = "resource_limit_exceeded";
/** A server that was just deleted can count against the quota for this long. */
const QUOTA_LAG = MINUTE;

interface Order {
  readonly launch: Launch;
  readonly placementGroup?: number;
  readonly staysOff?: boolean;
}

interface Placed extends CreatedServer {
  readonly offer: Offer;
  /** The last refusal of the offer when it was ordered, if that was recent. */
  readonly knownShortage?: Shortage;
}

/** An order that only finds out whether Hetzner takes it. As a trial, it outlives no later run. */
const PROBE: Order = {
  launch: { kind: "launch", purpose: "trial", canary: false },
  staysOff: true,
};

/** Creates a group's servers, and notices those that fail after Hetzner has accepted them. */
export class Launcher {
  readonly locations: LocationHealth;
  /** Requests under way, by the server's name. */
  private readonly orders = new Map<string, Order>();
  /** Servers whose create may still fail, by id. */
  private readonly building = new Map<number, Placed>();
  /** The offers of which a create has gone well. */
  private readonly proven = new Set<Offer>();
  private readonly supply: Supply;
  private readonly attacher: SubnetAttacher;
  private versionChecked?: Promise<void>;

  constructor(
    private readonly context: ReconcileContext,
    private readonly userData: string,
    private readonly revision?: number,
  ) {
    this.supply = new Supply(context);
    this.locations = new LocationHealth(context.group, this.supply);
    this.attacher = new SubnetAttacher(context);
  }

  get isBuilding(): boolean {
    return this.building.size > 0;
  }

  private get isSpread(): boolean {
    return this.context.group.settings.locations !== undefined;
  }

  /** The launches whose server is not in the inventory yet. A list can be quicker than a reply. */
  onOrder(): Launch[] {
    if (this.orders.size === 0) return [];
    const listed = new Set(this.context.inventory.servers().map(({ name }) => name));
    return [...this.orders].filter(([name]) => !listed.has(name)).map(([, { launch }]) => launch);
  }

  /**
   * `onCreated` is called in the same turn as the inventory learns of the server. It is not called if
   * the launch's location is sold out, and the next plan can do without that one.
   */
  async launch(launch: Launch, onCreated: (server: Server) => void): Promise<void> {
    const { group, inventory } = this.context;
    const name = this.newName(launch.location);
    const pending = [...this.orders.values()].map((order) => order.placementGroup);
    const order = {
      launch,
      placementGroup: placementGroupFor(group.template, inventory.servers(), pending),
    };
    this.orders.set(name, order);
    let created: Placed | undefined;
    try {
      await this.checkVersion();
      created = await this.createAnywhere(name, order);
      if (!created) return;
      inventory.note(created.server.id, created.server);
      this.locations.noteOrdered(created.server);
      onCreated(created.server);
      this.context.phases.launched(created.server);
    } finally {
      this.orders.delete(name);
    }
    const actionIds = group.template.subnet
      ? await this.attacher.attachAndStart(created.server, created.actionIds)
      : created.actionIds;
    if (actionIds.length > 0) this.building.set(created.server.id, { ...created, actionIds });
  }

  /** Finishes the launch of a server that an earlier run has created, and not started. */
  async resume(server: Server): Promise<void> {
    await this.attacher.attachAndStart(server, []);
  }

  /** Its create has gone well, as its actions or its Node show. */
  noteCreated(id: number): void {
    const placed = this.building.get(id);
    if (placed) this.proven.add(placed.offer);
    this.forget(id);
  }

  /** There is no need to ask about its create. */
  forget(id: number): void {
    this.building.delete(id);
  }

  /**
   * Asks about the creates older than `ageMs`, or than `provenAgeMs` if another of their offer has
   * gone well. It returns why each failed one failed.
   */
  async findFailures(ageMs: number, provenAgeMs: number): Promise<Map<Server, Setback>> {
    const now = this.context.inventory.now();
    const due = [...this.building.values()].filter(
      ({ server, offer }) => ageOf(server, now) >= (this.proven.has(offer) ? provenAgeMs : ageMs),
    );
    const actions = await this.context.hetzner.actions(due.flatMap(({ actionIds }) => actionIds));
    const failures = new Map<Server, Setback>();
    for (const { server, offer, actionIds, knownShortage } of due) {
      const own = actions.filter(({ id }) => actionIds.includes(id));
      const failed = own.find(({ status }) => status === "error");
      if (failed) {
        const { code = "error", message = "no reason given" } = failed.error ?? {};
        const detail = `${message}, action ${failed.id}`;
        const isShortage = SHORTAGE_CODES.includes(code);
        const isNews = knownShortage || !this.supply.recentShortage(offer);
        const isRepeat = isShortage && !isNews && this.isSpread;
        failures.set(server, {
          kind: "create failed",
          code,
          detail,
          ...(isRepeat && { isRepeat }),
        });
        if (isShortage) this.supply.noteShortage({ offer, answer: `${code}: ${detail}` });
        else this.locations.noteFailure(offer.location);
        this.proven.delete(offer);
        this.forget(server.id);
      } else if (!own.some(({ status }) => status === "running")) {
        this.noteCreated(server.id);
      }
    }
    return failures;
  }

  /** Before a node is given up with no successor: it throws unless one can likely be had. */
  async refuseHopeless(pinned: string | undefined, plan: RolloutPlan): Promise<void> {
    const shortages = await this.findShortages(pinned, plan);
    if (shortages) throw this.noServer("surge", shortages, pinned);
  }

  /** The same for a node that is to move. If none can be had, its destination counts as sold out. */
  async canMoveTo(location: string, plan: RolloutPlan): Promise<boolean> {
    // The catalogue lists some types that every order is refused, and a node would go for nothing.
    const shortages = await this.findShortages(location, plan, plan.maxSurge === 0);
    for (const shortage of shortages ?? []) this.supply.noteShortage(shortage);
    return !shortages;
  }

  /** Why no server can be had in `location`, or anywhere. It is missing if one likely can. */
  private async findShortages(
    location: string | undefined,
    plan: RolloutPlan,
    needsProof = false,
  ): Promise<Shortage[] | undefined> {
    const { supply } = this;
    const { clock, group, tasks, inventory } = this.context;
    await this.checkVersion();
    const offers = offersIn(group.template, location);
    const listings = await Promise.all(
      offers.map(async (offer) => ({ ...(await supply.lookUp(offer)), needsProof })),
    );
    // A canary has shown nothing of the stock in another location.
    const isBeingOrdered = (): boolean =>
      [...this.orders.values()].some(({ launch }) => location && launch.location === location);
    while (isBeingOrdered()) await tasks.sleep(SECOND);
    const hasHope = (): boolean => supply.hasHope(listings);
    const mayProbe = (): boolean => hasRoomForProbe(plan, inventory.servers().length);
    // An order that is under way may settle the doubt, and a deletion may make room for one.
    const deadline = clock.now() + group.settings.rollingUpdate.joinTimeoutMs;
    const isWorthWaiting = (): boolean =>
      this.orders.size > 0 || (!mayProbe() && clock.now() < deadline);
    while (!hasHope() && isWorthWaiting()) await tasks.sleep(SECOND);
    if (hasHope()) return undefined;

    const shortages: Shortage[] = [];
    for (const listing of listings) {
      const shortage =
        mayProbe() && supply.outlook(listing) === "doubtful"
          ? await this.probe(listing.offer)
          : (supply.recentShortage(listing.offer) ?? listing);
      // A quota that has no room for the proof says nothing against the offer.
      if (!shortage || supply.outlook({ ...listing, needsProof: false }) === "good")
        return undefined;
      shortages.push({ objection: listing.objection, ...shortage });
    }
    return shortages;
  }

  /** Orders a server and deletes it again. It returns why that could not be done. */
  private async probe(offer: Offer): Promise<Shortage | undefined> {
    const { hetzner, inventory } = this.context;
    const name = this.newName(offer.location);
    this.orders.set(name, PROBE);
    try {
      const outcome = await this.place(name, offer, PROBE);
      if (!("server" in outcome)) return outcome;
      await onceUnlocked(this.context, () => hetzner.delete(outcome.server.id));
      inventory.noteDeleted(outcome.server);
      return undefined;
    } catch (error) {
      if (!hasCode(error, QUOTA_CODE)) throw error;
      return { offer, answer: `an order to check that got ${error.answer}` };
    } finally {
      this.orders.delete(name);
    }
  }

  private newName(location = ""): string {
    const { group, randomText } = this.context;
    return `${poolIdIn(group, location)}-${randomText(8)}`;
  }

  private checkVersion(): Promise<void> {
    const { group, kubernetes } = this.context;
    return (this.versionChecked ??= refuseNewerAgent(kubernetes, group.settings));
  }

  private async createAnywhere(name: string, order: Order): Promise<Placed | undefined> {
    const { group, report } = this.context;
    const { purpose, predecessor, location, movedFrom } = order.launch;
    let pinned = predecessor?.location;
    // Its predecessor is gone, so there is nothing left to refuse the move for.
    if (pinned && purpose === "refill" && offersIn(group.template, pinned).length === 0) {
      report.warn({ kind: "volume left behind", location: pinned });
      pinned = undefined;
    }
    const shortages: Shortage[] = [];
    for (const offer of this.supply.rank(offersIn(group.template, pinned ?? location))) {
      const knownShortage = this.supply.recentShortage(offer);
      const place = (): Promise<CreatedServer | Shortage> => this.place(name, offer, order);
      const outcome = await (this.isSpread ? this.supply.afterFirstOrder(offer, place) : place());
      if ("server" in outcome) {
        const unexplained = shortages.filter(({ isUnexplained }) => isUnexplained);
        for (const shortage of unexplained) report.warn({ kind: "order refused", shortage });
        return { ...outcome, offer, knownShortage };
      }
      shortages.push(outcome);
    }
    if (!location || pinned) throw this.noServer(purpose, shortages, pinned);
    const everywhere = this.locations.shortagesEverywhere();
    if (everywhere && !movedFrom) throw this.noServer(purpose, everywhere, pinned);
    return undefined;
  }

  private noServer(
    purpose: Launch["purpose"],
    shortages: readonly Shortage[],
    pinned: string | undefined,
  ): RolloutError {
    this.locations.noteFailure(pinned);
    const code = shortages.some(({ isUnexplained }) => isUnexplained)
      ? "order-refused"
      : "sold-out";
    return new RolloutError({
      code,
      purpose,
      shortages,
      pinned,
      ...(this.isSpread && { isSpread: true }),
    });
  }

  /** It throws a refusal that any other offer would meet too. */
  private async place(name: string, offer: Offer, order: Order): Promise<CreatedServer | Shortage> {
    try {
      const created = await this.create(name, offer, order);
      this.supply.noteSupplied(offer);
      return created;
    } catch (error) {
      if (!(error instanceof HetznerError) || blameFor(error) === "other") throw error;
      const shortage = await this.supply.explain(offer, error);
      this.supply.noteShortage(shortage);
      return shortage;
    }
  }

  private create(name: string, offer: Offer, order: Order): Promise<CreatedServer> {
    const { clock, tasks, group, hetzner, inventory } = this.context;
    const { template } = group;
    const { networkId, subnet } = template;
    const { purpose, predecessor, movedFrom } = order.launch;
    const image = template.images[offer.architecture] ?? "";
    const request = {
      name,
      server_type: offer.serverType,
      location: offer.location,
      image,
      user_data: this.userData,
      labels: mergeLabels(group.settings.serverLabels, {
        [Label.group]: poolIdIn(group, offer.location),
        [Label.userDataHash]: template.userDataHash,
        [Label.image]: image,
        [Label.origin]: purpose === "trial" ? "trial" : "pulumi",
        ...(predecessor && { [Label.replaces]: `${predecessor.serverId}` }),
        ...(movedFrom && { [Label.movedFrom]: movedFrom }),
        ...(this.revision && { [Label.revision]: `${this.revision}` }),
        ...(subnet && { [Label.createdOff]: "true" }),
      }),
      ssh_keys: template.sshKeyIds,
      networks: networkId === undefined || subnet ? undefined : [networkId],
      placement_group: order.placementGroup,
      start_after_create: !order.staysOff && !subnet,
      public_net: { enable_ipv4: template.publicIpv4, enable_ipv6: template.publicIpv6 },
    };
    const isTransient = (error: unknown): boolean =>
      hasCode(error, QUOTA_CODE, "placement_group_member_limit_reached") &&
      clock.now() - inventory.lastDeletedAt < QUOTA_LAG;
    const policy = { patienceMs: QUOTA_LAG - 10 * SECOND, isTransient, signal: tasks.signal };
    return retry(clock, policy, () => hetzner.create(request));
  }
}
