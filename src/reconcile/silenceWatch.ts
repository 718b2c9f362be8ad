import { MINUTE, type Clock } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { PAGE_SIZE } from "../clients/hetzner/api";
import { HOUR } from "../model/duration";
import type { Node } from "../model/kubernetes";
import { wasToldToStop } from "../plan/assess";
import { isUnreachable, nodeFinder } from "../plan/nodes";
import type { Inventory } from "./inventory";

/** People often shut a server down, and delete it a moment later. */
const ASKS_AGAIN = { everyMs: MINUTE, forMs: 4 * MINUTE };
/** Questions about one server in an hour, so that a node that flaps costs next to nothing. */
const MAX_QUESTIONS = { first: 8, repeated: 4 };

interface Contact {
  readonly state: "reporting" | "silent" | "no Node";
  readonly since: number;
  /** From an hour before `since`. */
  readonly askedAt: number[];
}

/**
 * Hetzner announces no deletion, but the server's Node goes silent or is deleted. This asks about
 * such a server at once, where the next list may be minutes away.
 */
export class SilenceWatch {
  /** By server id, for the members that have had a Node. */
  private contacts = new Map<number, Contact>();

  constructor(private readonly clock: Clock) {}

  /** When `check` has its next question, if no Node changes. */
  get dueAt(): number {
    return Math.min(...[...this.contacts.values()].map(nextQuestionAt));
  }

  /** The servers that a run is `rebuilding` lose their Node on purpose. */
  async check(inventory: Inventory, rebuilding: readonly number[] = []): Promise<void> {
    const now = this.clock.now();
    this.follow(inventory, now);
    for (const id of rebuilding) this.contacts.delete(id);
    const due = [...this.contacts].filter(([, contact]) => nextQuestionAt(contact) <= now);
    for (const [, contact] of due) contact.askedAt.push(now);

    const listTakes = Math.ceil(inventory.servers().length / PAGE_SIZE) + 1;
    if (due.length > listTakes) await inventory.list();
    else await forEachLimited(due, listTakes, ([id]) => inventory.reload(id));
  }

  private follow(inventory: Inventory, now: number): void {
    const nodeOf = nodeFinder(inventory.nodes.all());
    const contacts = new Map<number, Contact>();
    for (const server of inventory.servers()) {
      const node = nodeOf(server);
      const known = this.contacts.get(server.id);
      if (node || known) contacts.set(server.id, nextContact(known, node, now));
    }
    this.contacts = contacts;
  }
}

function nextContact(known: Contact | undefined, node: Node | undefined, now: number): Contact {
  const isSilent = isUnreachable(node) && !wasToldToStop(node);
  const state = !node ? "no Node" : isSilent ? "silent" : "reporting";
  // A silence that began before the first look has been asked about by the first list.
  if (!known) return { state, since: now - ASKS_AGAIN.forMs, askedAt: isSilent ? [now] : [] };
  if (known.state === state) return known;
  // A Node that is deleted always earns a question.
  return { state, since: now, askedAt: node ? known.askedAt.filter((at) => now - at < HOUR) : [] };
}

function nextQuestionAt({ state, since, askedAt }: Contact): number {
  if (state === "reporting") return Infinity;
  const last = askedAt.at(-1) ?? -Infinity;
  if (last < since) return askedAt.length < MAX_QUESTIONS.first ? since : Infinity;
  const next = last + ASKS_AGAIN.everyMs;
  const isWorthIt = askedAt.length < MAX_QUESTIONS.repeated && next - since <= ASKS_AGAIN.forMs;
  return isWorthIt ? next : Infinity;
}
