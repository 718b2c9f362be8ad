import { unmetRequirement } from "./requirements";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Offer, Requirement, Template } from "../model/types";
import type { UserDataDifference } from "../model/userDataChange";

/** One way in which a server differs from a template. A value is missing where there is none. */
export interface Drift {
  readonly kind:
    | "user data"
    | "server type"
    | "location"
    | "image"
    | "public IPv4"
    | "public IPv6"
    | "network"
    | "placement group"
    | "taint";
  readonly actual?: string;
  readonly wanted?: string;
  /** The requirement that the server's type does not meet. */
  readonly unmet?: Requirement;
  /** What lies behind another hash of the user data, where that is known. */
  readonly difference?: UserDataDifference;
}

/** The part of a template that a server can be seen to differ from. */
export type Expected = Omit<Template, "offers" | "sshKeyIds"> & {
  readonly offers: readonly [Place, ...Place[]];
};
type Place = Pick<Offer, "serverType" | "location">;

/** How a server differs from a template. `hash` is the server's own, or else its Node's. */
export function drift(server: Server, hash: string | undefined, template: Expected): Drift[] {
  const reasons = [...offerDrift(server, template), ...imageDrift(server, template)];
  if (!isCurrentHash(hash, template)) {
    reasons.unshift({ kind: "user data", actual: hash, wanted: template.userDataHash });
  }

  const addresses = [
    ["public IPv4", Boolean(server.public_net.ipv4), template.publicIpv4],
    ["public IPv6", Boolean(server.public_net.ipv6), template.publicIpv6],
  ] as const;
  for (const [kind, has, wanted] of addresses) {
    if (has !== wanted) reasons.push({ kind, actual: onOrOff(has), wanted: onOrOff(wanted) });
  }

  const memberships = [
    ["network", server.private_net?.map(({ network }) => network) ?? [], some(template.networkId)],
    ["placement group", some(server.placement_group?.id), template.placementGroupIds],
  ] as const;
  for (const [kind, has, wanted] of memberships) {
    const agrees = wanted.length > 0 ? has.some((id) => wanted.includes(id)) : has.length === 0;
    if (!agrees) reasons.push({ kind, actual: has.join(", "), wanted: wanted.join(" or ") });
  }
  return reasons;
}

/** Whether a server with this hash has the template's user data, but for startup taints. */
export function isCurrentHash(hash: string | undefined, template: Expected): boolean {
  const { userDataHash, equivalentHashes = [] } = template;
  return [userDataHash, ...equivalentHashes].some((each) => each === hash);
}

const onOrOff = (on: boolean): string => (on ? "on" : "off");

const some = (id: number | undefined): readonly number[] => (id === undefined ? [] : [id]);

function offerDrift(server: Server, { offers, pools, requirements }: Expected): Drift[] {
  const hardware = server.server_type ?? undefined;
  const location = server.location?.name;
  const unmet = hardware && requirements && unmetRequirement(hardware, requirements);
  const meetsRequirements = Boolean(hardware && requirements && !unmet);
  const rightType = (offer: Place): boolean =>
    meetsRequirements || offer.serverType === hardware?.name;
  if (offers.some((offer) => rightType(offer) && offer.location === location)) return [];

  // With `locations`, each has a first choice of its own.
  const wanted = (pools && offers.find((offer) => offer.location === location)) ?? offers[0];
  const reasons: Drift[] = [];
  if (!rightType(wanted)) {
    reasons.push({ kind: "server type", actual: hardware?.name, wanted: wanted.serverType, unmet });
  }
  if (wanted.location !== location) {
    const anyOf = pools?.locations.join(" or ");
    reasons.push({ kind: "location", actual: location, wanted: anyOf ?? wanted.location });
  }
  return reasons;
}

/** A server's image, by name if it has one. */
export function imageOf({ image, labels }: Server): string | undefined {
  return image ? (image.name ?? `${image.id}`) : labels[Label.image];
}

function imageDrift(server: Server, { images }: Expected): Drift[] {
  const { image, server_type } = server;
  const wanted = (server_type && images[server_type.architecture]) ?? images.x86 ?? images.arm;
  if (wanted === imageOf(server) || (image && wanted === `${image.id}`)) return [];
  return [{ kind: "image", actual: imageOf(server), wanted }];
}
