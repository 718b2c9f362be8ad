// A roll has been left half done with a bad template, and the next one brings a third.

import { expect } from "chai";
import { addTaint, crashOnBigger, expectRolledBack } from "../support/badTemplates";
import { BIGGER, failureOf, MINUTE, names, NO_SURGE, running } from "../support/group";
import { wasKilled, type TestGroup } from "../support/group";

const THIRD = { serverType: "cpx52" };
const BUDGET = { maxUnavailable: 1 };
const BLUE_GREEN = { maxSurge: "100%", soakTime: "30m" };

async function killWhen(group: TestGroup, isTime: () => boolean) {
  const kill = () => (isTime() ? "before" : undefined);
  expect(await wasKilled(group.up(BIGGER, { kill }))).to.equal(true);
}

const isEmpty = ({ kubernetes }: TestGroup, { name }: { name: string }) =>
  kubernetes.pods(name).length === 0;

function crashOnEveryNewType({ kubernetes, hetzner }: TestGroup) {
  kubernetes.faults.crash = ({ spec }) =>
    hetzner.server(spec.nodeName!)?.serverType.name !== "cpx32";
}

describe("a third template that is bad too", () => {
  for (const size of [1, 3]) {
    it(`costs a group of ${size} none of the servers that a killed run had drained`, async () => {
      const group = await running({ size });
      await group.addApp();
      crashOnEveryNewType(group);
      await killWhen(group, () => isEmpty(group, group.old[0]));
      expect(await failureOf(group.up(THIRD))).to.contain("back into service");
      await expectRolledBack(group);
    });
  }

  it("costs none of the servers that a killed run was keeping for soakTime", async () => {
    const group = await running({ size: 3, rollingUpdate: BLUE_GREEN });
    await group.addApp();
    await killWhen(group, () => group.old.every((server) => isEmpty(group, server)));
    crashOnEveryNewType(group);
    for (const { metadata } of group.kubernetes.pods()) group.kubernetes.crashPod(metadata.name);

    const { plan } = await group.preview(THIRD);
    for (const { name } of group.old) expect(plan.join()).to.contain(`replace ${name}`);
    expect(await failureOf(group.up(THIRD))).to.contain("back into service");
    await expectRolledBack(group);
  });
});

describe("a successor whose pods are Ready outlasts a further change of template", () => {
  const crashOnOld = (group: TestGroup) =>
    (group.kubernetes.faults.crash = ({ spec }) => names(group.old).includes(spec.nodeName!));

  it("after a killed soak, so that no replica moves back", async () => {
    const group = await running({ size: 3, rollingUpdate: BLUE_GREEN });
    await group.addApp();
    await killWhen(group, () => group.old.every((server) => isEmpty(group, server)));
    await group.clock.advance(MINUTE);
    crashOnOld(group);
    const ready: number[] = [];
    group.hetzner.onPowerOff(() => ready.push(group.kubernetes.availableReplicas("web")));
    await group.up(THIRD);
    expect(group.deleted.slice(0, 3)).to.have.members(group.old);
    expect(ready).to.eql([3, 3, 3, 3, 3, 3]);
  });

  /** Its drain has moved `web`, and was then blocked by `db`. */
  async function halfDrained() {
    const group = await running({ size: 1 });
    await group.addApp();
    await group.addApp({ name: "db", budget: { minAvailable: 1 } });
    expect(await failureOf(group.up(BIGGER))).to.contain("did not drain");
    return group;
  }

  it("while its predecessor's drain is still blocked", async () => {
    const group = await halfDrained();
    crashOnOld(group);
    expect(await failureOf(group.up(THIRD))).to.contain("did not drain");
    expect(group.types()).to.eql(["cpx32", "cpx42"]);
    expect(group.kubernetes.availableReplicas("web")).to.equal(1);
  });

  it("but not when the rest of its predecessor's pods crash on it", async () => {
    const group = await halfDrained();
    await group.addApp({ name: "db", replicas: 1, budget: { minAvailable: 0 } });
    crashOnBigger(group, "db");
    expect(await failureOf(group.up(THIRD))).to.match(/default\/db has 0 of 1.*back into service/);
    await expectRolledBack(group);
    expect(group.kubernetes.availableReplicas("db")).to.equal(1);
  });
});

describe("a third template that is good is not held up by a budget whose pod crashes", () => {
  async function expectMended(group: TestGroup, replicas: number) {
    await group.up(THIRD);
    expect(group.types()).to.eql(group.old.map(() => THIRD.serverType));
    expect(group.kubernetes.availableReplicas("web")).to.equal(replicas);
  }

  const windows = { "a surge": {}, "maxUnavailable too": { maxSurge: 1, maxUnavailable: 1 } };
  for (const [name, rollingUpdate] of Object.entries(windows)) {
    it(`on a killed run's canary, with ${name}`, async () => {
      const group = await running({ size: 2, rollingUpdate });
      await group.addApp({ replicas: 6, budget: BUDGET });
      crashOnBigger(group);
      await killWhen(group, () => group.created.some((server) => !isEmpty(group, server)));
      await expectMended(group, 6);
    });
  }

  it("on a canary that had no surge", async () => {
    const group = await running({ size: 3, rollingUpdate: NO_SURGE });
    await group.addApp({ budget: BUDGET });
    for (const { name } of group.old) addTaint(group, name, { key: "full", effect: "NoSchedule" });
    crashOnBigger(group);
    await failureOf(group.up(BIGGER));
    await expectMended(group, 3);
  });
});
