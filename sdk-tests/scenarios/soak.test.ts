import { expect } from "chai";
import { crashOnBigger, expectRolledBack } from "../support/badTemplates";
import { BIGGER, failureOf, MINUTE, NO_SURGE, running, SECOND, SHIELD } from "../support/group";
import { names, wasKilled, type TestGroup } from "../support/group";
import type { Args } from "../support/virtualStack";

const BLUE_GREEN = { maxSurge: "100%", soakTime: "30m" };
const STORAGE = { apiVersion: "example.com/v1", kind: "Storage" };
const healthChecks = [{ ...STORAGE, name: "main", condition: "Healthy" }];

/** A group with an app, and a custom resource whose health the test sets. */
async function setUp(rollingUpdate: Args, size = 3) {
  const group = await running({ size, rollingUpdate });
  await group.addApp({ budget: { minAvailable: size - 1 } });
  const storage = group.kubernetes.defineKind(STORAGE);
  const setHealthy = (healthy: boolean) => {
    const conditions = [{ type: "Healthy", status: healthy ? "True" : "False" }];
    storage.put({ metadata: { name: "main" }, status: { conditions } });
  };
  setHealthy(true);
  return { group, setHealthy };
}

const isEmpty = ({ kubernetes }: TestGroup, { name }: { name: string }) =>
  kubernetes.pods(name).length === 0;

function intoTheSoak(group: TestGroup, act: () => unknown) {
  void group.kubernetes
    .until(() => group.old.every((server) => isEmpty(group, server)))
    .then(() => group.clock.after(15 * MINUTE, act));
}

function crashAll(group: TestGroup) {
  crashOnBigger(group);
  const pods = group.kubernetes.pods().filter(({ metadata }) => metadata.labels?.app === "web");
  for (const { metadata } of pods) group.kubernetes.crashPod(metadata.name);
}

describe("a health check", () => {
  for (const [name, window] of Object.entries({ surge: {}, "no surge": NO_SURGE })) {
    it(`that each drain upsets holds up the next drain until it recovers, with ${name}`, async () => {
      const { group, setHealthy } = await setUp({ healthChecks, ...window });
      group.kubernetes.onChange(({ kind, object, previous }: any) => {
        if (kind !== "Node" || !object.spec?.unschedulable || previous?.spec?.unschedulable) return;
        setHealthy(false);
        group.clock.after(5 * MINUTE, () => setHealthy(true));
      });
      const { progress } = await group.up(BIGGER);
      const [first, second, third] = group.deleted.map((old) => group.timeOf("cordon", old));
      expect(Math.min(second - first, third - second)).to.be.at.least(5 * MINUTE);
      expect(group.timeOf("off", group.deleted[0]) - first > 5 * MINUTE).to.equal(name === "surge");
      expect(progress.join("\n")).to.contain("waiting for a health check, Storage default/main");
    });
  }

  it("that never holds lets no node be drained", async () => {
    const { group, setHealthy } = await setUp({ healthChecks });
    setHealthy(false);
    expect(await failureOf(group.up(BIGGER))).to.contain(
      "a health check did not hold within 10m: Storage default/main has Healthy=False",
    );
    expect(group.kubernetes.evictions).to.be.empty;
    await expectRolledBack(group);
  });

  it("that a drain breaks for good puts the node back in service, and fails the canary", async () => {
    const { group, setHealthy } = await setUp({ healthChecks, workloadTimeout: "2m" });
    const { kubernetes } = group;
    void kubernetes.until(() => kubernetes.evictions.length > 0).then(() => setHealthy(false));
    expect(await failureOf(group.up(BIGGER)))
      .to.contain("did not hold within 2m")
      .and.contain(`${group.old[0].name} went back into service`);
    await expectRolledBack(group);
    await group.expectSettled();
  });

  it("that a drain with no surge breaks for good claims no rollback", async () => {
    const { group, setHealthy } = await setUp({ healthChecks, ...NO_SURGE });
    const { kubernetes } = group;
    void kubernetes.until(() => kubernetes.evictions.length > 0).then(() => setHealthy(false));
    expect(await failureOf(group.up(BIGGER))).to.contain("No further node was drained");
    expect(group.types()).to.have.members(["cpx32", "cpx32", "cpx42"]);
  });

  it("that matches no object fails", async () => {
    const { group } = await setUp({ healthChecks: [{ ...healthChecks[0], name: "mian" }] });
    expect(await failureOf(group.up(BIGGER))).to.contain("there is no Storage named mian");
  });

  it("of a kind that the cluster does not know is warned of in preview", async () => {
    const group = await running({ size: 1 });
    const { warn } = await group.preview({ rollingUpdate: { healthChecks } });
    expect(warn.join()).to.contain("kind Storage in example.com/v1");
  });

  it("that a dead node keeps failing does not keep that node", async () => {
    const { group, setHealthy } = await setUp({ healthChecks });
    const dead = group.old[1];
    await group.clock.run(group.machines.kill(dead));
    setHealthy(false);
    group.hetzner.onDelete((server) => server === dead && setHealthy(true));
    await group.up(BIGGER);
    expect([group.deleted[0], group.deleted.length]).to.deep.equal([dead, 3]);
  });

  it("gates neither a shrink nor a destroy", async () => {
    const { group, setHealthy } = await setUp({ healthChecks });
    setHealthy(false);
    await group.up({ size: 2 });
    group.kubernetes.removeApp("web");
    await group.destroy();
    expect(group.deleted).to.have.members(group.old);
  });
});

describe("soakTime", () => {
  it("keeps every drained server, cordoned and shielded, in a blue-green roll", async () => {
    const { group } = await setUp(BLUE_GREEN);
    let kept: unknown[] = [];
    intoTheSoak(group, () => {
      kept = group.old.map(group.node, group).map((n) => [n.cordoned, n.annotations[SHIELD]]);
    });
    const { progress } = await group.up(BIGGER);
    expect(kept).to.deep.equal(Array(3).fill([true, "true"]));
    for (const old of group.old) {
      const ms = group.timeOf("off", old) - group.timeOf("cordon", old);
      expect(ms).to.be.within(30 * MINUTE, 32 * MINUTE);
    }
    expect(progress.join("\n")).to.contain("keeping 3 drained servers for soakTime");
    await group.expectSettled(BIGGER);
  });

  it("ends in a rollback when all replicas crash, old nodes first and whatever the budget", async () => {
    const { group } = await setUp(BLUE_GREEN);
    let crashedAt = 0;
    intoTheSoak(group, () => ((crashedAt = group.clock.now()), crashAll(group)));
    const oldCordoned: boolean[] = [];
    group.kubernetes.onChange(({ kind, object }: any) => {
      const isNew = names(group.created).includes(object.metadata.name);
      if (kind === "Node" && isNew && object.spec?.unschedulable) {
        oldCordoned.push(group.old.some((old) => group.node(old).cordoned));
      }
    });
    expect(await failureOf(group.up(BIGGER))).to.match(/failed for 1m during soakTime.*CrashLoop/);
    expect(group.clock.now() - crashedAt).to.be.below(3 * MINUTE);
    expect(new Set(oldCordoned)).to.deep.equal(new Set([false]));
    await expectRolledBack(group);
  });

  it("names the right to delete pods, when a budget holds up the rollback for lack of it", async () => {
    const { group } = await setUp(BLUE_GREEN);
    intoTheSoak(group, () => crashAll(group));
    group.kubernetes.faults.request = ({ method, path }) =>
      method === "DELETE" && path.includes("/pods/") ? { kind: "error", status: 403 } : undefined;
    const said: string[] = [];
    const failure = await failureOf(group.up(BIGGER, { onLog: (_, text) => said.push(text) }));
    expect(failure).to.contain("during soakTime");
    expect(said.filter((text) => text.includes("may not delete pods"))).to.have.length(1);
    expect(group.old.map((old) => group.node(old).cordoned)).to.eql([false, false, false]);
  });

  it("ends in a rollback when a health check fails", async () => {
    const { group, setHealthy } = await setUp({ ...BLUE_GREEN, healthChecks });
    intoTheSoak(group, () => setHealthy(false));
    expect(await failureOf(group.up(BIGGER))).to.contain("check failed for 1m during soakTime");
    await expectRolledBack(group);
  });

  it("ends in a rollback that does not wait for another node's blocked drain", async () => {
    const { group } = await setUp(BLUE_GREEN);
    const { kubernetes, clock } = group;
    kubernetes.addApp({
      name: "other",
      replicas: 1,
      nodeSelector: { busy: "yes" },
      safeToEvict: false,
    });
    const [first, second, blocked] = group.old;
    kubernetes.patchNode(blocked.name, { metadata: { labels: { busy: "yes" } } });
    // With no replica of web, its drain is no excuse for the others' failing.
    kubernetes.patchNode(blocked.name, { spec: { unschedulable: true } });
    for (const { metadata } of kubernetes.pods(blocked.name)) kubernetes.removePod(metadata.name);
    await clock.advance(MINUTE);
    kubernetes.patchNode(blocked.name, { spec: { unschedulable: false } });
    await clock.advance(MINUTE);

    let crashedAt = 0;
    void kubernetes
      .until(() => isEmpty(group, first) && isEmpty(group, second))
      .then(() => clock.after(2 * MINUTE, () => ((crashedAt = clock.now()), crashAll(group))));
    expect(await failureOf(group.up(BIGGER))).to.contain("during soakTime");
    expect(clock.now() - crashedAt).to.be.below(4 * MINUTE);
    await expectRolledBack(group);
  });

  it("sits out a pod's restart", async () => {
    const { group } = await setUp(BLUE_GREEN);
    intoTheSoak(group, () => {
      const { name } = group.kubernetes.pods()[0].metadata;
      group.kubernetes.crashPod(name);
      group.clock.after(30 * SECOND, () => group.kubernetes.removePod(name));
    });
    await group.up(BIGGER);
    expect(group.deleted).to.have.members(group.old);
  });

  it("goes on watching the displaced pods after a kill", async () => {
    const { group } = await setUp(BLUE_GREEN);
    let isTime = false;
    intoTheSoak(group, () => (isTime = true));
    const kill = () => (isTime ? "before" : undefined);
    expect(await wasKilled(group.up(BIGGER, { kill }))).to.equal(true);
    crashAll(group);
    expect(await failureOf(group.up(BIGGER))).to.contain("displaced pods");
    await expectRolledBack(group);
  });

  it("is refused with no surge", async () => {
    const group = await running({ size: 1 });
    const rollingUpdate = { ...NO_SURGE, soakTime: "5m" };
    expect(await failureOf(group.preview({ rollingUpdate }))).to.contain("rollingUpdate.soakTime");
  });
});
