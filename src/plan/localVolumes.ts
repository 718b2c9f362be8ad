// Which servers have data on their own disk: a bound PersistentVolume that no other node can mount.

import type { NodeSelectorTerm, PersistentVolume, PersistentVolumeClaim } from "../model/volumes";
import { hasLocalVolumes, type Member } from "./members";
import { isPastRecall, isStopped } from "./phases";

const HOSTNAME = "kubernetes.io/hostname";

/** One node, by its hostname label or by its name. The two may differ. */
type Host = `${"hostname" | "name"}=${string}`;

/** The claims of the local volumes on each host, as `namespace/name`. */
export type LocalVolumes = ReadonlyMap<Host, readonly string[]>;

/** A server with local volumes. */
export interface LocalData {
  readonly server: string;
  readonly claims: readonly string[];
}

export interface Machine extends Pick<Member, "node"> {
  readonly server: Pick<Member["server"], "name">;
}

/** A volume whose claim is not among `claims` counts, since nothing shows it to be ephemeral. */
export function findLocalVolumes(
  volumes: readonly PersistentVolume[],
  claims: readonly PersistentVolumeClaim[],
): LocalVolumes {
  const ephemeral = new Set(claims.filter(isEphemeral).map(({ metadata }) => claimName(metadata)));
  const found = new Map<Host, string[]>();
  for (const volume of volumes) {
    const host = onlyHostOf(volume);
    const claim = volume.spec?.claimRef && claimName(volume.spec.claimRef);
    if (!host || !claim || volume.status?.phase !== "Bound" || ephemeral.has(claim)) continue;
    found.set(host, [...(found.get(host) ?? []), claim]);
  }
  return found;
}

/** The data outlasts a Node that has been deleted, which most likely had its server's name. */
export function claimsOn({ server, node }: Machine, volumes: LocalVolumes): string[] {
  const name = node?.metadata.name ?? server.name.toLowerCase();
  const hostname = node?.metadata.labels?.[HOSTNAME] ?? name;
  const hosts: Host[] = [`hostname=${hostname}`, `name=${name}`];
  return hosts.flatMap((host) => volumes.get(host) ?? []).sort();
}

export function localDataOn(machines: readonly Machine[], volumes: LocalVolumes): LocalData[] {
  return machines
    .map((machine) => ({ server: machine.server.name, claims: claimsOn(machine, volumes) }))
    .filter(({ claims }) => claims.length > 0);
}

/** Tells each member of the volumes that hold it. One that is being deleted or wiped is past holding. */
export function withLocalVolumes(members: Member[], volumes: LocalVolumes | undefined): Member[] {
  if (!volumes?.size) return members;
  return members.map((member) => {
    const localVolumes =
      isPastRecall(member) && !isStopped(member) ? [] : claimsOn(member, volumes);
    return localVolumes.length > 0 ? { ...member, localVolumes } : member;
  });
}

/** A run starts such a server again, since its pods can run nowhere else. */
export const needsRestart = (member: Member): boolean =>
  hasLocalVolumes(member) && isStopped(member);

/** A member as a run will plan with it, for a preview. */
export function asIfRestarted(member: Member): Member {
  return needsRestart(member) ? { ...member, phase: "waitingToDrain", ready: true } : member;
}

const claimName = ({ namespace, name }: { namespace: string; name: string }): string =>
  `${namespace}/${name}`;

/** A generic ephemeral volume's claim is named after its pod, and deleted with it. */
function isEphemeral({ metadata }: PersistentVolumeClaim): boolean {
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  return owner?.kind === "Pod" && metadata.name.startsWith(`${owner.name}-`);
}

/** Terms are alternatives, so all must name the same host. */
function onlyHostOf({ spec }: PersistentVolume): Host | undefined {
  const [first, ...others] = spec?.nodeAffinity?.required?.nodeSelectorTerms.map(hostIn) ?? [];
  return others.every((other) => other === first) ? first : undefined;
}

function hostIn({ matchExpressions, matchFields }: NodeSelectorTerm): Host | undefined {
  const onlyValue = (requirements: typeof matchFields, wanted: string): string | undefined =>
    requirements?.find(
      ({ key, operator, values }) => key === wanted && operator === "In" && values?.length === 1,
    )?.values?.[0];
  const hostname = onlyValue(matchExpressions, HOSTNAME);
  if (hostname !== undefined) return `hostname=${hostname}`;
  const name = onlyValue(matchFields, "metadata.name");
  return name === undefined ? undefined : `name=${name}`;
}
