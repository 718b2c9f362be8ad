import { expect } from "chai";
import type { PendingReplacement } from "../../../src/model/groupRecord";
import { sharesOf } from "../../../src/model/pools";
import type { Launch } from "../../../src/plan/launch";
import { destinationsOf } from "../../../src/plan/launchLocations";
import { locationOf, moveOf, type Member } from "../../../src/plan/members";
import { nextRebalancing, unmovable, withMoves } from "../../../src/plan/moves";
import { planRollout, settledReplacements } from "../../../src/plan/rollout";
import type { RunState } from "../../../src/plan/runState";
import { nextSteps } from "../../../src/plan/steps";
import { Random } from "../../../src/testing";
import { member, setUp, type Scene, type Sketch } from "../../support/planner";

const THREE = ["fsn1", "hel1", "nbg1"];

interface Placed extends Sketch {
  in: string;
  volume?: boolean;
  movedFrom?: string;
}

interface Spread extends Omit<Scene, "members"> {
  members: Placed[];
  locations?: string[];
  rebalancing?: string[];
}

function placed(sketch: Placed, locations: readonly string[]): Member {
  const { server, reasons, ...rest } = member(sketch);
  const moved = sketch.movedFrom && { "hcloud-nodegroup/moved-from": sketch.movedFrom };
  return {
    ...rest,
    server: {
      ...server,
      labels: { ...server.labels, ...moved },
      location: { name: sketch.in },
      volumes: sketch.volume ? [1] : [],
    },
    reasons: locations.includes(sketch.in) ? reasons : [{ kind: "location" }],
  };
}

function plan({ locations = THREE, rebalancing, ...scene }: Spread, created: Placed[] = []) {
  const { settings: sizing, pendingReplacements, run } = setUp(scene);
  const settings: any = { ...sizing, locations };
  const record = { settings, pendingReplacements, rebalancing };
  const unmoved = scene.members.map((sketch) => placed(sketch, locations));
  const members = withMoves(unmoved, record, run, created);
  const rollout = planRollout(settings, members, pendingReplacements, run);
  const steps = nextSteps(rollout, run);
  return {
    rollout,
    steps,
    launchedIn: steps.flatMap((step) => (step.kind === "launch" ? [step.location] : [])),
    removed: rollout.remove.map(({ upToDate, outdated }) => (upToDate ?? outdated)?.server.id),
    moves: members.flatMap((each) => (moveOf(each) ? `${each.server.id} ${moveOf(each)?.to}` : [])),
    stuck: unmovable(unmoved, record, run).map(({ server }) => server.id),
  };
}

/** Up-to-date members, with ids from 1. */
const within = (...locations: string[]): Placed[] =>
  locations.map((name, index) => ({ id: index + 1, in: name }));
const but = (members: Placed[], id: number, change: Partial<Placed>): Placed[] =>
  members.map((each) => (each.id === id ? { ...each, ...change } : each));

describe("where a new server goes", () => {
  it("is the emptiest location, with ties as the autoscaler's shares have them", () => {
    const { launchedIn } = plan({ members: within("fsn1"), minSize: 5 });
    expect(launchedIn).to.eql(["hel1", "nbg1", "fsn1", "hel1"]);
  });

  it("counts orders under way and pending replacements", () => {
    const order: Launch = { kind: "launch", purpose: "addition", canary: false, location: "fsn1" };
    const pendingReplacements = [{ serverId: 9, preferredLocation: "nbg1" }];
    const scene = { members: [], minSize: 3, pendingReplacements, run: { launching: [order] } };
    expect(plan(scene).launchedIn).to.eql(["nbg1", "hel1"]);
  });

  const uneven = but(within("nbg1", "nbg1", "fsn1"), 1, { outdated: true });
  const nuremberg = new Set(["nbg1"]);
  const cases: [string, Partial<Placed>, Partial<RunState>, string][] = [
    ["its predecessor's location, even the fullest", {}, {}, "nbg1"],
    ["the emptiest if that is sold out", {}, { soldOutIn: nuremberg }, "hel1"],
    ["where its volume is, even if sold out", { volume: true }, { soldOutIn: nuremberg }, "nbg1"],
    ["beside a live predecessor, even if servers fail there", {}, { failingIn: nuremberg }, "nbg1"],
    ["away from a dead one if they do", { state: "down" }, { failingIn: nuremberg }, "hel1"],
  ];
  for (const [rule, change, run, location] of cases) {
    it(`is, for a successor, ${rule}`, () => {
      const members = but(uneven, 1, change);
      expect(plan({ members, minSize: 3, run }).launchedIn).to.eql([location]);
    });
  }

  it("is tried by one node at a time where the group has none", () => {
    const members = within(...Array<string>(6).fill("nbg1"));
    const scene = { members, minSize: 6, surge: 0, unavailable: 3, rebalancing: THREE };
    expect(plan(scene).steps.map(({ kind }) => kind)).to.eql(["drain"]);
  });
});

describe("a shrink over locations", () => {
  const members = within("fsn1", "hel1", "nbg1", "nbg1");
  const removed = (changed: Placed[], maxSize: number) =>
    plan({ members: changed, minSize: 0, maxSize }).removed;

  it("takes from the fullest before it takes what is outdated", () => {
    expect(removed(but(members, 1, { outdated: true }), 3)).to.eql([4]);
  });

  it("takes a dead node first, wherever it is", () => {
    expect(removed(but(members, 1, { state: "down" }), 3)).to.eql([1]);
  });

  it("takes first from a location that was removed", () => {
    expect(removed(but(members, 1, { in: "ash" }), 3)).to.eql([1]);
  });

  it("would rather not empty a location in which a node has a volume", () => {
    expect(removed(but(within(...THREE), 3, { volume: true }), 2)).to.eql([2]);
  });
});

describe("the moves for an added location", () => {
  const members = within("nbg1", "nbg1", "nbg1", "nbg1");
  const adding = (changed: Placed[], rebalancing = THREE) =>
    plan({ members: changed, minSize: 4, rebalancing });

  it("are none for an imbalance alone", () => {
    expect(plan({ members, minSize: 4 }).moves).to.eql([]);
  });

  it("take the newest servers, and before those the ones that are replaced anyway", () => {
    expect(adding(members).moves).to.eql(["3 hel1", "4 fsn1"]);
    expect(adding(but(members, 1, { outdated: true })).moves).to.eql(["1 fsn1", "4 hel1"]);
  });

  it("take none with a volume, a local volume or protection", () => {
    const ties = [{}, { volume: true }, { localVolume: true }, { protected: true }];
    const { moves, stuck } = adding(members.map((each, index) => ({ ...each, ...ties[index] })));
    expect({ moves, stuck }).to.eql({ moves: ["1 fsn1"], stuck: [2, 3, 4] });
  });

  it("go on into a location that has been struck off only where they have begun", () => {
    const successor = { id: 11, replaces: 1, in: "fsn1", movedFrom: "nbg1" };
    expect(adding([...members, successor], []).moves).to.eql(["1 fsn1"]);
    expect(adding([...members, { ...successor, movedFrom: undefined }], []).moves).to.eql([]);
  });

  it("are on record from an addition, and not from a removal", () => {
    const next = (from: object, locations: string[], rebalancing?: string[]) =>
      nextRebalancing({ locations } as any, { settings: from, rebalancing } as any);
    expect(next({ location: "nbg1" }, THREE)).to.eql(THREE);
    expect(next({ locations: THREE }, THREE)).to.equal(undefined);
    expect(next({ locations: THREE }, ["fsn1", "hel1"])).to.equal(undefined);
    expect(next({ locations: THREE }, ["fsn1", "hel1"], ["hel1", "nbg1"])).to.eql(["hel1"]);
  });
});

describe("any change of size, template and locations", () => {
  const ALL = ["ash", ...THREE, "sin"];

  /** Takes one step at a time, in any order, and plans again from what a killed run would leave. */
  function playOut(start: Spread, random: Random) {
    let members = start.members;
    let pendingReplacements: PendingReplacement[] = [];
    const [created, deleted]: Placed[][] = [[], []];
    for (let round = 0; round < 500; round++) {
      const { rollout, steps } = plan({ ...start, members, pendingReplacements });
      const settled = settledReplacements(rollout, pendingReplacements);
      pendingReplacements = pendingReplacements.filter((each) => !settled.includes(each));
      if (settled.length > 0) continue;
      if (steps.length === 0) return { members, created, deleted };

      const step = random.pick(steps);
      if (step.kind === "launch") {
        const { location, predecessor, movedFrom } = step;
        created.push({
          id: 100 + round,
          in: location!,
          replaces: predecessor?.serverId,
          movedFrom,
        });
        members = [...members, ...created.slice(-1)];
      } else if (step.kind === "drain") {
        members = but(members, step.member.server.id, { phase: "drained" });
      } else {
        deleted.push(...members.filter(({ id }) => id === step.member.server.id));
        members = members.filter(({ id }) => id !== step.member.server.id);
        pendingReplacements = pendingReplacements.concat(step.pendingReplacement ?? []);
      }
    }
    throw new Error("it does not end");
  }

  it("ends within one of even, with the fewest new servers, as the first plan said", () => {
    for (let seed = 0; seed < 400; seed++) {
      const random = new Random(seed);
      const some = () => ALL.filter((name) => name === "nbg1" || random.chance(0.5));
      const [before, locations] = [some(), some()];
      const isAdded = locations.some((name) => !before.includes(name));
      const shares = [...sharesOf(random.int(0, 12), before)];
      const isOutdated = random.chance(0.3);
      const members = within(...shares.flatMap(([name, n]) => Array<string>(n).fill(name))).map(
        (each) => ({ ...each, outdated: isOutdated }),
      );
      const size = random.chance(0.5) ? members.length : random.int(0, 12);
      const [surge, unavailable] = random.pick([
        [1, 0],
        [0, 1],
        [3, 0],
        [2, 2],
        [0, 3],
      ]);
      const sizing = { minSize: size, maxSize: size, surge, unavailable };
      const start = { ...sizing, members, locations, rebalancing: isAdded ? locations : undefined };

      const first = plan(start).rollout;
      const end = playOut(start, random);
      const countIn = (some: Placed[]) =>
        locations.map((name) => some.filter((each) => each.in === name).length);
      const counts = countIn(end.members);
      const even = [...sharesOf(size, locations).values()];
      expect(counts.toSorted(), `seed ${seed}`).to.eql(even.toSorted());

      const keepable = countIn(isOutdated ? [] : members).toSorted((a, b) => b - a);
      const kept = keepable.reduce((sum, n, index) => sum + Math.min(n, even[index]), 0);
      expect(end.created, `seed ${seed}`).to.have.length(size - kept);
      expect(destinationsOf(first), `seed ${seed}`).to.have.members(end.created.map((it) => it.in));

      const named = [...first.replace, ...first.remove].map((it) => it.outdated ?? it.upToDate!);
      const gone = end.deleted.map((each) => `${each.id} ${each.in}`);
      expect(gone, `seed ${seed}`).to.have.members(
        named.map((each) => `${each.server.id} ${locationOf(each)}`),
      );
    }
  });
});
