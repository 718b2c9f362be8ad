import type { Server } from "../model/hetzner";
import { offersIn } from "../plan/launch";
import type { RunState } from "../plan/runState";
import type { ReconcileContext } from "./context";
import type { Shortage } from "./failures";
import type { Supply } from "./supply";

/** Any machine may fail once. */
const FAILURES_THAT_COUNT = 2;

/** What a run has learned of each of a group's `locations`. It says nothing of a group with none. */
export class LocationHealth {
  /** Where a new server last failed, or could not be had although it had to be there. */
  lastFailedIn?: string;
  private readonly failures = new Map<string, number>();
  private readonly joinedIn = new Set<string>();
  /** The servers that were ordered while nothing spoke against their location, by id. */
  private readonly unwarned = new Set<number>();
  private readonly locations: readonly string[];

  constructor(
    private readonly group: ReconcileContext["group"],
    private readonly supply: Supply,
  ) {
    this.locations = group.settings.locations ?? [];
  }

  /** Takes over the `lastFailedIn` of the controller's last pass. */
  recall(location: string | undefined): void {
    if (location) this.failures.set(location, FAILURES_THAT_COUNT);
  }

  noteOrdered({ id, location }: Server): void {
    if (!this.isFailing(location?.name)) this.unwarned.add(id);
  }

  /** Whether a server's failure only shows again what others have shown since it was ordered. */
  isOldNews({ id, location }: Server): boolean {
    const failures = this.failures.get(location?.name ?? "") ?? 0;
    return (
      this.unwarned.has(id) && this.isFailing(location?.name) && failures > FAILURES_THAT_COUNT
    );
  }

  noteJoined({ location }: Server): void {
    if (location) this.joinedIn.add(location.name);
  }

  noteFailure(location: string | undefined): void {
    if (!location || !this.locations.includes(location)) return;
    this.failures.set(location, (this.failures.get(location) ?? 0) + 1);
    this.lastFailedIn = location;
  }

  /** Why nothing can be had in a location, if every offer there has just been refused. */
  shortagesIn(location: string): Shortage[] | undefined {
    const offers = offersIn(this.group.template, location);
    const shortages = offers.flatMap((offer) => this.supply.recentShortage(offer) ?? []);
    return shortages.length === offers.length ? shortages : undefined;
  }

  /** Missing while any location may have stock. */
  shortagesEverywhere(): Shortage[] | undefined {
    const each = this.locations.map((location) => this.shortagesIn(location));
    return each.every((shortages) => shortages !== undefined) ? each.flat() : undefined;
  }

  state(): Pick<RunState, "soldOutIn" | "failingIn"> {
    const { locations } = this;
    return {
      soldOutIn: new Set(locations.filter((location) => this.shortagesIn(location))),
      failingIn: new Set(locations.filter((location) => this.isFailing(location))),
    };
  }

  private isFailing(location = ""): boolean {
    return (
      (this.failures.get(location) ?? 0) >= FAILURES_THAT_COUNT && !this.joinedIn.has(location)
    );
  }
}
