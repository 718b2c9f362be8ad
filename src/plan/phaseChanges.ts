// Which servers have moved on since a run last looked.

import type { Member } from "./members";
import type { Phase } from "./phases";
import { provisionedAt } from "./time";

/** A server, its Node if it has one, and its phase. */
export type Standing = Pick<Member, "server" | "node" | "phase">;

export interface PhaseChange extends Pick<Member, "server" | "node"> {
  /** Missing for a server that has come since the run's first look. */
  readonly from?: Phase;
  /**
   * `deleted` by this run, or `gone` from the group's list. A list can be quicker than the reply
   * to a delete, so `deleted` may follow `gone`. Once `rebuilt`, a server is `provisioning` again.
   */
  readonly to: Phase | "rebuilt" | "deleted" | "gone";
}

/** `before` is by server id. This runs at each look, so it builds nothing for the unchanged. */
export function phaseChanges(
  before: ReadonlyMap<number, Standing>,
  members: readonly Standing[],
): PhaseChange[] {
  const changes: PhaseChange[] = [];
  let stillThere = 0;
  for (const { server, node, phase } of members) {
    const last = before.get(server.id);
    if (last) stillThere++;
    if (last?.phase === phase) continue;
    const isRebuilt = last && provisionedAt(last.server) !== provisionedAt(server);
    if (isRebuilt) changes.push({ server, node, from: last.phase, to: "rebuilt" });
    const from = isRebuilt ? "provisioning" : last?.phase;
    if (from !== phase) changes.push({ server, node, from, to: phase });
  }
  if (stillThere === before.size) return changes;

  const present = new Set(members.map(({ server }) => server.id));
  for (const { server, node, phase } of before.values()) {
    if (!present.has(server.id)) changes.push({ server, node, from: phase, to: "gone" });
  }
  return changes;
}
