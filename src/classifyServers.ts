import { describeReason, type Reason } from "./messages/reasons";
import type { Server } from "./model/hetzner";
import { Label } from "./model/keys";
import { drift, type Expected } from "./template/drift";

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
        reasons: drift(server, server.labels[Label.userDataHash], expected).map((each) => ({
          kind: each.kind,
          message: describeReason(each),
        })),
      }))
      .filter(({ reasons }) => reasons.length > 0),
    marked: servers.filter(isMarked),
    count: Math.min(servers.length, template.minSize ?? 1),
  };
}
