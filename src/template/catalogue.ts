import type { ServerType } from "../model/hetzner";
import type { Offer } from "../model/types";

export type Availability = "available" | "sold out" | "withdrawn" | "not offered";

/** Whether a type can be ordered in a location. Even an available one may turn out sold out. */
export function availability(type: ServerType, location: string, now: number): Availability {
  const listing = type.locations.find(({ name }) => name === location);
  if (!listing) return "not offered";
  const { deprecation, available } = listing;
  if (deprecation && Date.parse(deprecation.unavailable_after) <= now) return "withdrawn";
  return available === false ? "sold out" : "available";
}

/** A type that is sold out is still on sale, since it may come back. */
export function isOnSale(state: Availability): boolean {
  return state === "available" || state === "sold out";
}

/** Every location that lists one of the types, sorted. */
export function locationsOf(types: readonly ServerType[]): string[] {
  const names = types.flatMap(({ locations }) => locations.map(({ name }) => name));
  return [...new Set(names)].sort();
}

export function toOffer(type: ServerType, location: string): Offer {
  const { name, architecture, cores, memory, disk } = type;
  return { serverType: name, location, architecture, cores, memory, disk };
}

export const describeOffer = ({
  serverType,
  location,
}: Pick<Offer, "serverType" | "location">): string => `${serverType} in ${location}`;

/** Kubernetes' word for each of Hetzner's architectures. */
export const KUBERNETES_ARCH = { x86: "amd64", arm: "arm64" } as const;
