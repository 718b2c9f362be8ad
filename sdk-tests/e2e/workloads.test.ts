// Promise 10, with pods that the real scheduler places and the real controller manager replaces.

import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { readUserData } from "../../src/testing/agents";
import { CNI_TAINT } from "../support/badTemplates";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { createStack, type TestStack } from "../support/engine";
import { LIFECYCLE_PROGRAM, said } from "../support/engine/scene";
import { eventually } from "../support/eventually";

const DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments";
const PODS = "/api/v1/namespaces/default/pods";
const labelSelector = { matchLabels: { app: "web" } };
const topologyKey = "kubernetes.io/hostname";

const ONE_PER_NODE = {
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey }],
    },
  },
};
const HARD_SPREAD = {
  topologySpreadConstraints: [
    { labelSelector, topologyKey, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" },
  ],
};

describe("workloads on a real control plane", function () {
  this.timeout(600_000);

  let plane: ControlPlane;
  let simulator: Omit<RunningSimulator, "kubernetes">;
  let stack: TestStack;

  before(async () => {
    plane = await startControlPlane();
    const apiServer = { url: plane.url, token: plane.adminToken, caPem: plane.caPem };
    simulator = await startSimulator({ apiServer });
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env: simulator.env });
  });

  afterEach(async () => {
    delete simulator.machines.faults.readUserData;
    await plane.send("DELETE", `${DEPLOYMENTS}/web`);
    await eventually(async () => expect((await plane.send("GET", PODS)).items).to.be.empty);
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    await plane?.stop();
  });

  const servers = () => simulator.hetzner.servers().map(({ name }) => name);
  const args = (serverType: string, size: number, rollingUpdate = {}) => ({
    cluster: simulator.cluster,
    groups: { workers: { serverType, location: "nbg1", size, rollingUpdate } },
  });

  async function deploy(replicas: number, spec: object, requests = {}) {
    const containers = [{ name: "main", image: "main", resources: { requests } }];
    const template = {
      metadata: { labels: labelSelector.matchLabels },
      spec: { containers, ...spec },
    };
    await plane.send("POST", DEPLOYMENTS, {
      metadata: { name: "web" },
      spec: { replicas, selector: labelSelector, template },
    });
    await expectReady(replicas);
  }

  /** By the pods, and each on a server that exists. */
  function expectReady(replicas: number) {
    return eventually(async () => {
      const pods: any[] = (await plane.send("GET", PODS)).items;
      const running = pods.filter(
        ({ metadata, status }) => status.phase === "Running" && !metadata.deletionTimestamp,
      );
      expect(running).to.have.length(replicas);
      expect(servers()).to.include.members(running.map(({ spec }) => spec.nodeName));
    });
  }

  describe("a bad template fails after one canary, with the old servers and every replica", () => {
    before(() => stack.up(args("cpx32", 3)));
    // Each pod fills a cpx32.
    beforeEach(() => deploy(3, {}, { cpu: "3" }));

    /** Returns what the failed update said. */
    async function tryType(serverType: string, rollingUpdate: object) {
      const [old, machines] = [servers(), simulator.machines.all().length];
      const result = await stack.up(args(serverType, 3, rollingUpdate), { expectFailure: true });
      expect(simulator.machines.all()).to.have.length(machines + 1);
      expect(servers()).to.deep.equal(old);
      const nodes: any[] = (await plane.send("GET", "/api/v1/nodes")).items;
      expect(nodes.map(({ spec }) => spec.taints ?? [])).to.deep.equal([[], [], []]);
      await expectReady(3);
      return said(result);
    }

    it("when its nodes keep the CNI's taint", async () => {
      simulator.machines.faults.readUserData = ({ userData }) =>
        ({ ...readUserData(userData), taints: [CNI_TAINT] }) as any;
      expect(await tryType("cpx42", { joinTimeout: "15s" })).to.contain(CNI_TAINT.key);
    });

    it("when its nodes are cordoned", async () => {
      const old = servers();
      const cordon = eventually(() => {
        const canary = servers().find((name) => !old.includes(name));
        return plane.send("PATCH", `/api/v1/nodes/${canary}`, { spec: { unschedulable: true } });
      });
      const text = await tryType("cpx42", { joinTimeout: "10s", minReadyTime: "8s" });
      await cordon;
      expect(text).to.contain("something has cordoned it");
    });

    it("when its type is too small for the pods", async () => {
      expect(await tryType("cpx22", { workloadTimeout: "15s" })).to.match(
        /Deployment default\/web has 2 of 3 pods Ready.*Insufficient cpu/s,
      );
    });
  });

  describe("a type that is too small costs no old server", () => {
    async function tryTooSmall(size: number) {
      const old = servers();
      const small = args("cpx22", size, { workloadTimeout: "10s" });
      const result = await stack.up(small, { expectFailure: true });
      expect(servers()).to.deep.equal(old);
      await expectReady(size);
      return said(result);
    }

    it("when the other old nodes have room for its pods", async () => {
      await stack.up(args("cpx42", 2, { maxSurge: 2 }));
      await deploy(2, {}, { cpu: "3" });
      expect(await tryTooSmall(2)).to.match(/only on other old nodes.*too little room/s);
    });

    it("when the pods have a hard spread over hostnames too", async () => {
      await stack.up(args("cpx42", 1));
      await deploy(1, HARD_SPREAD, { cpu: "3" });
      expect(await tryTooSmall(1)).to.contain("Insufficient cpu");
    });
  });

  describe("a roll that is fine goes through", () => {
    const NO_SURGE = { maxSurge: 0, maxUnavailable: 1 };
    const cases = {
      "a hard spread over hostnames": { size: 2, replicas: 4, spec: HARD_SPREAD },
      "one replica on every node": { size: 2, replicas: 2, spec: ONE_PER_NODE },
      "the same and no surge": { size: 2, replicas: 2, spec: ONE_PER_NODE, window: NO_SURGE },
      "a group of one": { size: 1, replicas: 1, spec: ONE_PER_NODE },
    };
    for (const [name, { size, replicas, spec, ...rest }] of Object.entries(cases)) {
      it(`with ${name}`, async () => {
        const type = simulator.hetzner.servers()[0]?.serverType.name ?? "cpx32";
        if (servers().length !== size) await stack.up(args(type, size));
        await deploy(replicas, spec);
        const old = servers();

        const window = "window" in rest ? rest.window : {};
        const other = type === "cpx32" ? "cpx42" : "cpx32";
        await stack.up(args(other, size, { ...window, workloadTimeout: "1m" }));
        expect(servers().filter((each) => !old.includes(each))).to.have.length(size);
        await expectReady(replicas);
      });
    }

    it("with a larger type, whose canary the pods that were Pending fill", async () => {
      await stack.up(args("cpx32", 2, { maxSurge: 2 }));
      await deploy(2, {}, { cpu: "3" });
      const waiting = ["a", "b"];
      const containers = [{ name: "main", image: "main", resources: { requests: { cpu: "3" } } }];
      for (const name of waiting)
        await plane.send("POST", PODS, { metadata: { name }, spec: { containers } });
      try {
        await stack.up(args("cpx42", 2, { workloadTimeout: "1m" }));
        await expectReady(4);
      } finally {
        for (const name of waiting) await plane.send("DELETE", `${PODS}/${name}`);
      }
    });
  });
});
