import { expect } from "chai";
import { BIGGER, failureOf, MINUTE, running, type TestGroup } from "../support/group";

const rollingUpdate = { drainTimeout: "5m" };

async function blockedRoll(group: TestGroup) {
  const log = { progress: [] as string[], info: [] as string[], warn: [] as string[] };
  const error = await failureOf(group.up(BIGGER, { onLog: (kind, text) => log[kind].push(text) }));
  expect(error).to.contain("did not drain within 5m");
  expect(group.deleted).to.be.empty;
  return { error, ...log };
}

/** pg-0 runs on the group's only node, and pg-1 has lost the node that its disk was on. */
async function withOneReplicaDown() {
  const group = await running({
    size: 1,
    rollingUpdate: { ...rollingUpdate, deleteLocalVolumes: true },
  });
  const app = { name: "pg", localVolume: true, budget: { maxUnavailable: 1 } };
  await group.addApp({ ...app, replicas: 1 });
  const other = await group.addStranger();
  await group.addApp({ ...app, replicas: 2 });
  group.kubernetes.patchNode(other.name, { spec: { unschedulable: true } });
  group.kubernetes.removePod("pg-1");
  await group.clock.advance(MINUTE);
  return group;
}

function forbidBudgets({ kubernetes }: TestGroup) {
  kubernetes.faults.request = ({ path }) =>
    path.includes("/poddisruptionbudgets") ? { kind: "error", status: 403 } : undefined;
}

describe("a drain that a budget blocks", () => {
  it("names the replica that is down, in the progress line and in the error", async () => {
    const { error, progress } = await blockedRoll(await withOneReplicaDown());
    const why = /budget default\/pg allows 0: 1 of 2 healthy, pg-1 is Pending \(0\/\d nodes are/;
    expect(progress.at(-1)).to.match(why);
    expect(error).to.match(why);
  });

  it("advises restoring that replica, and not giving up the last one", async () => {
    const { error } = await blockedRoll(await withOneReplicaDown());
    expect(error).to.contain("leave the budget as it is: default/pg-0 is the last healthy one");
    expect(error).not.to.match(/relax|allow one|remove the pod|FORCE|deleteAfter/i);
  });

  it("advises a second replica when there is only one", async () => {
    const group = await running({ size: 1, rollingUpdate });
    await group.addApp({ budget: { minAvailable: 1 } });
    expect((await blockedRoll(group)).error).to.match(
      /1 of 1 healthy and it needs 1\..* is the only healthy replica\. Add another/,
    );
  });

  it("advises allowing one disruption when several replicas are all healthy", async () => {
    const group = await running({ size: 2, rollingUpdate });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    expect((await blockedRoll(group)).error).to.match(
      /2 of 2 healthy and it needs 2\..* let the budget allow one disruption/,
    );
  });

  it("says what the eviction's answer and the pods show, when it may not list budgets", async () => {
    const group = await withOneReplicaDown();
    forbidBudgets(group);
    const { error, warn } = await blockedRoll(group);
    expect(error).to.contain("default/pg allows 0: 1 healthy and it needs 1, pg-1 is Pending");
    expect(error).to.contain("default/pg-0 is the last healthy one");
    expect(warn.filter((line) => /may not list poddisruptionbudgets/.test(line))).to.have.length(1);
  });

  it("finishes without that right once the budget allows it", async () => {
    const group = await running({ size: 2 });
    await group.addApp({ budget: { maxUnavailable: 0 } });
    forbidBudgets(group);
    group.clock.after(5 * MINUTE, () => group.kubernetes.setBudget("web", { maxUnavailable: 1 }));
    await group.up(BIGGER);
    expect(group.deleted).to.have.members(group.old);
  });

  it("says what force would cost, when the group is being deleted", async () => {
    const group = await withOneReplicaDown();
    expect(await failureOf(group.destroy())).to.match(
      /last healthy one.* Only if every pod .* is meant to end with it, set HCLOUD_NODEGROUP_FORCE/,
    );
  });
});
