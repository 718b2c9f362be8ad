import { expect } from "chai";
import type { SimulatedLoadBalancer } from "../../src/testing";
import type { TestGroup } from "../support/group";
import { BIGGER, failureOf, MINUTE, NO_LOAD_BALANCERS, NO_SURGE } from "../support/group";
import { running, SECOND } from "../support/group";

const EXCLUDED = "hcloud-nodegroup/exclude-from-load-balancers";
const membersOf = (group: TestGroup) => `hcloud/node-group=${group.id}`;

/** A balancer whose target is the output `serverSelector`, unless another is given. */
function selecting(group: TestGroup, selector = `${membersOf(group)},!${EXCLUDED}`) {
  const balancer = group.hetzner.addLoadBalancer("front");
  balancer.labelSelectors.add(selector);
  return balancer;
}

/** A Service's balancer. The service controller follows the Nodes that are not excluded. */
function ofService({ hetzner, kubernetes, clock }: TestGroup, lagMs: number) {
  const balancer = hetzner.addLoadBalancer("ingress", {
    labels: { "hcloud-ccm/service-uid": "1" },
  });
  const included = () =>
    kubernetes
      .nodes()
      .filter(({ metadata }) => !(NO_LOAD_BALANCERS in (metadata.labels ?? {})))
      .flatMap(({ metadata }) => hetzner.server(metadata.name)?.id ?? []);
  const target = (ids: number[]) => {
    balancer.serverIds.clear();
    for (const id of ids) balancer.serverIds.add(id);
  };
  target(included());
  kubernetes.onChange(({ kind }) => {
    if (kind !== "Node" || lagMs === Infinity) return;
    const ids = included();
    clock.after(lagMs, () => target(ids));
  });
  return balancer;
}

/** The servers that were still targets when they were told to shut down. */
function shutDownAsTargets({ hetzner }: TestGroup, balancer: SimulatedLoadBalancer) {
  const names: string[] = [];
  hetzner.faults.request = ({ route, id }) => {
    const server = hetzner.targetsOf(balancer).find((each) => each.id === id);
    if (server && route.endsWith("shutdown")) names.push(server.name);
    return undefined;
  };
  return names;
}

const retirementOf = (group: TestGroup) =>
  group.timeOf("off", group.old[0]) - group.timeOf("cordon", group.old[0]);

describe("a server in no load balancer", () => {
  it("costs no request and no waiting, although the project has a balancer", async () => {
    const group = await running({ size: 1 });
    selecting(group, "role=other");
    await group.up(BIGGER);
    const routes = group.hetzner.requests.map(({ route }) => route);
    expect(routes.join()).not.to.match(/load_balancers|firewalls|PUT/);
    expect(retirementOf(group)).to.be.below(12 * SECOND);
  });
});

describe("a node in a Service's load balancer", () => {
  it("is shut down only after it has left, and its connections have had time", async () => {
    const group = await running({ size: 2 });
    const cutOff = shutDownAsTargets(group, ofService(group, 45 * SECOND));
    const { progress, warn } = await group.up(BIGGER);
    expect([cutOff, warn, group.deleted]).to.deep.equal([[], [], group.old]);
    expect(progress.join()).to.contain("waiting for it to leave the load balancer ingress");
    expect(retirementOf(group)).to.be.within(65 * SECOND, 85 * SECOND);
    expect(group.requests("PUT /servers/{id}")).to.be.empty;
  });

  it("goes after two minutes, with a warning, when nothing takes it out", async () => {
    const group = await running({ size: 1 });
    ofService(group, Infinity);
    const { warn } = await group.up(BIGGER);
    expect(warn).to.have.length(1);
    expect(warn[0]).to.match(/has not left the load balancer ingress within 2m.*cloud controller/);
    expect(retirementOf(group)).to.be.within(2 * MINUTE, 2.5 * MINUTE);
  });

  it("shares its looks with the nodes that leave beside it", async () => {
    const group = await running({ size: 11, rollingUpdate: { maxSurge: 10 } });
    ofService(group, 45 * SECOND);
    await group.up(BIGGER);
    expect(group.requests("GET /load_balancers").length).to.be.below(4 * 11);
  });
});

describe("a server that a load balancer targets by serverSelector", () => {
  it("leaves before its pods do, and is a member to the end", async () => {
    const group = await running({ size: 2 });
    await group.addApp();
    const balancer = selecting(group);
    const evictedFromTarget: boolean[] = [];
    group.kubernetes.faults.request = ({ path }) => {
      const pod = group.kubernetes.pods().find((p) => path.endsWith(`${p.metadata.name}/eviction`));
      const targets = group.hetzner.targetsOf(balancer);
      if (pod) evictedFromTarget.push(targets.some(({ name }) => name === pod.spec.nodeName));
      return undefined;
    };
    const { warn } = await group.up(BIGGER);
    expect([evictedFromTarget, warn]).to.deep.equal([[false, false], []]);
    for (const { labels } of group.old) expect(labels["hcloud/node-group"]).to.equal(group.id);
    expect(group.hetzner.targetsOf(balancer)).to.deep.equal(group.created);
  });

  it("stays through its drain when it is the last target, and leaves before the shutdown", async () => {
    const group = await running({ size: 1, rollingUpdate: NO_SURGE });
    await group.addApp({ budget: { minAvailable: 1 } });
    const balancer = selecting(group);
    expect(await failureOf(group.up(BIGGER))).to.contain("did not drain");
    expect(group.hetzner.targetsOf(balancer)).to.deep.equal(group.old);

    group.kubernetes.removeApp("web");
    const cutOff = shutDownAsTargets(group, balancer);
    await group.up(BIGGER);
    expect([cutOff, group.deleted]).to.deep.equal([[], group.old]);
  });

  it("comes back when a killed roll is reverted", async () => {
    const group = await running({ size: 2 });
    await group.addApp();
    const balancer = selecting(group);
    await group.killUp(BIGGER, /eviction/);
    expect(group.hetzner.targetsOf(balancer)).not.to.include(group.old[0]);

    const cutOff = shutDownAsTargets(group, balancer);
    await group.up();
    expect([group.hetzner.targetsOf(balancer), cutOff]).to.deep.equal([group.old, []]);
    await group.expectSettled();
  });

  it("comes back when the run that restores its node is killed too", async () => {
    const group = await running({ size: 2 });
    await group.addApp();
    const balancer = selecting(group);
    await group.killUp(BIGGER, /eviction/);
    await group.killUp({}, new RegExp(`PUT /servers/${group.old[0].id}`));
    await group.up();
    expect(group.hetzner.targetsOf(balancer)).to.deep.equal(group.old);
  });

  it("comes back in the same run when its pods do not start elsewhere", async () => {
    const group = await running({ size: 2 });
    await group.addApp();
    const balancer = selecting(group);
    group.kubernetes.faults.crash = ({ spec }) =>
      group.created.some(({ name }) => name === spec.nodeName);
    expect(await failureOf(group.up(BIGGER))).to.contain("displaced pods did not come back");
    expect(group.hetzner.targetsOf(balancer)).to.deep.equal(group.old);
  });

  it("keeps a firewall that has the same selector, and so stays, with a warning", async () => {
    const group = await running({ size: 2 });
    const [selector] = selecting(group).labelSelectors;
    group.hetzner.addFirewall("edge").labelSelectors.add(selector);
    const { warn } = await group.up(BIGGER);
    expect(warn).to.have.length(1);
    expect(warn[0]).to.contain(`firewall edge. Apply that firewall to ${membersOf(group)} instead`);
    for (const { labels } of group.old) expect(labels).not.to.have.property(EXCLUDED);
    expect(retirementOf(group)).to.be.below(12 * SECOND);
  });

  it("is not taken out when the whole group is deleted", async () => {
    const group = await running({ size: 2 });
    selecting(group);
    await group.destroy();
    expect(group.requests("GET /load_balancers")).to.be.empty;
    expect(group.deleted).to.have.members(group.old);
  });
});

describe("a target that no exclusion ends", () => {
  const cases: Record<string, (group: TestGroup) => unknown> = {
    "the selector hcloud/node-group=": (group) => selecting(group, membersOf(group)),
    "their ids": ({ hetzner, old }) => {
      const { serverIds } = hetzner.addLoadBalancer("front");
      for (const { id } of old) serverIds.add(id);
    },
  };
  for (const [how, setUp] of Object.entries(cases)) {
    it(`is warned of once, and not waited for: ${how}`, async () => {
      const group = await running({ size: 2 });
      setUp(group);
      const { warn } = await group.up(BIGGER);
      expect(warn).to.have.length(1);
      expect(warn[0]).to.contain(`the load balancer front targets members by ${how}`);
      expect(retirementOf(group)).to.be.below(12 * SECOND);
    });
  }
});
