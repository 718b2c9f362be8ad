import { Collection } from "./collection";
import type { Offer, SimulatedServerType } from "./types";

export interface Location {
  readonly id: number;
  readonly name: string;
  readonly networkZone: string;
  readonly city: string;
  readonly country: string;
  readonly latitude: number;
  readonly longitude: number;
}

const LOCATION_ROWS = [
  ["fsn1", "eu-central", "Falkenstein", "DE", 50.48, 12.37],
  ["nbg1", "eu-central", "Nuremberg", "DE", 49.45, 11.08],
  ["hel1", "eu-central", "Helsinki", "FI", 60.17, 24.94],
  ["ash", "us-east", "Ashburn, VA", "US", 39.05, -77.49],
  ["hil", "us-west", "Hillsboro, OR", "US", 45.54, -122.95],
  ["sin", "ap-southeast", "Singapore", "SG", 1.28, 103.83],
] as const;

export const locations = new Collection<Location>(
  "location",
  LOCATION_ROWS.map(([name, networkZone, city, country, latitude, longitude], index) => {
    return { id: index + 1, name, networkZone, city, country, latitude, longitude };
  }),
);

export const SYSTEM_IMAGES = [
  "ubuntu-22.04",
  "ubuntu-24.04",
  "ubuntu-26.04",
  "debian-12",
  "debian-13",
  "rocky-9",
  "alma-9",
];

export const IPV4_MONTHLY_PRICE = 0.5;

const EU = ["fsn1", "nbg1", "hel1"];
const US = ["ash", "hil"];

/** Singapore is dearer. The factor is made up. */
const SINGAPORE_MARKUP = 1.4;

interface Family extends Pick<SimulatedServerType, "category" | "cpuType" | "architecture"> {
  readonly soldIn: readonly string[];
  /** Cores, memory, disk, and net euros a month as of June 2026. */
  readonly types: Record<string, readonly [number, number, number, number]>;
}

const FAMILIES: readonly Family[] = [
  {
    category: "cost_optimized",
    cpuType: "shared",
    architecture: "x86",
    soldIn: EU,
    types: {
      cx23: [2, 4, 40, 5.49],
      cx33: [4, 8, 80, 8.49],
      cx43: [8, 16, 160, 15.99],
      cx53: [16, 32, 320, 29.49],
    },
  },
  {
    category: "cost_optimized",
    cpuType: "shared",
    architecture: "arm",
    soldIn: EU,
    types: {
      cax11: [2, 4, 40, 5.99],
      cax21: [4, 8, 80, 10.49],
      cax31: [8, 16, 160, 20.99],
      cax41: [16, 32, 320, 40.99],
    },
  },
  {
    category: "regular_purpose",
    cpuType: "shared",
    architecture: "x86",
    soldIn: [...EU, "sin"],
    types: {
      cpx12: [1, 2, 40, 11.49],
      cpx22: [2, 4, 80, 19.49],
      cpx32: [4, 8, 160, 35.49],
      cpx42: [8, 16, 320, 69.49],
      cpx52: [12, 24, 480, 100.49],
      cpx62: [16, 32, 640, 129.99],
    },
  },
  {
    category: "regular_purpose",
    cpuType: "shared",
    architecture: "x86",
    soldIn: US,
    types: {
      cpx11: [2, 2, 40, 17.49],
      cpx21: [3, 4, 80, 31.99],
      cpx31: [4, 8, 160, 62.49],
      cpx41: [8, 16, 240, 120.49],
      cpx51: [16, 32, 360, 237.99],
    },
  },
  {
    category: "general_purpose",
    cpuType: "dedicated",
    architecture: "x86",
    soldIn: [...EU, ...US, "sin"],
    types: {
      ccx13: [2, 8, 80, 42.99],
      ccx23: [4, 16, 160, 85.99],
      ccx33: [8, 32, 240, 138.49],
      ccx43: [16, 64, 360, 275.99],
      ccx53: [32, 128, 600, 533.49],
      ccx63: [48, 192, 960, 853.49],
    },
  },
];

/** By location. A change makes a new map, so what was derived from the old one can be cached. */
export type Offers = ReadonlyMap<string, Offer>;

/** What Hetzner sells, where, and at what price. All projects share it. */
export class Catalogue {
  readonly serverTypes = new Collection<SimulatedServerType>("server type");
  private readonly offersByType = new Map<SimulatedServerType, Offers>();

  constructor() {
    for (const { soldIn, types, ...family } of FAMILIES) {
      for (const [name, [cores, memory, disk, price]] of Object.entries(types)) {
        const id = 101 + this.serverTypes.size;
        const type = this.serverTypes.add({ id, name, cores, memory, disk, ...family });
        const offerIn = (location: string): Offer => ({
          stock: "available",
          monthlyPrice: location === "sin" ? Math.round(price * SINGAPORE_MARKUP) : price,
        });
        this.offersByType.set(type, new Map(soldIn.map((place) => [place, offerIn(place)])));
      }
    }
  }

  offers(type: SimulatedServerType): Offers {
    return this.offersByType.get(type) ?? new Map();
  }

  /** Changes a type's offer in one location, or in all of them. */
  change(typeName: string, change: Partial<Offer>, location?: string): void {
    const type = this.serverTypes.get(typeName);
    const offers = new Map(this.offers(type));
    if (location !== undefined && !offers.has(location)) {
      throw new Error(`${typeName} is not sold in ${location}`);
    }
    for (const [place, offer] of offers) {
      if (place === (location ?? place)) offers.set(place, { ...offer, ...change });
    }
    this.offersByType.set(type, offers);
  }
}
