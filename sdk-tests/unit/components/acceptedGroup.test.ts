import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import { NodeGroup, type AutoscalerPool, type NodeGroupArgs } from "../../../src";
import { KubernetesClient } from "../../../src/clients/kubernetes/client";
import { liftPause, setPause } from "../../../src/clients/kubernetes/pause";
import { MockedStack, valueOf } from "../../support/mockedStack";
import { createWorld, type World } from "../../support/virtualStack";

describe("a NodeGroup whose canary a pause holds", function () {
  this.timeout(120_000);
  let world: World;
  let stack: MockedStack;
  let client: KubernetesClient;

  beforeEach(() => {
    world = createWorld();
    stack = new MockedStack(world);
    client = new KubernetesClient((call) => world.kubernetes.systemTransport(call), world.clock);
  });

  it("gives its autoscaler, its labeler and its outputs the change only after the resume", async () => {
    const role = { "node-role.kubernetes.io/worker": "true" };

    async function up(args: Partial<NodeGroupArgs>) {
      const cluster = world.clusterArgs as NodeGroupArgs["cluster"];
      const common = { cluster, location: "nbg1", minSize: 1, maxSize: 3, autoscaler: true };
      const group = await stack.up(() => new NodeGroup("db", { ...common, ...args }));
      return {
        secret: stack.one("Secret").inputs.stringData,
        values: stack.one("Release").inputs.values,
        labeler: stack.one("ConfigMap").inputs.data,
        isLabelerSecret: stack.one("ConfigMap").secretInputs.includes("data"),
        config: await valueOf(group.autoscalerConfig),
        tolerations: await valueOf(group.tolerations),
      };
    }

    const before = await up({
      serverType: "cpx32",
      nodeLabels: { ...role, tier: pulumi.secret("old") },
      taints: [
        { key: "old", effect: "NoSchedule" },
        { key: "db", value: "pg", effect: "NoSchedule" },
      ],
    });
    const id = stack.one("ServerGroup").id!;
    await world.clock.run(setPause(client, id, undefined));
    const changed = { serverType: "cpx42", nodeLabels: { ...role, tier: "new" } };
    for (let ups = 0; ups < 2; ups++) expect(await up(changed)).to.deep.equal(before);

    await world.clock.run(liftPause(client, id));
    const after = await up(changed);
    expect(JSON.stringify(after.values)).to.match(/cpx42/i);
    expect(after.secret).not.to.deep.equal(before.secret);
    expect([after.config.labels.tier, after.tolerations]).to.deep.equal(["new", []]);
  });

  it("keeps the autoscaler's pools, each with its own user data, until the resume", async () => {
    async function up(serverType: string, locations: string[]) {
      const cluster = world.clusterArgs as NodeGroupArgs["cluster"];
      const args = { cluster, serverType, locations, minSize: 1, maxSize: 3, autoscaler: true };
      const group = await stack.up(() => new NodeGroup("db", args));
      const pools: AutoscalerPool[] = await valueOf(group.autoscalerPools);
      expect(await pulumi.isSecret(group.autoscalerPools)).to.equal(true);
      expect(await valueOf(group.autoscalerConfig)).to.deep.equal(pools[0]!.config);
      const { nodeConfigs } = JSON.parse(stack.one("Secret").inputs.stringData["cluster-config"]);
      expect(Object.entries(nodeConfigs)).to.deep.equal(
        pools.map(({ name, config }) => [name, config]),
      );
      for (const { location, config } of pools)
        expect(config.cloudInit).to.include(`region=${location}`);
      return pools.map(
        (pool) => `${pool.minSize}:${pool.maxSize}:${pool.serverType}:${pool.location}`,
      );
    }

    const before = await up("cpx32", ["nbg1", "fsn1"]);
    expect(before).to.deep.equal(["1:2:cpx32:fsn1", "0:1:cpx32:nbg1"]);
    const id = stack.one("ServerGroup").id!;
    await world.clock.run(setPause(client, id, undefined));
    for (let ups = 0; ups < 2; ups++)
      expect(await up("cpx42", ["hel1", "fsn1"])).to.deep.equal(before);

    await world.clock.run(liftPause(client, id));
    expect(await up("cpx42", ["hel1", "fsn1"])).to.deep.equal(["1:2:cpx42:fsn1", "0:1:cpx42:hel1"]);
  });

  it("leaves no pool's nodes waiting for a labeler that the program has dropped", async () => {
    async function up(serverType: string, nodeLabels: Record<string, string>) {
      const cluster = world.clusterArgs as NodeGroupArgs["cluster"];
      const common = { cluster, locations: ["fsn1", "nbg1"], maxSize: 2, autoscaler: true };
      const group = await stack.up(
        () => new NodeGroup("db", { ...common, serverType, nodeLabels }),
      );
      const pools: AutoscalerPool[] = await valueOf(group.autoscalerPools);
      return pools.map(({ serverType, location, config: { cloudInit } }) => ({
        serverType,
        awaitsLabeler: cloudInit.includes("hcloud-nodegroup-unlabeled"),
        registersRegion: cloudInit.includes(`region=${location}`),
      }));
    }
    const inBothPools = (pool: object) => [pool, pool];

    expect(await up("cpx32", { "node-role.kubernetes.io/worker": "true" })).to.eql(
      inBothPools({ serverType: "cpx32", awaitsLabeler: true, registersRegion: true }),
    );
    const id = stack.one("ServerGroup").id!;
    await world.clock.run(setPause(client, id, undefined));
    expect(await up("cpx42", {})).to.eql(
      inBothPools({ serverType: "cpx32", awaitsLabeler: false, registersRegion: false }),
    );
    await world.clock.run(liftPause(client, id));
    expect(await up("cpx42", {})).to.eql(
      inBothPools({ serverType: "cpx42", awaitsLabeler: false, registersRegion: true }),
    );
  });
});
