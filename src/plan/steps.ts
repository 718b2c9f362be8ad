import type { Debt } from "../model/groupRecord";
import type { Member } from "./members";
import { retiringMarks } from "./nodes";
import { isDoomed, slotsOf, spareMembers, type Roll } from "./rollout";
import { isTrial, membersOf, type Slot } from "./slots";

export interface Launch {
  readonly kind: "launch";
  /** A `refill` stands in for a server that is gone, a `surge` for one that is still there. */
  readonly purpose: "addition" | "refill" | "surge" | "trial";
  readonly predecessor?: Debt;
  /** It goes alone, to try the template. */
  readonly canary: boolean;
}

export type Step =
  | Launch
  | { readonly kind: "drain"; readonly member: Member }
  /** With a debt, the server goes before its successor is Ready. */
  | { readonly kind: "remove"; readonly member: Member; readonly debt?: Debt };

/** What, besides the roll itself, decides how boldly it goes on. */
export interface Pace {
  /** A server made from this template has joined, so the window is open. */
  readonly proven: boolean;
  /** Try the template and stop. With `trial`, on a throwaway server if there is no other. */
  readonly onlyProve?: "roll" | "trial";
  /** The cluster is not the saved one, so a server with no Node here may be alive elsewhere. */
  readonly foreignCluster: boolean;
  /** Something has failed: finish what is drained, clear up, and start nothing. */
  readonly windingDown: boolean;
  /** Below `maxSurge` once the project's quota has been hit. */
  readonly surgeLimit: number;
  /** The servers that this run created and is waiting for. */
  readonly awaited: { has(id: number): boolean; readonly size: number };
  readonly trialLaunching: boolean;
}

/** Whether a successor shows that the template works, even one from a run that was killed. */
export function showsProof(roll: Roll): boolean {
  return slotsOf(roll).some((slot) => isSuccession(slot) && slot.fresh?.serving);
}

function isSuccession({ fresh, old, debt }: Slot): boolean {
  if (!fresh) return false;
  return debt !== undefined || (old !== undefined && old.server.id < fresh.server.id);
}

export function debtFor({ server, node }: Member): Debt {
  const hasVolume = server.volumes?.length || (node && retiringMarks(node).includes("volume"));
  return { serverId: server.id, ...(hasVolume && { location: server.location?.name }) };
}

/**
 * The steps that can start now. They keep Ready nodes at or above target − maxUnavailable, and
 * servers at or below target + maxSurge, even if all of them happen at once.
 */
export function nextSteps(roll: Roll, pace: Pace): Step[] {
  const window = new Window(roll, pace);
  const oldMayGo = pace.proven || !pace.foreignCluster;

  for (const member of spareMembers(roll, ({ server }) => pace.awaited.has(server.id))) {
    const underWay = member.failed || member.stage !== "active";
    if ((oldMayGo && !pace.windingDown) || underWay) window.retire(member);
  }
  if (pace.onlyProve && pace.proven) return window.steps;

  for (const slot of roll.replace) {
    const { old, fresh, debt } = slot;
    if (!old) continue;
    const replaced = fresh?.serving && !debt && (!pace.windingDown || old.stage !== "active");
    // Cordoned, with no successor and no room for one, it would hold up the roll for ever.
    const isStranded = isVacant(slot) && window.isFull;
    const goingAhead =
      old.stage !== "active" && (roll.maxUnavailable > 0 || !old.ready || isStranded);
    if (isDoomed(old) || (oldMayGo && (replaced || goingAhead))) window.retire(old, slot);
  }
  if (pace.windingDown) return window.steps;

  const wanted = launchesWanted(roll);
  const needsProof = roll.replace.length > 0 || wanted.some(({ purpose }) => purpose === "refill");
  if (!pace.proven && (needsProof || pace.onlyProve)) startCanary(window, roll, pace, wanted);
  else openWindow(window, roll, wanted);
  return window.steps;
}

const isVacant = ({ fresh, launching, junk }: Slot): boolean =>
  !fresh && !launching && junk.length === 0;

type Wanted = Pick<Launch, "purpose" | "predecessor">;

/** Capacity that is missing comes before capacity to spare. */
function launchesWanted(roll: Roll): Wanted[] {
  return [
    ...roll.keep
      .filter((slot) => slot.debt && isVacant(slot))
      .map(({ debt }): Wanted => ({ purpose: "refill", predecessor: debt })),
    ...Array.from({ length: roll.missing }, (): Wanted => ({ purpose: "addition" })),
    ...roll.replace.flatMap((slot): Wanted[] =>
      slot.old && !slot.debt && isVacant(slot)
        ? [{ purpose: "surge", predecessor: debtFor(slot.old) }]
        : [],
    ),
  ];
}

function startCanary(window: Window, roll: Roll, pace: Pace, wanted: Wanted[]): void {
  const onItsWay = (slot: Slot): boolean =>
    slot.launching || (isSuccession(slot) && slot.fresh?.serving === false);
  if (pace.awaited.size > 0 || pace.trialLaunching || slotsOf(roll).some(onItsWay)) return;

  const [first] = wanted;
  if (first && window.launch(first, true)) return;
  // Room is being made.
  if (window.steps.length > 0 || window.isRetiring) return;
  if (first && !pace.foreignCluster) {
    // With no room for a surge, one old node makes way.
    roll.replace.some((slot) => window.goAhead(slot, false));
  } else if (!first && pace.onlyProve === "trial" && roll.hasRoomForTrial) {
    window.steps.push({ kind: "launch", purpose: "trial", canary: true });
  }
}

function openWindow(window: Window, roll: Roll, wanted: Wanted[]): void {
  const launched = new Set<number | undefined>();
  for (const launch of wanted) {
    if (!window.launch(launch, false)) break;
    launched.add(launch.predecessor?.serverId);
  }
  for (const slot of roll.replace) {
    const hasSuccessor = Boolean(slot.fresh) || slot.launching || launched.has(slot.old?.server.id);
    if (!slot.fresh?.serving) window.goAhead(slot, hasSuccessor);
  }
}

/** Counts what the steps chosen so far leave of the surge and of the Ready nodes. */
class Window {
  readonly steps: Step[] = [];
  readonly isRetiring: boolean;
  private readonly floor: number;
  private room: number;
  private ready: number;
  private serving: number;
  /** Slots that have given up their node before a fresh one serves. */
  private ahead: number;

  constructor(
    private readonly roll: Roll,
    pace: Pace,
  ) {
    const slots = slotsOf(roll);
    const members = slots.flatMap(membersOf);
    const servers = members.length + slots.filter(({ launching }) => launching).length;
    const isAhead = ({ old, fresh, debt }: Slot): boolean =>
      !fresh?.serving && (debt !== undefined || (old !== undefined && old.stage !== "active"));
    this.floor = roll.target - roll.maxUnavailable;
    this.room =
      roll.target + Math.min(roll.maxSurge, pace.surgeLimit) - servers - roll.trials.length;
    this.ready = members.filter(({ ready }) => ready).length;
    this.serving = members.filter(({ serving }) => serving).length;
    this.ahead = slots.filter(isAhead).length;
    this.isRetiring = [...members, ...roll.trials].some(
      ({ stage }) => stage === "draining" || stage === "removing",
    );
  }

  get isFull(): boolean {
    return this.room <= 0;
  }

  launch(wanted: Wanted, canary: boolean): boolean {
    if (this.isFull) return false;
    this.room--;
    this.steps.push({ kind: "launch", ...wanted, canary });
    return true;
  }

  /** Takes a member's next step out, if the Ready nodes can spare it. */
  retire(member: Member, slot?: Slot): boolean {
    if (member.stage === "draining" || member.stage === "removing") return false;
    const isEmpty = !member.node || member.stage === "drained" || member.stage === "stopping";
    if (member.ready && !isTrial(member)) {
      const left = member.serving ? this.serving : this.ready;
      if (left - 1 < this.floor) return false;
      if (member.serving) this.serving--;
      if (isEmpty) this.ready--;
    }
    const debt = slot && !slot.fresh?.serving ? debtFor(member) : undefined;
    this.steps.push(isEmpty ? { kind: "remove", member, debt } : { kind: "drain", member });
    return true;
  }

  /** Starts to retire a slot's old member before its successor serves. */
  goAhead(slot: Slot, hasSuccessor: boolean): boolean {
    const { old } = slot;
    if (old?.stage !== "active" || slot.debt || slot.junk.length > 0) return false;
    // A broken node that waits for room could wait for ever: it is what holds the others up.
    const allowance = Math.max(this.roll.maxUnavailable, old.ready || hasSuccessor ? 0 : 1);
    const nothingToLose = !old.node && !old.inFlux && !hasSuccessor;
    if ((this.ahead >= allowance && !nothingToLose) || !this.retire(old, slot)) return false;
    this.ahead++;
    return true;
  }
}
