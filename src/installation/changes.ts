// From what is installed in a cluster, and what one group wants there, to the writes between them.

import { sameJson } from "../model/json";
import { Label } from "../model/keys";
import { INSTANCE_LABEL, KINDS, type InstalledObject } from "./objects";

export interface ObjectChange {
  readonly action: "create" | "update" | "delete";
  readonly object: InstalledObject;
}

export const installationOf = ({ metadata }: InstalledObject): string =>
  metadata.labels?.[INSTANCE_LABEL] ?? "";

/** Undefined for what an installation's groups share. */
export const groupOf = ({ metadata }: InstalledObject): string | undefined =>
  metadata.labels?.[Label.group];

export const isEnrollment = ({ metadata }: InstalledObject): boolean =>
  metadata.labels?.[Label.controller] !== undefined;

const keyOf = ({ kind, metadata }: InstalledObject): string =>
  `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;

/** The pod's spec is not compared, since the API server and admission webhooks add to it. */
function isAsWanted(live: InstalledObject, wanted: InstalledObject): boolean {
  const compared = (object: InstalledObject): unknown[] => [
    installationOf(object),
    object.rules,
    object.subjects,
    isEnrollment(object) && [object.metadata.labels?.[Label.controller], object.data],
  ];
  return sameJson(compared(live), compared(wanted));
}

/** A group moves to an installation only once all of it exists, and leaves it first of all. */
function inOrder(objects: readonly InstalledObject[]): InstalledObject[] {
  const kinds = Object.keys(KINDS);
  const rank = (object: InstalledObject): number =>
    isEnrollment(object) ? kinds.length : kinds.indexOf(object.kind);
  return objects.toSorted((a, b) => rank(a) - rank(b));
}

/**
 * The writes, in order. `wanted` is empty for a group that leaves. Whatever serves no group
 * afterwards goes too, so a run that is killed at any write leaves nothing that the next overlooks.
 */
export function planChanges(
  groupId: string,
  wanted: readonly InstalledObject[],
  live: readonly InstalledObject[],
): ObjectChange[] {
  const stale = withLostAccount(wanted, live);
  const kept = new Map(
    live.filter((each) => !stale.includes(each)).map((each) => [keyOf(each), each]),
  );
  const writes = inOrder(wanted).flatMap((object): ObjectChange[] => {
    const found = kept.get(keyOf(object));
    if (found && isAsWanted(found, object)) return [];
    return [{ action: found ? "update" : "create", object }];
  });

  const others = live.filter((object) => groupOf(object) !== groupId);
  const inUse = new Set([...others, ...wanted].filter(isEnrollment).map(installationOf));
  const wantedKeys = new Set(wanted.map(keyOf));
  const unused = live.filter(
    (object) =>
      !wantedKeys.has(keyOf(object)) &&
      (groupOf(object) === groupId || !inUse.has(installationOf(object))),
  );

  const deletion = (object: InstalledObject): ObjectChange => ({ action: "delete", object });
  return [...stale.map(deletion), ...writes, ...inOrder(unused).reverse().map(deletion)];
}

/** A pod's token dies with its ServiceAccount, and a new one of that name does not revive it. */
function withLostAccount(
  wanted: readonly InstalledObject[],
  live: readonly InstalledObject[],
): InstalledObject[] {
  const liveKeys = new Set(live.map(keyOf));
  const lost = wanted.find((each) => each.kind === "ServiceAccount" && !liveKeys.has(keyOf(each)));
  return lost ? live.filter((each) => keyOf(each) === keyOf({ ...lost, kind: "Deployment" })) : [];
}
