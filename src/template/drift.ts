import { formatRequirement, unmetRequirement } from "./requirements";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Offer, Template } from "../model/types";

export type ReasonKind =
  | "user data"
  | "server type"
  | "location"
  | "image"
  | "public IPv4"
  | "public IPv6"
  | "network"
  | "placement group"
  | "taint"
  | "marked"
  | "expired"
  | "unhealthy"
  | "never joined"
  | "interrupted";

/** Why a server needs replacing. */
export interface Reason {
  readonly kind: ReasonKind;
  /** With both values, such as `server type cpx32 → cpx42`. */
  readonly message: string;
}

/** The part of a template that a server can be seen to differ from. */
type Expected = Omit<Template, "offers" | "sshKeyIds"> & {
  readonly offers: readonly [Place, ...Place[]];
};
type Place = Pick<Offer, "serverType" | "location">;

export function difference(kind: ReasonKind, actual?: string, wanted?: string): Reason {
  return { kind, message: `${kind} ${actual || "none"} → ${wanted || "none"}` };
}

/** How a server differs from a template. `hash` is the server's own, or else its Node's. */
export function drift(server: Server, hash: string | undefined, template: Expected): Reason[] {
  const reasons = [...offerDrift(server, template), ...imageDrift(server, template)];
  if (hash !== template.userDataHash) {
    reasons.unshift(difference("user data", hash?.slice(0, 8), template.userDataHash.slice(0, 8)));
  }

  const addresses = [
    ["public IPv4", Boolean(server.public_net.ipv4), template.publicIpv4],
    ["public IPv6", Boolean(server.public_net.ipv6), template.publicIpv6],
  ] as const;
  for (const [kind, has, wanted] of addresses) {
    if (has !== wanted) reasons.push(difference(kind, has ? "on" : "off", wanted ? "on" : "off"));
  }

  const memberships = [
    ["network", server.private_net?.map(({ network }) => network) ?? [], some(template.networkId)],
    ["placement group", some(server.placement_group?.id), template.placementGroupIds],
  ] as const;
  for (const [kind, has, wanted] of memberships) {
    const agrees = wanted.length > 0 ? has.some((id) => wanted.includes(id)) : has.length === 0;
    if (!agrees) reasons.push(difference(kind, has.join(", "), wanted.join(" or ")));
  }
  return reasons;
}

const some = (id: number | undefined): readonly number[] => (id === undefined ? [] : [id]);

function offerDrift(server: Server, { offers, requirements }: Expected): Reason[] {
  const hardware = server.server_type ?? undefined;
  const location = server.location?.name;
  const unmet = hardware && requirements && unmetRequirement(hardware, requirements);
  const meetsRequirements = Boolean(hardware && requirements && !unmet);
  const rightType = (offer: Place): boolean =>
    meetsRequirements || offer.serverType === hardware?.name;
  if (offers.some((offer) => rightType(offer) && offer.location === location)) return [];

  const [wanted] = offers;
  const because = unmet ? ` (${formatRequirement(unmet)})` : "";
  return [
    ...(rightType(wanted)
      ? []
      : [difference("server type", hardware?.name, wanted.serverType + because)]),
    ...(wanted.location === location ? [] : [difference("location", location, wanted.location)]),
  ];
}

/** A server's image, by name if it has one. */
export function imageOf({ image, labels }: Server): string | undefined {
  return image ? (image.name ?? `${image.id}`) : labels[Label.image];
}

function imageDrift(server: Server, { images }: Expected): Reason[] {
  const { image, server_type } = server;
  const wanted = (server_type && images[server_type.architecture]) ?? images.x86 ?? images.arm;
  if (wanted === imageOf(server) || (image && wanted === `${image.id}`)) return [];
  return [difference("image", imageOf(server), wanted)];
}

/** What `classifyServers` compares servers with. */
export interface ServerTemplate {
  /** A group's `userDataHash` output, or `hashUserData` of a custom string. */
  readonly userDataHash: string;
  readonly serverType: string;
  readonly location: string;
  /** A name or an id. */
  readonly image: string | number;
  /** @default true */
  readonly publicIpv4?: boolean;
  /** @default true */
  readonly publicIpv6?: boolean;
  /** @default no private network */
  readonly networkId?: number | string;
  /** @default no placement group */
  readonly placementGroupIds?: readonly (number | string)[];
  /** @default 1 */
  readonly minSize?: number;
}

export interface Classification<S> {
  /** The servers that differ from the template and are not marked yet. */
  readonly needUpdate: { readonly server: S; readonly reasons: Reason[] }[];
  /** The servers that have the label `hcloud-nodegroup/needs-update`, with any value. */
  readonly marked: S[];
  /** How many count toward `minSize`. Those above it are not to be removed for that. */
  readonly count: number;
}

/** Compares servers, as the Hetzner API returns them, with a template, the way a roll does. */
export function classifyServers<S extends Server>(
  servers: readonly S[],
  template: ServerTemplate,
): Classification<S> {
  const name = (text: string | number): string => `${text}`.trim().toLowerCase();
  const expected: Expected = {
    userDataHash: template.userDataHash,
    offers: [{ serverType: name(template.serverType), location: name(template.location) }],
    images: { x86: name(template.image), arm: name(template.image) },
    publicIpv4: template.publicIpv4 ?? true,
    publicIpv6: template.publicIpv6 ?? true,
    networkId: template.networkId === undefined ? undefined : Number(template.networkId),
    placementGroupIds: template.placementGroupIds?.map(Number) ?? [],
  };
  const isMarked = (server: S): boolean => Label.needsUpdate in server.labels;
  return {
    needUpdate: servers
      .filter((server) => !isMarked(server))
      .map((server) => ({
        server,
        reasons: drift(server, server.labels[Label.userDataHash], expected),
      }))
      .filter(({ reasons }) => reasons.length > 0),
    marked: servers.filter(isMarked),
    count: Math.min(servers.length, template.minSize ?? 1),
  };
}
