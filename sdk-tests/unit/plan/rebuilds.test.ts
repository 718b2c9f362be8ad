import { expect } from "chai";
import fc from "fast-check";
import type { Displaced, Group, PendingReplacement } from "../../../src/model/groupRecord";
import type { Server } from "../../../src/model/hetzner";
import { Annotation, Label } from "../../../src/model/keys";
import type { Node } from "../../../src/model/kubernetes";
import { assess } from "../../../src/plan/assess";
import { hasAvailableSuccessor } from "../../../src/plan/canary";
import { rolesIn } from "../../../src/plan/edits";
import { findDeadlock, play } from "../../../src/plan/forecast";
import type { Member } from "../../../src/plan/members";
import type { Phase } from "../../../src/plan/phases";
import { isToBeRebuilt, reasonsAgainstRebuild } from "../../../src/plan/rebuilds";
import { repairSteps } from "../../../src/plan/repairSteps";
import {
  membersIn,
  planRollout,
  rolledBackMembers,
  serversToCreate,
  settledReplacements,
} from "../../../src/plan/rollout";
import { initialRunState, type RunState } from "../../../src/plan/runState";
import { wantingSpares } from "../../../src/plan/spareOrders";
import { standing } from "../../../src/plan/status";
import { nextSteps, type Step } from "../../../src/plan/steps";
import { beginsAnother } from "../../../src/plan/turns";
import { calledOff, newestNode, rolledBack } from "../../../src/plan/verification";

const MINUTE = 60_000;
const NOW = Date.parse("2026-01-01T12:00:00Z");
const ago = (minutes: number) => NOW - minutes * MINUTE;
const stamp = (minutes: number) => new Date(ago(minutes)).toISOString();

/** Times are in minutes. By default a server is a day old, outdated by its user data, and Ready. */
interface Sketch {
  current?: boolean;
  age?: number;
  rebuilt?: number;
  /** When its open rebuild was recorded. */
  pending?: number;
  replaces?: number;
  node?: "Ready" | "dead" | "none" | "stale" | "cordoned" | "stopping";
  /** What this run is doing with it. */
  phase?: Phase;
  pods?: number;
  location?: string;
  localVolume?: boolean;
  server?: Partial<Server>;
}

interface Scene {
  /** Ids count from 1. */
  servers: Sketch[];
  /** By default as many as there are servers that succeed no other. */
  size?: number;
  rollingUpdate?: object;
  settings?: object;
  /** By default the canary has passed. */
  run?: Partial<RunState>;
}

const NO_SURGE = { maxSurge: { count: 0 }, maxUnavailable: { count: 1 } };
const TWO_SPARES = { maxSurge: { count: 2 } };
const FRESH_RUN = { canaryJoined: false, canaryPassed: false };

const old: Sketch = {};
const done: Sketch = { current: true, rebuilt: 15 };
const booting: Sketch = { current: true, rebuilt: 1, pending: 2, node: "none" };
const neverJoined: Sketch = { current: true, rebuilt: 30, pending: 31, node: "none" };
const halfWiped: Sketch = { pending: 30, node: "none", server: { status: "off" } };
const drained: Sketch = { node: "cordoned", phase: "drained" };
const spareOf = (replaces: number, rest?: Sketch): Sketch => ({
  current: true,
  age: 60,
  replaces,
  ...rest,
});
const ofType = (name: string, architecture = "x86") =>
  ({ server: { server_type: { name, architecture } } }) as Sketch;

function serverOf(sketch: Sketch, id: number): Server {
  const { current, age = 24 * 60, rebuilt, replaces, location = "nbg1" } = sketch;
  return {
    id,
    name: `s${id}`,
    status: sketch.node === "stopping" ? "off" : "running",
    created: stamp(age),
    labels: {
      [Label.userDataHash]: current ? "current" : "other",
      [Label.image]: "debian-12",
      ...(rebuilt !== undefined && { [Label.provisionedAt]: `${ago(rebuilt) / 1000}` }),
      ...(replaces && { [Label.replaces]: `${replaces}` }),
    },
    location: { name: location },
    public_net: {},
    ...ofType("cpx32").server,
    ...sketch.server,
  } as Server;
}

function nodesOf({ node = "Ready" }: Sketch, id: number): Node[] {
  if (node === "none") return [];
  const retiring = { cordoned: "draining", stopping: "draining,stopping" }[node as string];
  const status = node === "dead" ? "Unknown" : "True";
  return [
    {
      metadata: {
        name: `s${id}`,
        uid: node === "stale" || retiring ? `stale-${id}` : "fresh",
        annotations: retiring ? { [Annotation.retiring]: retiring } : {},
      },
      spec: { unschedulable: Boolean(retiring) },
      status: { conditions: [{ type: "Ready", status, lastTransitionTime: stamp(12) }] },
    },
  ];
}

function planOf(scene: Scene) {
  const each = <T>(make: (sketch: Sketch, id: number) => T[]) =>
    scene.servers.flatMap((sketch, index) => make(sketch, index + 1));
  const { size = scene.servers.filter(({ replaces }) => !replaces).length } = scene;
  const group = {
    settings: {
      minSize: size,
      maxSize: size,
      taints: [],
      ...scene.settings,
      rollingUpdate: {
        strategy: "rebuild",
        maxSurge: { count: 1 },
        maxUnavailable: { count: 0 },
        joinTimeoutMs: 10 * MINUTE,
        minReadyTimeMs: 0,
        ...scene.rollingUpdate,
      },
    },
    template: {
      userDataHash: "current",
      offers: ["nbg1", "fsn1"].map((location) => ({ serverType: "cpx32", location })),
      images: { x86: "debian-12" },
      publicIpv4: false,
      publicIpv6: false,
      placementGroupIds: [],
    },
  } as unknown as Group;
  const pendingReplacements = each(({ pending }, serverId): PendingReplacement[] => {
    const target = {
      userDataHash: "current",
      image: "debian-12",
      staleNodeUid: `stale-${serverId}`,
    };
    return pending ? [{ serverId, rebuild: { ...target, since: ago(pending) } }] : [];
  });
  const run: RunState = {
    ...initialRunState(NOW),
    canaryJoined: true,
    canaryPassed: true,
    phases: new Map(each(({ phase }, id) => (phase ? [[id, phase] as const] : []))),
    ...scene.run,
  };
  const seen = {
    servers: each((sketch, id) => [serverOf(sketch, id)]),
    nodes: each(nodesOf),
    podCounts: new Map(each(({ pods = 1 }, id) => [[`s${id}`, { pods, unreadyPods: 0 }] as const])),
    pendingReplacements,
    now: { own: NOW, hetzner: NOW, cluster: NOW },
  };
  const members = assess(group, seen, run).members.map((member, index) =>
    scene.servers[index].localVolume ? { ...member, localVolumes: ["default/data"] } : member,
  );
  const { settings } = group;
  const plan = planRollout(settings, members, pendingReplacements, run);
  return { settings, members, pendingReplacements, run, plan, steps: nextSteps(plan, run) };
}

const inWords = (step: Step) =>
  step.kind === "launch"
    ? `${step.isSpare ? "spare" : step.purpose} for ${step.predecessor?.serverId}`
    : `${step.kind} ${step.member.server.id}`;
const ids = (members: readonly Member[]) => members.map(({ server }) => server.id);

function expectSteps(cases: Record<string, Scene & { steps: string[] }>) {
  for (const [rule, { steps, ...scene }] of Object.entries(cases)) {
    it(rule, () => expect(planOf(scene).steps.map(inWords)).to.deep.equal(steps));
  }
}

describe("the choice between a rebuild and a replacement", () => {
  const marked = {
    server: { labels: { ...serverOf(done, 1).labels, [Label.needsUpdate]: "yes" } },
  };
  const repairs = { repairAfterMs: 10 * MINUTE };
  const cases: Record<string, [Sketch, against: string[], settings?: object]> = {
    "rebuilds for other user data": [old, []],
    "rebuilds for another image": [
      { current: true, server: { image: { id: 1, name: "x" } } as Server },
      [],
    ],
    "rebuilds for a mark": [marked, []],
    "rebuilds for an expiry": [{ current: true }, [], { expireAfterMs: 60 * MINUTE }],
    "rebuilds for a NoExecute taint": [done, [], { taints: [{ key: "a", effect: "NoExecute" }] }],
    "rebuilds a server that was shut down, even after a revert": [
      { current: true, node: "stopping" },
      [],
    ],
    "rebuilds a disk that may be half wiped, even after a revert": [
      { ...halfWiped, current: true },
      [],
    ],
    "rebuilds again what has not joined after its rebuild": [neverJoined, []],
    "rebuilds again what has died before it was available": [
      { ...neverJoined, node: "dead" },
      [],
      repairs,
    ],
    "replaces for another type": [ofType("cpx22"), ["server type"]],
    "replaces for another location": [{ location: "hel1" }, ["location"]],
    "replaces a server that has no image of its architecture": [
      ofType("cpx32", "arm"),
      ["server type"],
    ],
    "replaces a server that has died in service": [{ node: "dead" }, ["unhealthy"], repairs],
    "replaces a new server that has not joined": [{ node: "none" }, ["never joined"]],
  };
  for (const [rule, [sketch, against, settings]] of Object.entries(cases)) {
    it(rule, () => {
      const [member] = planOf({ servers: [sketch], settings }).members;
      expect(reasonsAgainstRebuild(member).map(({ kind }) => kind)).to.deep.equal(against);
      expect(isToBeRebuilt(member)).to.equal(against.length === 0);
    });
  }

  it("counts an expiry from the last rebuild, and ignores a label that is no time", () => {
    const garbled = { labels: { ...serverOf(done, 2).labels, [Label.provisionedAt]: "1e99" } };
    const settings = { expireAfterMs: 60 * MINUTE };
    const { members } = planOf({ servers: [done, { server: garbled }], settings });
    expect(members.map(isToBeRebuilt)).to.deep.equal([false, true]);
  });
});

describe("a roll that rebuilds with a surge", () => {
  const unavailableToo = { maxUnavailable: { count: 1 } };
  expectSteps({
    "begins with one spare": {
      servers: [old, old],
      rollingUpdate: TWO_SPARES,
      run: FRESH_RUN,
      steps: ["spare for 1"],
    },
    "waits for the spare to join": {
      servers: [old, old, spareOf(1, { age: 1, node: "none" })],
      steps: [],
    },
    "drains once it has": { servers: [old, old, spareOf(1)], steps: ["drain 1"] },
    "wipes only once the pods are Ready elsewhere": {
      servers: [{ ...drained, phase: "verifying" }, old, spareOf(1)],
      run: { checksHold: false },
      steps: [],
    },
    "rebuilds where it would delete": { servers: [drained, old, spareOf(1)], steps: ["rebuild 1"] },
    "wipes no drained node for a template that has not joined": {
      servers: [drained, old],
      rollingUpdate: unavailableToo,
      run: FRESH_RUN,
      steps: ["spare for 1"],
    },
    "wipes no dead node for it either": {
      servers: [{ ...drained, node: "dead" }, old],
      run: FRESH_RUN,
      steps: ["spare for 1"],
    },
    "uses maxUnavailable too, once the canary has passed": {
      servers: [old, old, old],
      rollingUpdate: unavailableToo,
      steps: ["spare for 1", "drain 1"],
    },
    "leaves the spare where it is while the server boots": {
      servers: [booting, old, spareOf(1)],
      steps: [],
    },
    "lends it to the next slot once the server is back": {
      servers: [done, old, spareOf(1)],
      steps: ["drain 2"],
    },
    "lends it to a slot that has begun before any other": {
      servers: [done, old, { node: "cordoned", pods: 9 }, spareOf(1)],
      steps: ["drain 3"],
    },
    "keeps it for a borrower that boots": { servers: [done, booting, old, spareOf(1)], steps: [] },
    "keeps it for the last borrower too": {
      servers: [done, booting, spareOf(1)],
      rollingUpdate: unavailableToo,
      steps: [],
    },
    "lends it to a node with pods while the template is on trial": {
      servers: [done, { pods: 0 }, old, spareOf(1)],
      run: { canaryPassed: false },
      steps: ["drain 3"],
    },
    "drains it when all are rebuilt": { servers: [done, done, spareOf(1)], steps: ["drain 3"] },
    "deletes it only once its pods are Ready elsewhere": {
      servers: [done, spareOf(1, { ...drained, phase: "verifying" })],
      run: { checksHold: false },
      steps: [],
    },
    "deletes it then, and never rebuilds it": {
      servers: [done, spareOf(1, { ...drained, current: false })],
      steps: ["delete 2"],
    },
    "drops a spare that is one too many": {
      servers: [done, done, old, spareOf(1), spareOf(2)],
      rollingUpdate: TWO_SPARES,
      steps: ["drain 3", "drain 5"],
    },
    "drops it before a server that has to be replaced": {
      servers: [done, ofType("cpx22"), spareOf(1)],
      steps: ["drain 3"],
    },
    "drops it when its location is done": {
      servers: [done, { location: "fsn1" }, spareOf(1)],
      steps: ["drain 3"],
    },
    "lends one that had to be ordered elsewhere": {
      servers: [done, old, spareOf(1, { location: "fsn1" })],
      steps: ["drain 2"],
    },
    "does not lend that to a node with a volume": {
      servers: [done, { server: { volumes: [7] } }, spareOf(1, { location: "fsn1" })],
      steps: ["drain 3"],
    },
    "does not go past maxReplacements with it": {
      servers: [done, old, spareOf(1)],
      rollingUpdate: { maxReplacements: 1 },
      run: { begun: new Set([1]) },
      steps: ["drain 3"],
    },
    "does not go past a window's end with it": {
      servers: [done, old, spareOf(1)],
      run: { deferral: "maintenance window" },
      steps: ["drain 3"],
    },
    "keeps it through a pause": {
      servers: [done, old, spareOf(1)],
      run: { paused: true },
      steps: [],
    },
    "keeps it, and wipes nothing, while there may be no user data": {
      servers: [done, drained, spareOf(1)],
      run: { cannotLaunch: true },
      steps: [],
    },
    "removes a spare that has not joined, and not the node": {
      servers: [old, spareOf(1, { node: "none" })],
      run: FRESH_RUN,
      steps: ["delete 2"],
    },
    "rebuilds again a server that has not joined": {
      servers: [neverJoined, old, spareOf(1)],
      steps: ["rebuild 1"],
    },
    "does not delete a rebuilt server that a run gives up on": {
      servers: [booting, spareOf(1)],
      run: { givenUp: new Set([1]) },
      steps: [],
    },
  });

  it("orders spares, and no server that stays", () => {
    const { plan } = planOf({
      servers: [old, old, old, ofType("cpx22")],
      rollingUpdate: TWO_SPARES,
    });
    expect([wantingSpares(plan).length, serversToCreate(plan)]).to.deep.equal([3, 1]);
  });

  it("gives the turn away between two nodes, although the next has a spare", () => {
    const { plan, run, steps } = planOf({ servers: [done, old, spareOf(1)] });
    expect(beginsAnother(steps[0], plan, run)).to.equal(true);
  });

  it("shields spares and the servers that it keeps from the autoscaler until it is over", () => {
    const shielded = (servers: Sketch[]) => {
      const { plan, members } = planOf({ servers });
      const roleOf = rolesIn(plan, true);
      return ids(members.filter((member) => roleOf(member).shielded));
    };
    const longAgo = { ...done, rebuilt: 600 };
    expect(shielded([done, booting, old, longAgo, spareOf(1)])).to.deep.equal([1, 2, 3, 5]);
    expect(shielded([done, { node: "cordoned" }, old])).to.deep.equal([2]);
    expect(shielded([done, done])).to.be.empty;
  });

  it("is played to its end on paper, with one spare for all", () => {
    const start = planOf({ servers: [old, old, old], run: FRESH_RUN });
    const steps = [...play(start)].flatMap((round) => round.steps.map(({ kind }) => kind));
    const thrice = Array(3).fill(["drain", "rebuild"]).flat();
    expect(steps).to.deep.equal(["launch", ...thrice, "drain", "delete"]);
  });
});

describe("a roll that rebuilds with no surge", () => {
  const noSurge = (servers: Sketch[], run = FRESH_RUN) => ({
    servers,
    run,
    rollingUpdate: NO_SURGE,
  });
  const workload = { apiVersion: "apps/v1", kind: "Deployment", namespace: "default", name: "web" };
  const displaced = (template: string): Displaced[] => [
    { serverIds: [1], template, ready: 1, workload },
  ];
  expectSteps({
    "orders nothing": { ...noSurge([old, old]), steps: ["drain 1"] },
    "wipes without waiting for pods": {
      ...noSurge([{ ...drained, phase: "verifying" }, old]),
      run: { ...FRESH_RUN, checksHold: false },
      steps: ["rebuild 1"],
    },
    "waits for the server to join": { ...noSurge([booting, old]), run: {}, steps: [] },
    "waits for its pods before the next drain": {
      ...noSurge([done, old]),
      run: { displaced: displaced("") },
      steps: [],
    },
    "tries a bad template on the same server again": {
      ...noSurge([neverJoined, old]),
      steps: ["rebuild 1"],
    },
    "mends that server after a revert": {
      ...noSurge([{ ...neverJoined, current: false }, { current: true }]),
      steps: ["rebuild 1"],
    },
    "mends it without waiting for joinTimeout": {
      ...noSurge([{ ...booting, current: false }, { current: true }]),
      steps: ["rebuild 1"],
    },
    "drains it first if it has a Node": {
      ...noSurge([{ ...neverJoined, current: false, node: "dead" }, { current: true }]),
      steps: ["drain 1"],
    },
  });

  it("takes a rebuilt server for the canary once it is available", () => {
    const hasJoined = (first: Sketch) => hasAvailableSuccessor(planOf(noSurge([first, old])).plan);
    expect([booting, { ...booting, node: "Ready" } as const].map(hasJoined)).to.deep.equal([
      false,
      true,
    ]);
  });

  it("is not finished while the last server boots, even with skipAwait", () => {
    const { plan, run } = planOf(noSurge([booting]));
    for (const mode of ["canary", "rollout"] as const) {
      expect(standing(plan, { ...run, mode }, true)).to.equal("waiting");
    }
  });

  it("goes on waiting for a rebuilt server's pods in the next run", () => {
    expect(rolledBack(displaced("this"), planOf(noSurge([done, old])).plan)).to.be.empty;
  });

  it("stops waiting for them when that server is to get another template", () => {
    const { plan } = planOf(noSurge([{ ...neverJoined, current: false }, { current: true }]));
    expect(calledOff(displaced("bad"), "good", plan)).to.have.length(1);
  });
});

describe("a rebuild that an earlier run has left", () => {
  expectSteps({
    "goes on from a shutdown, and orders no spare for that": {
      servers: [{ node: "stopping", pending: 1 }],
      run: FRESH_RUN,
      steps: ["rebuild 1"],
    },
    "goes on from a deleted Node": { servers: [halfWiped, old, spareOf(1)], steps: ["rebuild 1"] },
    "goes on through a pause": {
      servers: [halfWiped],
      run: { paused: true },
      steps: ["rebuild 1"],
    },
    "is not begun twice": { servers: [{ ...halfWiped, phase: "rebuilding" }], steps: [] },
    "waits while there may be no user data": {
      servers: [halfWiped],
      run: { cannotLaunch: true },
      steps: [],
    },
    "begins with a drain if the server has a Node again": {
      servers: [{ pending: 30 }, spareOf(1)],
      steps: ["drain 1"],
    },
  });

  it("takes no stale Node for the new one", () => {
    const [member] = planOf({ servers: [{ ...booting, node: "stale" }] }).members;
    expect(member).to.include({ phase: "provisioning", node: undefined });
  });

  it("stays on record until the server is available", () => {
    const settled = (first: Sketch, windingDown = false) => {
      const { plan, pendingReplacements, run } = planOf({ servers: [first, spareOf(1)] });
      return settledReplacements(plan, pendingReplacements, { ...run, windingDown }).length === 1;
    };
    expect([halfWiped, booting, neverJoined].some((each) => settled(each))).to.equal(false);
    expect(settled({ ...booting, node: "Ready" })).to.equal(true);
    // Its reply may have been lost, which only the next run asks about.
    expect(settled({ pending: 30 }, true)).to.equal(false);
  });

  it("is no case for a reset or a taint", () => {
    const { settings, members, plan, run } = planOf({
      servers: [{ node: "dead", pending: 1, phase: "rebuilding", server: { status: "off" } }],
      settings: { controller: {}, repairAfterMs: MINUTE },
    });
    expect(repairSteps(settings, members, plan, run)).to.be.empty;
    expect(members[0].reset).to.equal(undefined);
  });
});

describe("a change of mind in the middle of a rebuild", () => {
  const [reverted, untouched] = [{ rebuilt: 15 }, { current: true }];
  const outdatedSpare = spareOf(1, { current: false });
  const replace = { strategy: undefined };
  expectSteps({
    "drops the spare after a revert": {
      servers: [untouched, outdatedSpare],
      run: FRESH_RUN,
      steps: ["drain 2"],
    },
    "drops it before it rebuilds a server back": {
      servers: [reverted, untouched, outdatedSpare],
      run: FRESH_RUN,
      steps: ["drain 3"],
    },
    "does not let the spare take over from a drained server": {
      servers: [{ node: "cordoned", pods: 0 }, outdatedSpare],
      run: FRESH_RUN,
      steps: [],
    },
    "mends a failed rebuild while the spare still serves": {
      servers: [{ ...neverJoined, current: false }, untouched, outdatedSpare],
      run: FRESH_RUN,
      steps: ["rebuild 1"],
    },
    "rebuilds a server whose successor was ordered to replace it": {
      servers: [drained, spareOf(1)],
      steps: ["rebuild 1"],
    },
    "replaces by the spare once the strategy is replace": {
      servers: [drained, spareOf(1)],
      rollingUpdate: replace,
      steps: ["delete 1"],
    },
    "sees a finished rebuild through even then": {
      servers: [booting, old, spareOf(1)],
      rollingUpdate: replace,
      steps: [],
    },
    "keeps the rebuilt server, and drops the spare, even then": {
      servers: [done, spareOf(1)],
      rollingUpdate: replace,
      steps: ["drain 2"],
    },
    "does not count the spare in a shrink": {
      servers: [done, done, { pods: 0 }, spareOf(1)],
      size: 2,
      steps: ["drain 3", "drain 4"],
    },
    "deletes what a shrink takes, and does not rebuild it": {
      servers: [done, halfWiped],
      size: 1,
      steps: ["delete 2"],
    },
    "lets no spare outlast its server in a shrink": {
      servers: [drained, spareOf(1, { ...drained })],
      size: 0,
      steps: ["delete 2"],
    },
  });

  for (const maxUnavailable of [0, 1]) {
    it(`puts a borrower back in service to take the spare's pods, with maxUnavailable ${maxUnavailable}`, () => {
      const { plan, members, settings, pendingReplacements, run } = planOf({
        servers: [reverted, { node: "cordoned" }, outdatedSpare],
        rollingUpdate: { maxUnavailable: { count: maxUnavailable } },
        run: FRESH_RUN,
      });
      expect(rolesIn(plan, false)(members[1]).going).to.equal(false);
      expect(findDeadlock(settings, members, pendingReplacements, run)).to.equal(undefined);
    });
  }

  it("is not seen in a rebuilt server that is older than those yet to be rebuilt", () => {
    const isReverted = (servers: Sketch[]) =>
      planOf({ servers }).members.some((each) => each.isReverted);
    expect(isReverted([done, old])).to.equal(false);
    expect(isReverted([reverted, untouched])).to.equal(true);
  });

  it("takes the latest install for the newest node", () => {
    expect(newestNode(planOf({ servers: [done, untouched] }).plan)?.metadata.name).to.equal("s1");
  });
});

describe("a rollback of a rebuild", () => {
  const removed = (servers: Sketch[]) =>
    ids(rolledBackMembers(planOf({ servers, run: { rollingBack: true, windingDown: true } }).plan));

  it("removes the spare of the node that goes back into service", () => {
    expect(removed([drained, old, spareOf(1)])).to.deep.equal([3]);
    expect(removed([drained, done, spareOf(2)])).to.deep.equal([3]);
  });

  it("keeps one that stands in for a server that has not come back", () => {
    expect(removed([booting, old, spareOf(1)])).to.be.empty;
    expect(removed([done, neverJoined, old, spareOf(1)])).to.be.empty;
  });

  it("keeps one whose own pods have found no other place", () => {
    expect(removed([done, old, spareOf(1, drained)])).to.be.empty;
    expect(removed([done, old, spareOf(1)])).to.be.empty;
  });
});

describe("what holds a rebuild", () => {
  const holds = (servers: Sketch[]) =>
    planOf({ servers }).plan.held.map(({ member, hold }) => `${member.server.id}: ${hold}`);
  const guarded = { server: { protection: { delete: true, rebuild: true } } };

  it("is rebuild protection, where a replacement is held by delete protection", () => {
    const toReplace = { ...guarded, location: "hel1" };
    expect(holds([guarded, toReplace])).to.deep.equal([
      "1: rebuild protection",
      "2: delete protection",
    ]);
  });

  it("is a local volume", () => {
    expect(holds([{ localVolume: true }])).to.deep.equal(["1: local volume"]);
  });

  it("keeps a spare that has one, and costs no other server for that", () => {
    const servers = [done, done, spareOf(1, { localVolume: true })];
    expect(holds(servers)).to.deep.equal(["3: local volume"]);
    expect(planOf({ servers }).steps).to.be.empty;
  });
});

describe("the planner, on whatever a killed rebuild may have left", () => {
  const olds = [
    old,
    done,
    halfWiped,
    neverJoined,
    { node: "cordoned" },
    { node: "stopping", pending: 1 },
  ] as const;
  const scenes = fc
    .record({
      servers: fc.array(
        fc.record({
          sketch: fc.constantFrom<Sketch>(...olds),
          current: fc.boolean(),
          location: fc.constantFrom("nbg1", "fsn1"),
          spare: fc.option(
            fc.record({
              current: fc.boolean(),
              node: fc.constantFrom<Sketch["node"]>("Ready", "cordoned", "none"),
            }),
          ),
        }),
        { minLength: 1, maxLength: 6 },
      ),
      surge: fc.nat(3),
      unavailable: fc.nat(2),
    })
    .map(({ servers, surge, unavailable }): Scene => ({
      servers: [
        ...servers.map(({ sketch, current, location }) => ({ ...sketch, current, location })),
        ...servers
          .flatMap(({ spare, location }, index) =>
            spare ? [spareOf(index + 1, { ...spare, location })] : [],
          )
          .slice(0, surge),
      ],
      rollingUpdate: { maxSurge: { count: surge }, maxUnavailable: { count: unavailable } },
      run: FRESH_RUN,
    }));

  it("ends with the same servers, all up to date, and keeps within the budget on the way", () => {
    const property = fc.property(scenes, (scene) => {
      const start = planOf(scene);
      const { target, maxSurge, maxUnavailable } = start.plan;
      const available = (members: readonly Member[]) =>
        members.filter(({ phase }) => phase === "available").length;
      const rounds = [...play(start)];
      for (const { plan, members, steps } of rounds) {
        const before = membersIn(plan);
        expect(new Set(before).size).to.equal(before.length);
        expect(new Set(steps.map(inWords)).size).to.equal(steps.length);
        expect(members.length).to.be.at.most(target + maxSurge);
        expect(available(members)).to.be.at.least(
          Math.min(available(before), target - maxUnavailable),
        );
      }
      const { members, steps } = rounds[rounds.length - 1];
      expect(steps).to.be.empty;
      expect(ids(members)).to.have.members(ids(start.members).slice(0, target));
      expect(members.flatMap(({ reasons }) => reasons)).to.be.empty;
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});
