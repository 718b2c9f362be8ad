// Which servers are reinstalled in place, and which of the others only carry their load meanwhile.

import { SECOND } from "../model/duration";
import type { PendingRebuild } from "../model/groupRecord";
import type { Server } from "../model/hetzner";
import type { Template } from "../model/types";
import { isUpToDate, predecessorId, type Member } from "./members";
import type { ReplacementReason } from "./reasons";
import { provisionedAt } from "./time";

type Kind = ReplacementReason["kind"];

/** What a fresh install on the same server mends. */
const MENDED: readonly Kind[] = ["user data", "image", "taint", "expired", "marked", "interrupted"];
/** After a rebuild these are blamed on the install, since the server is what the user asked to keep. */
const OF_A_FAILED_REBUILD: readonly Kind[] = ["never joined", "unhealthy"];

type Candidate = Pick<Member, "reasons" | "pendingRebuild">;

/** The reasons that take another server. */
export function reasonsAgainstRebuild({ reasons, pendingRebuild }: Candidate): ReplacementReason[] {
  const isMended = (kind: Kind): boolean =>
    MENDED.includes(kind) || (pendingRebuild !== undefined && OF_A_FAILED_REBUILD.includes(kind));
  return reasons.filter(({ kind }) => !isMended(kind));
}

/** A type can meet `requirements` and yet be of an architecture that the template has no image for. */
export function lackOfImage(server: Server, { images, offers }: Template): ReplacementReason[] {
  const type = server.server_type;
  if (!type || images[type.architecture] !== undefined) return [];
  return [{ kind: "server type", actual: type.name, wanted: offers[0].serverType }];
}

/** Whether an outdated member keeps its server, unless a shrink takes it. */
export function isToBeRebuilt(member: Member): boolean {
  if (member.phase === "rebuilding") return true;
  if (!member.mayBeRebuilt || isUpToDate(member) || member.phase === "deleting") return false;
  return reasonsAgainstRebuild(member).length === 0;
}

export const hasRebuildProtection = ({ server }: Pick<Member, "server">): boolean =>
  server.protection?.rebuild ?? false;

/** Whether a server's labels say that this rebuild has been carried out. They count in seconds. */
export const showsRebuild = (server: Server, { since }: PendingRebuild): boolean =>
  (provisionedAt(server) ?? 0) >= Math.floor(since / SECOND) * SECOND;

/** A rebuild is on record, and only Hetzner can tell whether the disk has been wiped. */
export const hasUnconfirmedRebuild = ({
  server,
  pendingRebuild,
}: Pick<Member, "server" | "pendingRebuild">): boolean =>
  pendingRebuild !== undefined && !showsRebuild(server, pendingRebuild.rebuild);

/** Says which members are spares. It is to be called again whenever reasons have been added. */
export function withSpares(members: Member[]): Member[] {
  if (!members.some((member) => member.mayBeRebuilt || member.pendingRebuild)) return members;
  const byId = new Map(members.map((member) => [member.server.id, member]));
  const firstOf = (member: Member): Member => {
    const before = byId.get(predecessorId(member.server) ?? 0);
    return before && before.server.id < member.server.id ? firstOf(before) : member;
  };
  return members.map((member) => {
    const first = firstOf(member);
    const isSpare = first !== member && outlastsSuccessor(first);
    return isSpare === Boolean(member.isSpare) ? member : { ...member, isSpare };
  });
}

/** A rebuild that is done is seen through, even if the strategy has been changed since. */
const outlastsSuccessor = (member: Member): boolean =>
  isToBeRebuilt(member) ||
  (isUpToDate(member) && Boolean(member.mayBeRebuilt || member.pendingRebuild));
