// What a rebuild writes down, before it wipes a disk and after, and what it has to clear away.

import { SECOND } from "../model/duration";
import type { PendingRebuild } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import { Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import { mergeLabels } from "../model/labels";
import type { Bootstrap, GroupSettings, Labels, Template } from "../model/types";
import { imageFor, imageMisfit, type Objection, type Shelf } from "../template/fit";
import type { Member } from "./members";
import { isReady, knownServerId } from "./nodes";
import { provisionedAt } from "./time";

/** The image that a server is rebuilt from. A template has none for an architecture that it never orders. */
export function rebuildImage({ server_type }: Server, { images }: Template): string | undefined {
  return server_type ? images[server_type.architecture] : undefined;
}

/** Why Hetzner would refuse to write the shelf's image to a server's disk. */
export function objectionToRebuild(server: Server, shelf: Shelf): Objection | undefined {
  const { server_type: type, primary_disk_size: disk } = server;
  if (!type || !imageFor(type.architecture, shelf)) return { kind: "no image" };
  // A server that was rescaled may have kept its smaller disk.
  return imageMisfit({ architecture: type.architecture, disk: disk ?? type.disk }, shelf);
}

/** `now` is by Hetzner's clock. It is dated after the last rebuild, which must not pass for it. */
export function pendingRebuildOf(
  { server, node }: Pick<Member, "server" | "node">,
  template: Template,
  now: number,
): PendingRebuild {
  const last = provisionedAt(server) ?? 0;
  return {
    userDataHash: template.userDataHash,
    image: rebuildImage(server, template) ?? "",
    since: Math.max(Math.floor(now), last + SECOND),
    staleNodeUid: node?.metadata.uid,
  };
}

/** Hetzner dates an action to the second. */
export const earliestStart = ({ since }: PendingRebuild): number =>
  Math.floor(since / SECOND) * SECOND;

interface Installed {
  /** By Hetzner's clock. */
  readonly now: number;
  readonly revision?: number;
  /** The server that it succeeds is still there, or is still to be replaced. */
  readonly hasPredecessor: boolean;
}

export function labelsAfterRebuild(
  { labels }: Server,
  { userDataHash, image, since }: PendingRebuild,
  { now, revision, hasPredecessor }: Installed,
): Labels {
  const obsolete: string[] = [Label.needsUpdate, Label.createdOff];
  if (!hasPredecessor) obsolete.push(Label.replaces);
  const kept = Object.entries(labels).filter(([key]) => !obsolete.includes(key));
  return mergeLabels(Object.fromEntries(kept), {
    [Label.userDataHash]: userDataHash,
    [Label.image]: image,
    [Label.provisionedAt]: `${Math.floor(Math.max(now, since) / SECOND)}`,
    ...(revision && { [Label.revision]: `${revision}` }),
  });
}

/** The Node that was drained, and the dead twins that a change of hostname has left beside it. */
export function staleNodesOf({ server, node }: Member, nodes: readonly Node[]): Node[] {
  if (!node) return [];
  const isTwin = (other: Node): boolean =>
    other.metadata.uid !== node.metadata.uid && knownServerId(other) === server.id;
  return [node, ...nodes.filter((other) => isTwin(other) && !isReady(other))];
}

export const hasNodePasswords = (kind: Bootstrap["kind"]): boolean =>
  kind === "k3s" || kind === "rke2";

export const deletesNodePasswords = ({ rollingUpdate, bootstrapKind }: GroupSettings): boolean =>
  rollingUpdate.strategy === "rebuild" && hasNodePasswords(bootstrapKind);
