// Which new groups look like old ones under another name or parent, with no alias to say so.

import type { GroupRecord } from "../model/groupRecord";
import { sameJson } from "../model/json";
import type { GroupSettings } from "../model/types";
import type { MaybeUnknown } from "../model/unknown";
import { sortBy } from "../plan/sortBy";
import type { Rename } from "../reconcile/events";

/** A group of the program, as a preview has it. */
export interface Declared {
  readonly urn: string;
  /** Missing if Pulumi has found it in the state neither by its URN nor by an alias. */
  readonly id?: string;
  readonly settings: Partial<MaybeUnknown<GroupSettings>>;
}

/** A group that has nodes in the cluster, whichever stack it is from. */
export interface Running extends Pick<GroupRecord, "id" | "owner" | "settings"> {
  readonly nodes: number;
}

const TRAITS = [
  "name",
  "serverType",
  "location",
  "locations",
  "taints",
  "minSize",
  "maxSize",
] as const;

/** One that adopts may take the old group's servers over, which is a way to rename too. */
export const isCandidate = ({ id, settings }: Declared): boolean =>
  id === undefined && settings.adopt === undefined;

/** Pairs each group that the stack has lost with the candidate that is most like it. */
export function findRenames<T extends Declared>(
  candidates: readonly T[],
  declared: readonly Declared[],
  running: readonly Running[],
): Map<T, Rename> {
  const dropped = running.filter(
    ({ id, owner }) => !declared.some((group) => group.id === id || group.urn === owner),
  );
  const pairs = dropped.flatMap((old) =>
    candidates.flatMap((group) => {
      const rename = renameOf(old, group);
      return rename ? [{ old, group, rename }] : [];
    }),
  );
  const likeliestFirst = sortBy(pairs, ({ old, group }) =>
    TRAITS.map((trait) => !sameJson(old.settings[trait], group.settings[trait])),
  );

  const renames = new Map<T, Rename>();
  const paired = new Set<Running>();
  for (const { old, group, rename } of likeliestFirst) {
    if (paired.has(old) || renames.has(group)) continue;
    paired.add(old);
    renames.set(group, rename);
  }
  return renames;
}

function renameOf({ id, owner, nodes }: Running, { urn }: Declared): Rename | undefined {
  const [was, is] = [owner, urn].map(parseUrn);
  if (!was || was.stack !== is?.stack) return undefined;
  const { name, type } = was;
  return { groupId: id, nodes, formerName: name, ...(type !== is.type && { formerType: type }) };
}

/** `urn:pulumi:<stack>::<project>::<the parents' types and its own>::<name>`. */
function parseUrn(urn: unknown): Record<"stack" | "type" | "name", string> | undefined {
  const [stack, project, type, ...name] = typeof urn === "string" ? urn.split("::") : [];
  return type ? { stack: `${stack}::${project}`, type, name: name.join("::") } : undefined;
}
