import { expect } from "chai";
import type { TestGroup } from "../support/group";
import { BIGGER, failureOf, MINUTE, NO_LOAD_BALANCERS, NO_SURGE, running } from "../support/group";

const PHASE = "hcloud-nodegroup/phase";
const PRE_DRAIN = "pre-drain.hcloud-nodegroup/database";
const PRE_DELETE = "pre-delete.hcloud-nodegroup/backup";

/** A group of one, with an app, whose node has these hooks. */
async function hooked(hooks: string[], rollingUpdate = {}) {
  const group = await running({ size: 1, rollingUpdate });
  await group.addApp();
  const [old] = group.old;
  const annotate = (key: string, value: string | null) =>
    group.kubernetes.patchNode(old.name, { metadata: { annotations: { [key]: value } } });
  for (const hook of hooks) annotate(hook, "");

  const phases: (string | undefined)[] = [];
  const listeners = new Map<string | undefined, () => void>();
  group.kubernetes.onChange(({ kind, object: { metadata } }) => {
    const phase = metadata.annotations?.[PHASE];
    if (kind !== "Node" || metadata.name !== old.name || phase === phases.at(-1)) return;
    phases.push(phase);
    listeners.get(phase)?.();
    listeners.delete(phase);
  });
  /** Acts once, some time after the node has entered a phase. */
  const after = (phase: string, ms: number, act: () => unknown) =>
    listeners.set(phase, () => void group.clock.after(ms, act));
  return { group, old, phases, after, annotate, release: (hook: string) => annotate(hook, null) };
}

const shutdowns = (group: TestGroup) => group.requests("POST /servers/{id}/actions/shutdown");

describe("the annotation hcloud-nodegroup/phase", () => {
  it("follows a node that has no hooks, and is on no other", async () => {
    const { group, phases } = await hooked([]);
    await group.up(BIGGER);
    expect(phases).to.deep.equal(["draining", "verifying", "stopping"]);
    expect(group.node(group.members[0]).annotations).not.to.have.property(PHASE);
  });

  it("tells each hook's owner of its turn", async () => {
    const { group, phases, after, release } = await hooked([PRE_DRAIN, PRE_DELETE]);
    after("waitingToDrain", MINUTE, () => release(PRE_DRAIN));
    after("drained", MINUTE, () => release(PRE_DELETE));
    await group.up(BIGGER);
    expect(phases).to.deep.equal([
      "waitingToDrain",
      "draining",
      "verifying",
      "drained",
      "stopping",
    ]);
    expect(group.deleted).to.deep.equal(group.old);
  });

  it("goes when the node returns to service, and the hooks stay", async () => {
    const { group, old } = await hooked([PRE_DELETE]);
    expect(await failureOf(group.up(BIGGER))).to.contain(PRE_DELETE);
    await group.up();
    expect(group.node(old).cordoned).to.equal(false);
    expect(group.node(old).annotations).to.include.keys(PRE_DELETE).and.not.to.include.keys(PHASE);
    await group.expectSettled();
  });
});

describe("a pre-drain hook", () => {
  for (const [name, limits] of Object.entries({ "a surge": {}, "no surge": NO_SURGE })) {
    it(`holds every eviction until the last such hook is gone, with ${name}`, async () => {
      const second = "pre-drain.hcloud-nodegroup/cache";
      const { group, old, after, release } = await hooked([PRE_DRAIN, second], limits);
      after("waitingToDrain", MINUTE, () => {
        release(second);
        group.clock.after(4 * MINUTE, () => release(PRE_DRAIN));
      });
      const { progress } = await group.up(BIGGER);
      expect(progress.join()).to.contain(`draining ${old.name}, waiting for the hook ${PRE_DRAIN}`);
      const waited = group.kubernetes.evictions[0].at - group.timeOf("cordon", old);
      expect(waited).to.be.within(5 * MINUTE, 5.1 * MINUTE);
      expect(group.types()).to.deep.equal(["cpx42"]);
    });
  }

  it("fails the roll after drainTimeout, with the node still serving, and the next up resumes", async () => {
    const { group, old, release } = await hooked([PRE_DRAIN], { drainTimeout: "3m" });
    const error = await failureOf(group.up(BIGGER));
    expect(error).to.contain(`${old.name} still has the hook ${PRE_DRAIN} after 3m`);
    expect(error).to.contain(`kubectl annotate node ${old.name} ${PRE_DRAIN}-`);
    expect(group.kubernetes.evictions).to.be.empty;
    expect(group.node(old).labels).not.to.have.property(NO_LOAD_BALANCERS);

    release(PRE_DRAIN);
    await group.up(BIGGER);
    expect(group.deleted).to.deep.equal([old]);
  });

  it("is followed by no eviction while the successor is down", async () => {
    const { group, after, release } = await hooked([PRE_DRAIN]);
    after("waitingToDrain", MINUTE, () => {
      void group.machines.kill(group.created[0]);
      group.clock.after(2 * MINUTE, () => release(PRE_DRAIN));
    });
    expect(await failureOf(group.up(BIGGER))).to.contain("the canary");
    expect(group.kubernetes.evictions).to.be.empty;
  });

  it("is not one when only its prefix is alike", async () => {
    const { group, old } = await hooked(["pre-drain.hcloud-nodegroup.example.com/x"]);
    await group.up(BIGGER);
    expect(group.timeOf("off", old) - group.timeOf("cordon", old)).to.be.below(MINUTE);
  });
});

describe("a pre-delete hook", () => {
  it("gets its turn when the pods are back, and holds the shutdown, across a kill too", async () => {
    const { group, old, after, release } = await hooked([PRE_DELETE]);
    await group.killUp(BIGGER, /"drained"/);
    let seen: unknown;
    after("drained", 10 * MINUTE, () => {
      const isMarked = group.node(old).annotations["hcloud-nodegroup/retiring"].includes("stop");
      seen = [group.kubernetes.availableReplicas("web"), shutdowns(group).length, isMarked];
      release(PRE_DELETE);
    });
    await group.up(BIGGER);
    expect(seen).to.deep.equal([1, 0, false]);
    expect(group.deleted).to.deep.equal([old]);
  });

  it("fails the roll after drainTimeout, and the server keeps running", async () => {
    const { group, old } = await hooked([PRE_DELETE]);
    expect(await failureOf(group.up(BIGGER))).to.match(/still has the hook .* after 15m.* kept/);
    expect([old.status, shutdowns(group)]).to.deep.equal(["running", []]);
  });

  it("does not lead to a shutdown when the successor has died meanwhile", async () => {
    const { group, old, phases, after, release } = await hooked([PRE_DELETE]);
    after("drained", MINUTE, () => {
      void group.machines.kill(group.created[0]);
      group.clock.after(2 * MINUTE, () => release(PRE_DELETE));
    });
    await group.up(BIGGER);
    expect(phases.slice(2, 4)).to.deep.equal(["drained", "waitingToDrain"]);
    const [shutdown] = shutdowns(group).filter(({ id }) => id === old.id);
    expect(shutdown.at).to.be.above(group.timeOf("ready", group.created[1]));
  });

  it("leaves time to protect the server", async () => {
    const { group, old, after, release } = await hooked([PRE_DELETE]);
    after("drained", MINUTE, () => ((old.protected = true), release(PRE_DELETE)));
    expect(await failureOf(group.up(BIGGER))).to.contain("has delete protection");
    expect(shutdowns(group)).to.be.empty;
  });

  it("ends with its Node", async () => {
    const { group, old, after } = await hooked([PRE_DELETE]);
    after("drained", MINUTE, () => {
      group.hetzner.removeServer(old.id);
      group.kubernetes.deleteNode(old.name);
    });
    await group.up(BIGGER);
    expect(group.types()).to.deep.equal(["cpx42"]);
  });
});

describe("hooks that stay", () => {
  it("are overruled one after the other, with warnings, under deleteAfterDrainTimeout", async () => {
    const settings = { drainTimeout: "2m", deleteAfterDrainTimeout: true };
    const { group, old } = await hooked([PRE_DRAIN, PRE_DELETE], settings);
    const warnings = (await group.up(BIGGER)).warn.filter((line) => line.includes("hook"));
    expect(warnings).to.have.length(2);
    expect(warnings[0]).to.contain(`${PRE_DRAIN} after 2m. Draining it`);
    expect(warnings[1]).to.contain(`${PRE_DELETE} after 2m. Deleting it`);
    const waited = group.timeOf("off", old) - group.timeOf("cordon", old);
    expect(waited).to.be.within(4 * MINUTE, 5 * MINUTE);
    expect(group.killedPods).to.be.empty;
  });

  for (const hook of [PRE_DRAIN, PRE_DELETE]) {
    it(`stop a destroy, unless it is forced: ${hook}`, async () => {
      const { group, old } = await hooked([hook]);
      expect(await failureOf(group.destroy())).to.match(/still has the hook.*FORCE_DELETE/);
      expect(group.deleted).to.be.empty;

      const started = group.clock.now();
      await group.destroy({ env: { HCLOUD_NODEGROUP_FORCE_DELETE: "true" } });
      expect(group.timeOf("delete", old) - started).to.be.below(MINUTE);
    });
  }
});

describe("a destroy", () => {
  it("goes on as each hook is removed", async () => {
    const { group, phases, after, release } = await hooked([PRE_DRAIN, PRE_DELETE]);
    after("waitingToDrain", MINUTE, () => release(PRE_DRAIN));
    after("drained", MINUTE, () => release(PRE_DELETE));
    await group.destroy();
    expect(phases).to.deep.equal([
      "waitingToDrain",
      "draining",
      "verifying",
      "drained",
      "stopping",
    ]);
    expect(group.deleted).to.deep.equal(group.old);
  });
});
