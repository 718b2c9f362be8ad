import { availability } from "../template/catalogue";
import { hasCode, HetznerError, isSoldOut } from "../clients/hetzner/errors";
import type { CreatedServer } from "../clients/hetzner/servers";
import { MINUTE, SECOND } from "../clients/clock";
import { retry } from "../clients/http/retry";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { apiServerVersion } from "../clients/kubernetes/cluster";
import { describeOffer } from "../template/catalogue";
import { offersIn, placementGroupFor, versionSkew } from "../plan/launch";
import type { Launch } from "../plan/steps";
import { NodeGroupError } from "../model/errors";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { mergeLabels } from "../model/labels";
import type { GroupSettings, Offer } from "../model/types";
import type { Shift } from "./context";

export const QUOTA_CODE = "resource_limit_exceeded";
/** A server that was just deleted can count against the quota for this long. */
const QUOTA_LAG = MINUTE;

interface Order {
  readonly launch: Launch;
  readonly placementGroup?: number;
}

/** Creates a group's servers, and notices those that fail after Hetzner has accepted them. */
export class Launcher {
  /** Requests under way, by the server's name. */
  private readonly orders = new Map<string, Order>();
  /** Servers whose create may still fail, by id. */
  private readonly building = new Map<number, CreatedServer & { offer: Offer }>();
  /** What this run has found sold out, and Hetzner's words for it. */
  private readonly soldOut = new Map<Offer, string>();
  private versionChecked?: Promise<void>;

  constructor(
    private readonly shift: Shift,
    private readonly userData: string,
  ) {}

  get isBuilding(): boolean {
    return this.building.size > 0;
  }

  /** The launches whose server is not in the inventory yet. A list can be quicker than a reply. */
  onOrder(): Launch[] {
    if (this.orders.size === 0) return [];
    const listed = new Set(this.shift.inventory.servers().map(({ name }) => name));
    return [...this.orders].filter(([name]) => !listed.has(name)).map(([, { launch }]) => launch);
  }

  /** `onCreated` is called in the same turn as the inventory learns of the server. */
  async launch(launch: Launch, onCreated: (server: Server) => void): Promise<void> {
    const { group, session, inventory } = this.shift;
    const name = `${group.id}-${session.randomText(8)}`;
    const pending = [...this.orders.values()].map((order) => order.placementGroup);
    const order = {
      launch,
      placementGroup: placementGroupFor(group.template, inventory.servers(), pending),
    };
    this.orders.set(name, order);
    try {
      await this.checkVersion();
      const created = await this.createAnywhere(name, order);
      if (created.actionIds.length > 0) this.building.set(created.server.id, created);
      inventory.note(created.server.id, created.server);
      onCreated(created.server);
    } finally {
      this.orders.delete(name);
    }
  }

  /** Its Node has appeared, or it is gone: there is no need to ask about its create. */
  forget(id: number): void {
    this.building.delete(id);
  }

  /** Asks about the creates older than `ageMs`, and returns why each failed one failed. */
  async findFailures(ageMs: number): Promise<Map<Server, string>> {
    const now = this.shift.clock.now();
    const due = [...this.building.values()].filter(
      ({ server }) => now - Date.parse(server.created) >= ageMs,
    );
    const actions = await this.shift.hetzner.actions(due.flatMap(({ actionIds }) => actionIds));
    const failures = new Map<Server, string>();
    for (const { server, offer, actionIds } of due) {
      const own = actions.filter(({ id }) => actionIds.includes(id));
      const failed = own.find(({ status }) => status === "error");
      if (failed) {
        const { code = "error", message = "no reason given" } = failed.error ?? {};
        failures.set(server, `${code}: ${message}`);
        if (code === "resource_unavailable") this.soldOut.set(offer, message);
      }
      if (failed || !own.some(({ status }) => status === "running")) this.forget(server.id);
    }
    return failures;
  }

  /** Before a node is given up with no successor: it throws what a launch is known to fail with. */
  async refuseHopeless(pinned: string | undefined): Promise<void> {
    const { session, group, clock } = this.shift;
    const { catalogue } = session.hetzner;
    await this.checkVersion();
    const types = await catalogue.serverTypes();
    const hasImage = (await catalogue.images(group.settings.image)).length > 0;
    const tried: string[] = [];
    for (const offer of offersIn(group.template, pinned)) {
      const type = types.find(({ name }) => name === offer.serverType);
      const listed = type ? availability(type, offer.location, clock.now()) : "withdrawn";
      const state = this.soldOut.get(offer) ?? (hasImage ? listed : "its image is gone");
      if (state === "available") return;
      tried.push(`${describeOffer(offer)} (${state})`);
    }
    throw cannotSupply(tried, pinned, "The old servers stay");
  }

  private checkVersion(): Promise<void> {
    const { group, kubernetes } = this.shift;
    return (this.versionChecked ??= refuseNewerAgent(kubernetes, group.settings));
  }

  private async createAnywhere(
    name: string,
    order: Order,
  ): Promise<CreatedServer & { offer: Offer }> {
    const { group, session } = this.shift;
    let pinned = order.launch.predecessor?.location;
    // Its predecessor is gone, so there is nothing left to refuse the move for.
    if (order.launch.purpose === "refill" && offersIn(group.template, pinned).length === 0) {
      session.report.warn(
        `a deleted node had a volume in ${pinned}, which its successor cannot attach`,
      );
      pinned = undefined;
    }
    const offers = offersIn(group.template, pinned);
    for (const offer of offers) {
      if (this.soldOut.has(offer)) continue;
      try {
        return { ...(await this.create(name, offer, order)), offer };
      } catch (error) {
        if (!(error instanceof HetznerError && isSoldOut(error))) throw error;
        this.soldOut.set(offer, error.code);
      }
    }
    const tried = offers.map((offer) => `${describeOffer(offer)} (${this.soldOut.get(offer)})`);
    const state =
      order.launch.purpose === "refill"
        ? "One node was removed to make room, and the next up makes that good"
        : "The old servers stay";
    throw cannotSupply(tried, pinned, state);
  }

  private create(name: string, offer: Offer, order: Order): Promise<CreatedServer> {
    const { clock, signal, group, hetzner, inventory } = this.shift;
    const { template } = group;
    const { purpose, predecessor } = order.launch;
    const image = template.images[offer.architecture] ?? "";
    const request = {
      name,
      server_type: offer.serverType,
      location: offer.location,
      image,
      user_data: this.userData,
      labels: mergeLabels(group.settings.serverLabels, {
        [Label.group]: group.id,
        [Label.userDataHash]: template.userDataHash,
        [Label.image]: image,
        [Label.origin]: purpose === "trial" ? "trial" : "pulumi",
        ...(predecessor && { [Label.replaces]: `${predecessor.serverId}` }),
      }),
      ssh_keys: template.sshKeyIds,
      networks: template.networkId === undefined ? undefined : [template.networkId],
      placement_group: order.placementGroup,
      public_net: { enable_ipv4: template.publicIpv4, enable_ipv6: template.publicIpv6 },
    };
    const isTransient = (error: unknown): boolean =>
      hasCode(error, QUOTA_CODE, "placement_group_member_limit_reached") &&
      clock.now() - inventory.lastDeletedAt < QUOTA_LAG;
    const policy = { patienceMs: QUOTA_LAG - 10 * SECOND, isTransient, signal };
    return retry(clock, policy, () => hetzner.create(request));
  }
}

export async function refuseNewerAgent(
  client: KubernetesClient,
  settings: GroupSettings,
): Promise<void> {
  const skew = versionSkew(settings, await apiServerVersion(client));
  if (skew) throw new NodeGroupError(`${skew}. No server was created.`);
}

function cannotSupply(tried: string[], pinned: string | undefined, state: string): NodeGroupError {
  return new NodeGroupError(
    `no server could be created: Hetzner cannot supply ${tried.join(", nor ") || "any"}` +
      (pinned ? `, and a volume ties the node to ${pinned}` : "") +
      `. ${state}. Add fallbacks, choose another type or image, or try again later.`,
  );
}
