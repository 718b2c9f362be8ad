import { expect } from "chai";
import fc from "fast-check";
import type { Launch } from "../../../src/plan/launch";
import { settledReplacements } from "../../../src/plan/rollout";
import { hasAvailableSuccessor } from "../../../src/plan/canary";
import { type Step } from "../../../src/plan/steps";
import type { PendingReplacement } from "../../../src/model/groupRecord";
import { member, plan, type Sketch } from "../../support/planner";

const groups = fc
  .record({
    nodes: fc.array(
      fc.record({
        outdated: fc.constantFrom(true, true, false),
        state: fc.constantFrom<Sketch["state"]>(...Array(8).fill("ready"), "down", "no node"),
        pods: fc.nat(3),
      }),
      { maxLength: 12, size: "max" },
    ),
    minSize: fc.nat(12),
    headroom: fc.option(fc.nat(6), { nil: undefined }),
    surge: fc.nat(4),
    unavailable: fc.nat(3),
    maxReplacements: fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined, freq: 2 }),
    /** Which of the things under way ends next. */
    order: fc.array(fc.nat(20), { minLength: 1, maxLength: 30, size: "max" }),
  })
  .filter(({ surge, unavailable }) => surge + unavailable > 0);

type Group = typeof groups extends fc.Arbitrary<infer T> ? T : never;

/** Carries out the planner's steps in a random order. It keeps its own count of everything. */
class Model {
  readonly target: number;
  members: Sketch[];
  replaced = 0;
  private readonly maxSize?: number;
  private pendingReplacements: PendingReplacement[] = [];
  private launching: Launch[] = [];
  private readonly begun = new Set<number>();
  private readonly pending: (() => void)[] = [];
  private canaryPassed = false;
  private nextId = 100;

  constructor(private readonly group: Group) {
    const { nodes, minSize, headroom } = group;
    this.members = nodes.map((node, index) => ({
      ...node,
      id: index + 1,
      outdated: node.outdated || node.state === "no node",
    }));
    this.maxSize = headroom === undefined ? undefined : minSize + headroom;
    this.target = Math.min(Math.max(nodes.length, minSize), this.maxSize ?? Infinity);
  }

  get servers() {
    return this.members.length + this.launching.length;
  }

  get available() {
    return this.members.filter((sketch) => member(sketch).phase === "available").length;
  }

  /** `check` is called before each step, and the function that it returns after. */
  run(check: (step: Step) => (() => void) | void = () => undefined) {
    const { order } = this.group;
    for (let turn = 0; turn < 500; turn++) {
      const { rollout, steps } = plan({
        ...this.group,
        maxSize: this.maxSize,
        members: this.members,
        pendingReplacements: this.pendingReplacements,
        run: { launching: this.launching, begun: this.begun, canaryPassed: this.canaryPassed },
      });
      expect(rollout.target).to.equal(this.target);
      if (!this.canaryPassed) expect(hasAvailableSuccessor(rollout)).to.equal(false);
      const settled = settledReplacements(rollout, this.pendingReplacements);
      this.pendingReplacements = this.pendingReplacements.filter((each) => !settled.includes(each));
      if (settled.length > 0) continue;

      for (const step of steps) {
        const after = check(step);
        this.start(
          step,
          "member" in step && rollout.replace.some(({ outdated }) => outdated === step.member),
        );
        after?.();
      }
      if (this.pending.length === 0) return;
      this.pending.splice(order[turn % order.length] % this.pending.length, 1)[0]();
    }
    expect.fail("the roll does not end");
  }

  private start(step: Step, isReplaced: boolean) {
    if (step.kind === "launch") return this.launch(step);
    const sketch = this.members.find(({ id }) => id === step.member.server.id)!;
    if (isReplaced) this.begun.add(sketch.id);
    if (step.kind === "drain") {
      sketch.phase = "draining";
      return void this.pending.push(() => (sketch.phase = "drained"));
    }
    sketch.phase = "deleting";
    if (step.pendingReplacement) this.pendingReplacements.push(step.pendingReplacement);
    if (isReplaced) this.replaced++;
    this.pending.push(() => (this.members = this.members.filter((each) => each !== sketch)));
  }

  private launch(order: Launch) {
    const predecessor = order.predecessor?.serverId;
    if (predecessor) this.begun.add(predecessor);
    this.launching.push(order);
    this.pending.push(() => {
      const sketch: Sketch = { id: this.nextId++, replaces: predecessor, state: "joining" };
      this.launching = this.launching.filter((each) => each !== order);
      this.members.push(sketch);
      this.pending.push(() => {
        sketch.state = "ready";
        this.canaryPassed = true;
      });
    });
  }
}

const forRandomGroups = (property: (group: Group, model: Model) => void) => () =>
  fc.assert(
    fc.property(groups, (group) => property(group, new Model(group))),
    { seed: 1, numRuns: 400 },
  );

describe("the planner, at every step of random groups", () => {
  it(
    "never takes Ready nodes below target − maxUnavailable",
    forRandomGroups(({ unavailable }, model) =>
      model.run(() => {
        const floor = Math.min(model.available, model.target - unavailable);
        return () => expect(model.available).to.be.at.least(floor);
      }),
    ),
  );

  it(
    "never takes servers above target + maxSurge",
    forRandomGroups(({ surge }, model) =>
      model.run(({ kind }) => {
        if (kind === "launch") expect(model.servers).to.be.below(model.target + surge);
      }),
    ),
  );

  it(
    "removes no server that has a Node before it is drained",
    forRandomGroups((_, model) =>
      model.run((step) => {
        if (step.kind === "delete" && step.member.node)
          expect(step.member.phase).to.equal("drained");
      }),
    ),
  );

  it(
    "replaces no more than maxReplacements",
    forRandomGroups(({ maxReplacements = Infinity }, model) => {
      model.run();
      expect(model.replaced).to.be.at.most(maxReplacements);
    }),
  );

  it(
    "ends with a group of up-to-date nodes, unless one that it may not replace is down",
    forRandomGroups((group) => {
      const nodes = group.nodes.map((n) => ({ ...n, outdated: n.outdated || n.state !== "ready" }));
      const model = new Model({ ...group, nodes, maxReplacements: undefined });
      model.run();
      expect(model.members.filter(({ outdated }) => outdated)).to.be.empty;
      expect([model.servers, model.available]).to.deep.equal([model.target, model.target]);
    }),
  );
});
