import { MINUTE } from "../clients/clock";
import { blameFor, type HetznerError } from "../clients/hetzner/errors";
import type { Offer } from "../model/types";
import { objectionTo, type Objection } from "../template/fit";
import { hasSubnet } from "../template/subnet";
import type { ReconcileContext } from "./context";
import type { Shortage } from "./failures";

/** Stock comes and goes, so a refusal counts only for this long. */
const REFUSAL_LASTS = 3 * MINUTE;

/** An offer, and what the catalogue has against it. */
export interface Listing extends Pick<Shortage, "offer" | "objection"> {
  /** Only an order that has succeeded is taken to show that it can be had. */
  readonly needsProof?: boolean;
}

/** Whether an order is expected to succeed, is known to fail, or has to be tried. */
export type Outlook = "good" | "bad" | "doubtful";

/** What a run knows of which offers can be had: from the catalogue, and from its own orders. */
export class Supply {
  /** The offers whose last order was refused. */
  private readonly refusals = new Map<Offer, { at: number; shortage: Shortage }>();
  /** The offers that are listed as sold out, and whether an order has since succeeded all the same. */
  private readonly hints = new Map<Offer, "untested" | "disproved">();
  /** By offer: the order that others wait for, or one that has succeeded since the last refusal. */
  private readonly firstOrders = new Map<Offer, Promise<unknown>>();
  private readonly supplied = new Set<Offer>();

  constructor(
    private readonly context: Pick<
      ReconcileContext,
      "catalogue" | "clock" | "group" | "hetznerClock"
    >,
  ) {}

  /** In the order to try them. Those that were just refused come last. */
  rank(offers: readonly Offer[]): Offer[] {
    const wasRefused = (offer: Offer): boolean => this.recentShortage(offer) !== undefined;
    return [...offers.filter((offer) => !wasRefused(offer)), ...offers.filter(wasRefused)];
  }

  /** Has orders that start together wait for one of them, so that a shortage costs one request. */
  async afterFirstOrder<T>(offer: Offer, order: () => Promise<T>): Promise<T | Shortage> {
    const first = this.firstOrders.get(offer);
    if (!first) {
      const own = order();
      this.firstOrders.set(
        offer,
        own.catch(() => undefined),
      );
      return own;
    }
    const before = this.recentShortage(offer);
    await first;
    const after = this.recentShortage(offer);
    return after && after !== before ? after : order();
  }

  noteSupplied(offer: Offer): void {
    this.refusals.delete(offer);
    this.supplied.add(offer);
    if (this.hints.has(offer)) this.hints.set(offer, "disproved");
  }

  noteShortage(shortage: Shortage): void {
    this.firstOrders.delete(shortage.offer);
    this.refusals.set(shortage.offer, { at: this.context.clock.now(), shortage });
  }

  /** An answer that does not blame the offer is a shortage only if the catalogue bears that out. */
  async explain(offer: Offer, refusal: HetznerError): Promise<Shortage> {
    const { answer } = refusal;
    if (blameFor(refusal) === "offer") return { offer, answer };
    const { objection } = await this.lookUp(offer);
    return { offer, objection, answer, isUnexplained: !isCertain(objection) };
  }

  async lookUp(offer: Offer): Promise<Listing> {
    const { catalogue, group, hetznerClock } = this.context;
    const { images: references, networkId } = group.template;
    const hasNetwork = networkId !== undefined;
    const [types, images, network, locations] = await Promise.all([
      catalogue.serverTypes(),
      catalogue.images(references[offer.architecture] ?? group.settings.image),
      hasNetwork ? catalogue.network(`${networkId}`, hasSubnet) : undefined,
      hasNetwork ? catalogue.locations() : undefined,
    ]);
    const shelf = { types, images, network, locations, now: hetznerClock.now() };
    const objection = objectionTo(offer, shelf);
    if (objection?.kind !== "sold out") this.hints.delete(offer);
    else if (!this.hints.has(offer)) this.hints.set(offer, "untested");
    return { offer, objection };
  }

  /** The catalogue's word on stock is a hint, so the last order overrules it either way. */
  outlook({ offer, objection, needsProof }: Listing): Outlook {
    if (isCertain(objection) || this.recentShortage(offer)) return "bad";
    if (needsProof && !this.supplied.has(offer)) return "doubtful";
    return this.refusals.has(offer) || this.hints.get(offer) === "untested" ? "doubtful" : "good";
  }

  hasHope(listings: readonly Listing[]): boolean {
    return listings.some((listing) => this.outlook(listing) === "good");
  }

  recentShortage(offer: Offer): Shortage | undefined {
    const last = this.refusals.get(offer);
    return last && this.context.clock.now() - last.at < REFUSAL_LASTS ? last.shortage : undefined;
  }
}

const isCertain = (objection: Objection | undefined): boolean =>
  objection !== undefined && objection.kind !== "sold out";
