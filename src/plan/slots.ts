import { Label } from "../model/keys";
import type { Debt } from "../model/groupRecord";
import { predecessorId, type Member } from "./members";

/** One unit of a group's size: a server and its successor count once. */
export interface Slot {
  /** The member that stays. */
  readonly fresh?: Member;
  /** The member that holds the slot until a fresh one serves. */
  readonly old?: Member;
  /** Members that nothing needs, such as a successor that never joined. */
  readonly junk: readonly Member[];
  /** The slot's server is gone already, and its successor does not serve yet. */
  readonly debt?: Debt;
  /** A server for it has been requested, and is not listed yet. */
  readonly launching: boolean;
}

export const isTrial = ({ server }: Member): boolean => server.labels[Label.origin] === "trial";

export function membersOf({ fresh, old, junk }: Slot): Member[] {
  return [fresh, old, ...junk].filter((member) => member !== undefined);
}

/** Sorts by one score after another, lowest first. `false` comes before `true`. */
export function sortBy<T>(items: readonly T[], scores: (item: T) => (number | boolean)[]): T[] {
  const scored = items.map((item) => ({ item, scores: scores(item).map(Number) }));
  scored.sort((a, b) => {
    const at = a.scores.findIndex((score, index) => score !== b.scores[index]);
    return (a.scores[at] ?? 0) - (b.scores[at] ?? 0);
  });
  return scored.map(({ item }) => item);
}

/**
 * Groups members by their `replaces` labels. `launching` has an entry for each server that is being
 * requested: the id of its predecessor, if it has one.
 */
export function findSlots(
  members: readonly Member[],
  owed: readonly Debt[],
  launching: readonly (number | undefined)[],
): Slot[] {
  const byId = new Map(members.map((member) => [member.server.id, member]));
  const lineageOf = (id: number): number => {
    const server = byId.get(id)?.server;
    const before = server && predecessorId(server);
    // Ids grow, so a label that points forward was not written by a roll.
    return before !== undefined && before < id ? lineageOf(before) : id;
  };

  const lineages = new Map<number, { members: Member[]; debt?: Debt; launching: boolean }>();
  const entry = (id: number): { members: Member[]; debt?: Debt; launching: boolean } => {
    const key = lineageOf(id);
    return lineages.get(key) ?? lineages.set(key, { members: [], launching: false }).get(key)!;
  };
  for (const member of members) entry(member.server.id).members.push(member);
  for (const debt of owed) if (!byId.has(debt.serverId)) entry(debt.serverId).debt = debt;
  // An addition has no lineage, so it gets a key that no server has.
  launching.forEach((id, index) => (entry(id ?? -1 - index).launching = true));

  return [...lineages.values()].map((lineage) => ({
    ...castRoles(lineage.members, lineage.debt !== undefined),
    debt: lineage.debt,
    launching: lineage.launching,
  }));
}

function castRoles(members: Member[], owed: boolean): Pick<Slot, "fresh" | "old" | "junk"> {
  const best = (
    candidates: Member[],
    isLeaving: (member: Member) => boolean,
  ): Member | undefined =>
    candidates.length < 2
      ? candidates[0]
      : sortBy(candidates, (member) => [!member.ready, isLeaving(member), member.server.id])[0];

  const usable = members.filter((member) => !member.failed);
  // When a revert makes both current, the one that an earlier run had only cordoned stays.
  const fresh = best(
    usable.filter(({ reasons }) => reasons.length === 0),
    ({ stage }) => stage !== "active" && stage !== "cordoned",
  );
  // A successor that is not Ready holds nothing: its predecessor, or the debt, still does.
  const holdsSlot = (member: Member): boolean =>
    member.ready || !(owed || members.some(({ server }) => server.id < member.server.id));
  const old = best(
    usable.filter((member) => member !== fresh && holdsSlot(member)),
    ({ stage }) => stage !== "active",
  );
  return { fresh, old, junk: members.filter((member) => member !== fresh && member !== old) };
}
