import { clusterUid } from "../clients/kubernetes/cluster";
import { reasonsFor } from "../plan/describe";
import type { Server } from "../model/hetzner";
import { adopt } from "./adopt";
import { Ledger } from "./groupRecordStore";
import { Loop, type RunOptions } from "./reconciler";
import type { RolloutReport } from "./report";
import type { SavedGroup, Session } from "./session";
import { Shift } from "./context";

export interface Outcome {
  readonly servers: readonly Server[];
  readonly left: RolloutReport["left"];
  /** The cluster that the members are in. */
  readonly clusterUid?: string;
}

/** Brings a group to its template and size. */
export function converge(
  session: Session,
  group: SavedGroup,
  options: RunOptions,
): Promise<Outcome> {
  const { journal, onlyProve } = options;
  return Shift.run(session, group, async (shift) => {
    const { inventory } = shift;
    const liveUid = await clusterUid(shift.kubernetes);
    const ledger = await Ledger.open(shift);
    for (const name of await adopt(shift)) {
      journal.adopted.push({ name, reasons: [`it matches ${group.settings.adopt}`] });
    }
    const foreign = inventory.isForeign(group.clusterUid, liveUid);

    const roll = await new Loop(shift, ledger, options, foreign).run();
    if (!onlyProve) await ledger.close();
    if (onlyProve === "trial" && !journal.proven) {
      session.report.warn(
        "the new template was not tried, because the group is full and has no surge to spare",
      );
    }
    return {
      servers: inventory.servers(),
      left: roll.held.map(({ member, hold }) => ({
        name: member.server.name,
        reasons: reasonsFor(member, roll),
        heldBy: hold,
      })),
      clusterUid: foreign && !journal.proven ? group.clusterUid : liveUid,
    };
  });
}
