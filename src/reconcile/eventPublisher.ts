import { SECOND } from "../clients/clock";
import type { GroupSettings } from "../model/types";
import type { Departure } from "../plan/departures";
import type { Member } from "../plan/members";
import { isScalingDown, nodeFinder, retiringMarks } from "../plan/nodes";
import { findJoinObstacle, type DrainObstacle } from "../plan/obstacles";
import type { PhaseChange } from "../plan/phaseChanges";
import { IN_SERVICE } from "../plan/phases";
import type { Warning } from "./events";
import { evidenceOf } from "./evidence";
import { RolloutError } from "./failures";
import type { Publish, ServerEvent } from "./groupEvents";
import type { Inventory } from "./inventory";

type Subject = Pick<Member, "server" | "node">;

/** Most waits that end by themselves are over sooner, and are no news. */
const LONG_WAIT = 30 * SECOND;
const DRAIN_REASONS = ["Draining", "Verifying", "Soaking", "Drained"] as const;

/** What has been said of a server's way out of the group. */
interface Exit {
  readonly said: Set<string>;
  /** When each wait began: for a budget by the pod, and otherwise by its kind. */
  readonly waits: Map<string, number>;
  /** Its pods are waited for once its drain has ended. */
  isVerified?: boolean;
  /** It has left service, so a change of phase will tell if it returns. */
  hasBegun?: boolean;
  /** It is to be rebuilt. */
  keepsServer?: boolean;
}

/** Decides which of a run's doings are news. Steps repeat and waits poll, but each is told once. */
export class EventPublisher {
  /** By server id. */
  private readonly exits = new Map<number, Exit>();
  private readonly failures = new Set<unknown>();

  constructor(
    readonly publish: Publish,
    private readonly settings: GroupSettings,
    private readonly inventory: Inventory,
    private readonly isPaused: () => boolean,
  ) {}

  about({ server, node }: Subject, event: ServerEvent): void {
    this.publish({ ...event, node: node?.metadata.name ?? server.name });
  }

  aboutServer(name: string, event: ServerEvent): void {
    const server = this.inventory.servers().find((each) => each.name === name);
    const node = server && nodeFinder(this.inventory.nodes.all())(server);
    this.publish({ ...event, node: node?.metadata.name ?? name });
  }

  /** It is told again only for another successor. */
  retiring(subject: Subject, departure: Departure): void {
    const successor = departure.kind === "replacement" ? departure.successor : undefined;
    this.exitOf(subject).keepsServer = departure.kind === "rebuild";
    if (!successor && this.exitOf(subject).said.has("Retiring")) return;
    this.once(subject, { reason: "Retiring", departure }, successor);
    this.exitOf(subject).said.add("Retiring");
  }

  draining(subject: Subject, isVerified: boolean): void {
    const exit = this.exitOf(subject);
    exit.isVerified = isVerified;
    // A drain that has waited goes on. A node that someone has uncordoned is drained anew.
    if (exit.said.has("Verifying") || exit.said.has("Drained")) {
      for (const reason of DRAIN_REASONS) exit.said.delete(reason);
    }
    this.once(subject, { reason: "Draining" });
  }

  /** To be called at each look at a wait. */
  waiting(subject: Subject, obstacle: DrainObstacle): void {
    const { waits } = this.exitOf(subject);
    const now = this.inventory.now().own;
    const wait = obstacle.kind === "budget" ? obstacle.pod : obstacle.kind;
    const since = waits.get(wait) ?? now;
    waits.set(wait, since);
    if (mayEndByItself(obstacle) && now - since < LONG_WAIT) return;

    const blocker = blockerOf(obstacle);
    this.once(subject, { reason: blocker ? "Blocked" : "Waiting", obstacle }, blocker ?? wait);
  }

  /** Tells the server whose step has failed, or else those that the error names. */
  failed(error: unknown, subject?: Subject): void {
    const event = { reason: "Failed", error } as const;
    const { code, server, node, servers = [] } = evidenceOf(error);
    // A run's last error may be a new one for the same failure, with what it has left behind.
    const failure = error instanceof RolloutError ? error.failure : error;
    // An unexpected error is also how a step ends when its run is over.
    if (code === "unexpected" || (!subject && this.failures.has(failure))) return;
    this.failures.add(failure);
    if (subject) return this.about(subject, event);
    if (node) return this.publish({ ...event, node });
    for (const name of server ? [server] : servers) this.aboutServer(name, event);
  }

  /** Most warnings are about the group's setup, and so are no Event. */
  warned(warning: Warning): void {
    if (warning.kind === "gave up") {
      this.aboutServer(warning.server, { reason: "GaveUp", warning });
    } else if (warning.kind === "drain cut short" || warning.kind === "drain") {
      const event = { reason: "WaitCutShort", warning } as const;
      if ("node" in warning) this.publish({ ...event, node: warning.node });
      else if ("server" in warning) this.aboutServer(warning.server, event);
    }
  }

  /** The phases `draining` and `deleting` begin with checks and waits, so their steps tell of them. */
  phaseChanged(change: PhaseChange): void {
    const { server, from, to } = change;
    const wasRetiring = from !== undefined && !IN_SERVICE.includes(from);
    if (to === "deleted" || to === "gone") {
      this.exits.delete(server.id);
      if (to === "deleted") this.about(change, { reason: "Deleted", server });
      else if (from !== "deleting") this.about(change, { reason: "Gone", server });
    } else if (to === "rebuilt") {
      this.exits.delete(server.id);
      this.about(change, { reason: "Rebuilt", server });
    } else if (!IN_SERVICE.includes(to)) {
      this.movedOnOut(change);
    } else if (wasRetiring) {
      this.calledOff(change);
    } else {
      this.movedInService(change);
    }
  }

  calledOff(subject: Subject): void {
    this.exits.delete(subject.server.id);
    this.about(subject, { reason: "CalledOff", isPaused: this.isPaused() });
  }

  /** Takes the servers of which an earlier run of the same command has said `Retiring`. */
  takeOver(retiring: readonly number[]): void {
    for (const server of retiring.flatMap((id) => this.inventory.get(id) ?? [])) {
      this.exitOf({ server }).said.add("Retiring");
    }
  }

  /**
   * For the end of a run. A server that was to go and never left service stays, with no change of
   * phase to tell of it. That is not so for those in `handedOn`, which the next run goes on with.
   */
  callOffTheRest(handedOn: readonly number[] = []): void {
    const findNode = nodeFinder(this.inventory.nodes.all());
    for (const [id, { said, hasBegun }] of this.exits) {
      const server = this.inventory.get(id);
      if (!server || !said.has("Retiring") || hasBegun || handedOn.includes(id)) continue;
      const node = findNode(server);
      if (!node || retiringMarks(node).length === 0) this.calledOff({ server, node });
    }
  }

  private movedInService(change: PhaseChange): void {
    const { node, from, to } = change;
    const { rollingUpdate, bootstrapKind } = this.settings;
    if (node && isScalingDown(node, this.inventory.now())) return;
    if (to === "available") {
      this.about(change, { reason: "Available" });
    } else if (to === "failed") {
      const obstacle = findJoinObstacle(change, bootstrapKind);
      this.about(change, { reason: "Overdue", timeoutMs: rollingUpdate.joinTimeoutMs, obstacle });
    } else if (from === "available" || to === "unavailable") {
      this.about(change, { reason: "Unavailable" });
    } else if (to === "joining") {
      this.about(change, { reason: "Joining" });
    }
  }

  private movedOnOut(change: PhaseChange): void {
    const exit = this.exitOf(change);
    exit.hasBegun = true;
    const { isVerified, said, keepsServer } = exit;
    const drained = { reason: "Drained", keepsServer } as const;
    const { soakTimeMs } = this.settings.rollingUpdate;
    if (change.to === "verifying") {
      this.once(change, isVerified ? { reason: "Verifying" } : drained);
    } else if (change.to === "soaking" && soakTimeMs && said.has("Verifying")) {
      this.once(change, { reason: "Soaking", soakTimeMs });
    } else if (change.to === "drained") {
      this.once(change, drained);
    }
  }

  private once(subject: Subject, event: ServerEvent, detail?: string): void {
    const { said } = this.exitOf(subject);
    const key = detail ? `${event.reason} ${detail}` : event.reason;
    if (!said.has(key)) this.about(subject, event);
    said.add(key);
  }

  private exitOf({ server }: Subject): Exit {
    const exit = this.exits.get(server.id) ?? { said: new Set(), waits: new Map() };
    this.exits.set(server.id, exit);
    return exit;
  }
}

/** What refuses to let a node go. */
function blockerOf(obstacle: DrainObstacle): string | undefined {
  switch (obstacle.kind) {
    case "budget":
      return `budget ${obstacle.budget}`;
    case "must finish":
    case "refused":
      return `pod ${obstacle.pod}`;
    case "hooks":
      return obstacle.hooks[0];
    default:
      return undefined;
  }
}

/** A budget that lacks a replica most often waits for the pod that was evicted last. */
function mayEndByItself(obstacle: DrainObstacle): boolean {
  if (obstacle.kind !== "budget") return blockerOf(obstacle) === undefined;
  const { healthy = 0, expected = Infinity } = obstacle.counts ?? {};
  return healthy < expected;
}
