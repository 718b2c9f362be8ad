// Lies between the product's processes and the two APIs. It knows who sent each request, and makes
// requests fail.

import type { ApiCall, HttpRequest, Random, Transport } from "../../../src/testing";
import { SECOND } from "../../support/group";
import type { World } from "../../support/virtualStack";
import { HETZNER_FAULTS, KUBERNETES_FAULTS } from "../faultInjector";
import type { RebuildFaults, RebuildTrouble } from "../rebuildFaults";

/** One process of the product. */
export interface Actor {
  readonly kind: "up" | "preview" | "destroy" | "controller";
  readonly name: string;
  /** The name of a Pulumi command's group. */
  readonly group?: string;
}

export type Condition =
  | "Hetzner down"
  | "Hetzner flaky"
  | "API server down"
  | "API server flaky"
  | "slow"
  | RebuildTrouble;

/** A call is decided, and may then be retried for this long. */
export const RETRY_LAG = 150 * SECOND;
/** Even with no fault, a step takes a moment from its decision to its request. */
const STEP_LAG = 3 * SECOND;

export class Network {
  /** Whose request an API is carrying out, so that the simulator's listeners can tell. */
  sender?: Actor;
  /** They hear of each request that may change something, just before it is carried out. */
  readonly onWrite: ((actor: Actor, request: HttpRequest) => void)[] = [];
  readonly onHetznerWrite: ((actor: Actor, call: ApiCall) => void)[] = [];
  rebuilds?: RebuildFaults;
  private request?: HttpRequest;
  private readonly spells: { condition: Condition; from: number; until: number }[] = [];

  constructor(
    private readonly world: World,
    private readonly random: Random,
  ) {
    world.hetzner.faults.request = (call) => {
      const { sender } = this;
      if (!sender) return undefined;
      if (this.has("Hetzner down")) return { kind: "gateway", status: 503 };
      const fault = this.strikes("Hetzner flaky", 0.15)
        ? random.pick(HETZNER_FAULTS)
        : this.rebuilds?.faultFor(call);
      if (this.letsThrough(fault)) this.onHetznerWrite.forEach((hear) => hear(sender, call));
      return fault;
    };
    world.kubernetes.faults.request = () => {
      const isStruck = this.strikes("API server flaky", 0.06);
      const fault = isStruck ? random.pick(KUBERNETES_FAULTS) : undefined;
      this.letsThrough(fault);
      return fault;
    };
  }

  /** The world as one process reaches it. */
  worldOf(actor: Actor): World {
    const tapped = <T extends { transport: Transport }>(api: T): T =>
      Object.create(api, { transport: { value: this.tap(actor, api.transport) } });
    const { hetzner, kubernetes } = this.world;
    return { ...this.world, hetzner: tapped(hetzner), kubernetes: tapped(kubernetes) };
  }

  impose(condition: Condition, ms: number) {
    const from = this.world.clock.now();
    this.spells.push({ condition, from, until: from + ms });
    if (condition === "API server down") this.world.kubernetes.restart(ms);
  }

  /** Whether the condition holds, and has for `ms`. */
  has(condition: Condition, ms = 0) {
    const now = this.world.clock.now();
    return this.spells.some(
      (spell) => spell.condition === condition && spell.from + ms <= now && now < spell.until,
    );
  }

  /** How old the knowledge behind a request that arrives now may be. */
  get lag() {
    const now = this.world.clock.now();
    return this.spells.some(({ until }) => now < until + RETRY_LAG) ? RETRY_LAG : STEP_LAG;
  }

  private strikes(condition: Condition, chance: number) {
    return this.has(condition) && this.random.chance(chance);
  }

  /** Tells the listeners if a write gets past its fault, and returns whether it does. */
  private letsThrough(fault: { kind: string } | undefined) {
    const { sender, request } = this;
    if (!sender || !request || request.method === "GET") return false;
    if (fault && fault.kind !== "lose-reply") return false;
    this.onWrite.forEach((hear) => hear(sender, request));
    return true;
  }

  private tap(actor: Actor, transport: Transport): Transport {
    const delay = () =>
      new Promise<void>((resolve) => this.world.clock.after(this.random.int(0, 1500), resolve));
    return async (request) => {
      if (this.has("slow")) await delay();
      // An API server need not send bookmarks, and a month has 43,200 of them for each watch.
      const path = request.path.replace("allowWatchBookmarks=true", "allowWatchBookmarks=false");
      Object.assign(this, { sender: actor, request });
      const response = transport({ ...request, path });
      this.sender = undefined;
      if (this.has("slow")) await response.then(delay);
      return response;
    };
  }
}
