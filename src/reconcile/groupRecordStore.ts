import { getSummary, putSummary } from "../clients/kubernetes/groupRecords";
import { sameJson } from "../model/json";
import { nextSummary } from "../plan/groupRecord";

import type { Debt, Summary } from "../model/groupRecord";
import type { Shift } from "./context";

/** The group's summary in the cluster. `summary` changes only once the cluster has it. */
export class Ledger {
  private writes: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly shift: Shift,
    public summary: Summary,
  ) {}

  /** It is written before any label is, so that a killed run leaves none that is not on record. */
  static async open(shift: Shift): Promise<Ledger> {
    const stored = await getSummary(shift.kubernetes, shift.group.id);
    const summary = nextSummary(shift.group, stored);
    if (!sameJson(stored, summary)) await putSummary(shift.kubernetes, summary);
    return new Ledger(shift, summary);
  }

  owe(debt: Debt): Promise<void> {
    return this.change(({ owed }) => ({
      owed: [...owed.filter(({ serverId }) => serverId !== debt.serverId), debt],
    }));
  }

  settle(debts: readonly Debt[]): Promise<void> {
    return this.change(({ owed }) => ({ owed: owed.filter((debt) => !debts.includes(debt)) }));
  }

  /** Withdrawn server labels are gone by now, so any that turn up later are someone else's. */
  async close(): Promise<void> {
    const { withdrawn } = this.summary;
    if (withdrawn.serverLabels.length === 0) return;
    await this.change(() => ({ withdrawn: { ...withdrawn, serverLabels: [] } }));
  }

  private change(edit: (summary: Summary) => Partial<Summary>): Promise<void> {
    const write = this.writes.then(async () => {
      const next = { ...this.summary, ...edit(this.summary) };
      await putSummary(this.shift.kubernetes, next);
      this.summary = next;
    });
    this.writes = write.catch(() => undefined);
    return write;
  }
}
