// Plays a run forward on paper, with the run's own planner, to see what it would come to.

import type { PendingReplacement } from "../model/groupRecord";
import { Label } from "../model/keys";
import type { GroupSettings } from "../model/types";
import { hasAvailableSuccessor } from "./canary";
import { rolesIn } from "./edits";
import type { Launch } from "./launch";
import type { Member } from "./members";
import type { Blockage } from "./obstacles";
import { isRetiring } from "./phases";
import { resettingMembers } from "./repairSteps";
import { planRollout, settledReplacements, type RolloutPlan } from "./rollout";
import type { RunState } from "./runState";
import { findBlockage, standing } from "./status";
import { nextSteps, type Step } from "./steps";

/** Where a run would stop, and how far it would have come. */
export interface Deadlock {
  readonly blockage: Blockage;
  /** Spares are left out. */
  readonly created: number;
  /** The servers that are deleted or rebuilt. */
  readonly deleted: ReadonlySet<number>;
}

/** A replacement takes three rounds, and dead nodes go first. This is room for some thirty. */
const MAX_ROUNDS = 100;

const PASSED = { canaryJoined: true, canaryPassed: true } as const;

/** A group, and the run on it, between two rounds of steps. */
interface World {
  readonly members: readonly Member[];
  readonly pendingReplacements: readonly PendingReplacement[];
  readonly run: RunState;
  readonly created: number;
  readonly spares: number;
  readonly deleted: readonly Member[];
}

type Sizing = Pick<
  GroupSettings,
  "minSize" | "maxSize" | "rollingUpdate" | "skipAwait" | "locations"
>;

export interface Start extends Pick<World, "members" | "pendingReplacements" | "run"> {
  readonly settings: Sizing;
  /** No server that is there already counts as a canary. */
  readonly needsOwnCanary?: boolean;
}

/** The steps that start together, and the world once they have succeeded. */
export interface Round extends World {
  readonly plan: RolloutPlan;
  readonly steps: readonly Step[];
}

/** Every step is taken to succeed at once. A round with no step is the last. */
export function* play({ settings, needsOwnCanary, ...start }: Start): Generator<Round> {
  let world: World = { ...start, created: 0, spares: 0, deleted: [] };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const plan = planRollout(settings, world.members, world.pendingReplacements, world.run);
    const tidied = tidy(world, plan, needsOwnCanary);
    if (tidied) {
      world = tidied;
      continue;
    }

    const steps = nextSteps(plan, world.run);
    world = steps.reduce((before, step) => afterStep(before, step, plan), world);
    yield { ...world, plan, steps };
    if (steps.length === 0) return;
  }
}

/** A deadlock on paper is one that no luck would avoid. */
export function findDeadlock(
  settings: Sizing,
  members: readonly Member[],
  pendingReplacements: readonly PendingReplacement[],
  run: RunState,
): Deadlock | undefined {
  for (const round of play({ settings, members, pendingReplacements, run })) {
    const { plan, steps, created, deleted } = round;
    // A budget that can spare one Ready node can spare the next, once the successor is there.
    if (deleted.some(({ ready }) => ready)) return undefined;
    if (steps.length === 0 && standing(plan, round.run, settings.skipAwait) === "blocked") {
      const ids = new Set(deleted.map(({ server }) => server.id));
      return { blockage: findBlockage(plan, round.run), created, deleted: ids };
    }
  }
  return undefined;
}

/** What a run does between steps, if there is anything to do. */
function tidy(world: World, plan: RolloutPlan, needsOwnCanary = false): World | undefined {
  if (!world.run.canaryPassed && !needsOwnCanary && hasAvailableSuccessor(plan)) {
    return { ...world, run: { ...world.run, ...PASSED } };
  }

  const resetting = resettingMembers(plan);
  if (resetting.length > 0) {
    const members = world.members.map((each) => (resetting.includes(each) ? cured(each) : each));
    return { ...world, members };
  }

  const roleOf = rolesIn(plan, false);
  const isCalledOff = (member: Member): boolean => isRetiring(member) && !roleOf(member).going;
  if (world.members.some(isCalledOff)) {
    const backInService = (member: Member): Member =>
      isCalledOff(member)
        ? { ...member, phase: member.ready ? "available" : "unavailable" }
        : member;
    return { ...world, members: world.members.map(backInService) };
  }

  const settled = settledReplacements(plan, world.pendingReplacements);
  if (settled.length === 0) return undefined;
  const pendingReplacements = world.pendingReplacements.filter((each) => !settled.includes(each));
  return { ...world, pendingReplacements };
}

function cured(member: Member): Member {
  const reasons = member.reasons.filter(({ kind }) => kind !== "unhealthy");
  return { ...member, phase: "available", ready: true, reasons, reset: undefined };
}

function afterStep(world: World, step: Step, plan: RolloutPlan): World {
  const { members, run } = world;
  if (step.kind === "launch") {
    const begun = step.purpose === "surge" ? step.predecessor?.serverId : undefined;
    return {
      ...world,
      members: [...members, joinedServer(step, world)],
      run: { ...withBegun(run, begun), ...PASSED },
      ...(step.isSpare ? { spares: world.spares + 1 } : { created: world.created + 1 }),
    };
  }

  const { member, pendingReplacement } = step;
  const isReplaced = plan.replace.some(({ outdated }) => outdated === member);
  const others = members.filter((each) => each !== member);
  const next = { ...world, run: withBegun(run, isReplaced ? member.server.id : undefined) };
  if (step.kind === "drain")
    return { ...next, members: [...others, { ...member, phase: "drained" }] };
  if (step.kind === "rebuild") {
    return {
      ...next,
      members: [...others, reinstalled(member)],
      run: { ...next.run, ...PASSED },
      deleted: [...world.deleted, member],
    };
  }
  return {
    ...next,
    members: others,
    pendingReplacements: world.pendingReplacements.concat(pendingReplacement ?? []),
    deleted: [...world.deleted, member],
  };
}

function reinstalled({ server, node }: Member): Member {
  return {
    server,
    node: node ?? { metadata: { name: server.name } },
    phase: "available",
    ready: true,
    scalingDown: false,
    reasons: [],
    mayBeRebuilt: true,
    pods: 0,
  };
}

function withBegun(run: RunState, id: number | undefined): RunState {
  return id === undefined ? run : { ...run, begun: new Set([...run.begun, id]) };
}

/** A successor's id must be above its predecessor's, and no real one comes near this. */
const FIRST_ID = 2 ** 52;

function joinedServer({ predecessor, location, isSpare }: Launch, world: World): Member {
  const index = world.created + world.spares;
  const name = `new-${index}`;
  const labels = { ...(predecessor && { [Label.replaces]: `${predecessor.serverId}` }) };
  return {
    server: {
      id: FIRST_ID + index,
      name,
      status: "running",
      created: "",
      labels,
      public_net: {},
      ...(location && { location: { name: location } }),
    },
    node: { metadata: { name } },
    phase: "available",
    ready: true,
    scalingDown: false,
    reasons: [],
    ...(isSpare && { isSpare }),
    pods: 0,
  };
}
