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

export function toOffer(type: ServerType, location: string): Offer {
  const { name, architecture, cores, memory, disk } = type;
  return { serverType: name, location, architecture, cores, memory, disk };
}

export const describeOffer = ({ serverType, location }: Offer): string =>
  `${serverType} in ${location}`;

/** Kubernetes' word for each of Hetzner's architectures. */
export const KUBERNETES_ARCH = { x86: "amd64", arm: "arm64" } as const;
