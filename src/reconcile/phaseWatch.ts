import type { Server } from "../model/hetzner";
import { phaseChanges, type PhaseChange, type Standing } from "../plan/phaseChanges";
import type { Phase } from "../plan/phases";

/**
 * The one place where a run notices that a server's phase has changed. A step may end between two
 * looks, so steps report their own phases. What the first look finds is no change.
 */
export class PhaseWatch {
  private readonly known = new Map<number, Standing>();
  private readonly listeners: ((change: PhaseChange) => void)[] = [];
  private hasLooked = false;

  /** `listener` is called as the change is noticed, and must neither throw nor take long. */
  onChange(listener: (change: PhaseChange) => void): void {
    this.listeners.push(listener);
  }

  /** Takes all of the group's members, as they have just been assessed. */
  observe(members: readonly Standing[]): void {
    if (!this.hasLooked) for (const member of members) this.known.set(member.server.id, member);
    this.hasLooked = true;
    for (const change of phaseChanges(this.known, members)) this.note(change);
  }

  /** A list can be quicker than the reply to a create. */
  launched(server: Server): void {
    if (!this.known.has(server.id)) this.note({ server, to: "provisioning" });
  }

  /** A step has moved a member on. */
  enter({ server, node, phase }: Standing, to: Phase | "deleted"): void {
    const from = this.known.get(server.id)?.phase ?? phase;
    if (from !== to) this.note({ server, node, from, to });
  }

  private note(change: PhaseChange): void {
    const { server, node, to } = change;
    if (to === "deleted" || to === "gone") this.known.delete(server.id);
    else this.known.set(server.id, { server, node, phase: to === "rebuilt" ? "provisioning" : to });
    for (const listener of this.listeners) listener(change);
  }
}
