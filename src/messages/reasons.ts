import { formatDuration } from "../model/duration";
import { Label } from "../model/keys";
import type { UserDataDifference } from "../model/userDataChange";
import type { ArrivalReason, RemovalReason, ReplacementReason } from "../plan/reasons";
import type { Drift } from "../template/drift";
import { formatRequirement } from "../template/requirements";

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

/** Further kinds go here, since programs that cover each `ReasonKind` must go on compiling. */
export interface MemberReason extends Omit<Reason, "kind"> {
  readonly kind: ReasonKind | "balance";
}

/** The public form of a reason, for a watch and the command's JSON. */
export function toReason(reason: ReplacementReason): MemberReason {
  const kind = reason.kind === "given up" ? "never joined" : reason.kind;
  return { kind, message: describeReason(reason) };
}

export function describeReason(reason: RemovalReason | ArrivalReason): string {
  switch (reason.kind) {
    case "marked":
      return `marked ${Label.needsUpdate}=${reason.value}`;
    case "expired":
      return `expired: ${formatDuration(reason.ageMs)} old, expireAfter ${formatDuration(reason.limitMs)}`;
    case "unhealthy":
      return `unhealthy: not Ready for ${formatDuration(reason.downForMs)}, repairAfter ${formatDuration(reason.limitMs)}${reason.wasReset ? ", and a reset has not cured it" : ""}`;
    case "never joined":
      return `never joined: no ${reason.hasNode ? "Ready " : ""}Node after ${formatDuration(reason.waitedMs)}`;
    case "given up":
      return reason.wasKept ? "it is a failed canary that was kept" : "it did not join";
    case "interrupted":
      return "drained and shut down by a run that did not finish";
    case "balance":
      return `evening out the locations: ${reason.from} → ${reason.to}`;
    case "above maxSize":
      return `above maxSize ${reason.maxSize}`;
    case "trial over":
      return "it only tried the template";
    case "spare over":
      return "it was only a spare";
    case "superseded":
      return "another server has taken its place";
    case "not needed":
      return "it is not needed";
    case "below minSize":
      return "below minSize";
    case "trial":
      return "it tries the template";
    case "spare":
      return "it is a spare while servers are rebuilt";
    case "successor":
      return `it succeeds ${reason.name ?? `server ${reason.serverId}`}`;
    case "adopted":
      return `it matches ${reason.selector}`;
    default:
      return describeDrift(reason);
  }
}

function describeDrift({ kind, actual, wanted, unmet, difference }: Drift): string {
  const show = (value = ""): string => (kind === "user data" ? value.slice(0, 8) : value) || "none";
  const because = unmet ? ` (${formatRequirement(unmet)})` : "";
  const values = `${kind} ${show(actual)} → ${show(wanted)}${because}`;
  const known = difference ? describeDifference(difference) : [];
  // The hashes stand for what is not known.
  return (known.length === 0 || difference?.isPartial ? [...known, values] : known).join(", ");
}

function describeDifference({ bootstrap, kubernetesVersion, args }: UserDataDifference): string[] {
  return [
    ...(bootstrap ? [`cluster.bootstrap ${bootstrap.join(" → ")}`] : []),
    ...(kubernetesVersion ? [`Kubernetes ${kubernetesVersion.join(" → ")}`] : []),
    ...args.map((arg) => `${arg} changed`),
  ];
}
