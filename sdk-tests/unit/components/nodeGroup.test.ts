import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import { spawnSync } from "node:child_process";
import path from "node:path";
import { NodeGroup } from "../../../src";
import { parseSelector } from "../../../src/testing/hetzner/labels";
import { MockedStack, valueOf, type MockOptions } from "../../support/mockedStack";
import { createWorld, type Args, type World } from "../../support/virtualStack";

const SSH = { direction: "in", protocol: "tcp", port: 22, sourceIps: ["203.0.113.7"] };

describe("NodeGroup", () => {
  let world: World;
  let stack: MockedStack;

  beforeEach(() => {
    world = createWorld({ hetzner: { serverLimit: 100 } });
    stack = new MockedStack(world);
  });

  const argsOf = (args: Args = {}): any => ({
    serverType: "cpx32",
    location: "nbg1",
    ...args,
    cluster: { ...world.clusterArgs, ...args.cluster },
  });
  const up = (args?: Args, options?: MockOptions) =>
    stack.up(() => new NodeGroup("workers", argsOf(args)), options);

  async function firewallSelectors(): Promise<string[]> {
    const response = await world.clock.run(
      world.hetzner.transport({
        method: "GET",
        path: `/firewalls/${stack.one("Firewall").id}`,
        headers: { authorization: `Bearer ${world.hetzner.token}` },
      }),
    );
    let text = "";
    for await (const chunk of response.body) text += chunk;
    return JSON.parse(text).firewall.applied_to.map((each: any) => each.label_selector.selector);
  }

  /** Runs the built package in a process of its own, for what this one has loaded or would not survive. */
  function runAlone(argsSource: string) {
    const program = `
      const pulumi = require("@pulumi/pulumi");
      const types = [];
      const newResource = ({ type, inputs }) => (types.push(type), { id: "1", state: inputs });
      process.on("unhandledRejection", (error) => console.error(error.message));
      process.on("beforeExit", () => {
        const sdks = Object.keys(require.cache).filter((file) => /@pulumi.(hcloud|kubernetes)/.test(file));
        console.log(JSON.stringify({ types, sdks }));
        process.exit();
      });
      pulumi.runtime.setMocks({ call: () => ({}), newResource }).then(() => {
        new (require("pulumi-hcloud-nodegroup").NodeGroup)("workers", { ...${JSON.stringify(argsOf())}, ...${argsSource} });
      });`;
    const cwd = path.join(__dirname, "../../..");
    const { stdout, stderr } = spawnSync(process.execPath, ["-e", program], {
      cwd,
      encoding: "utf8",
    });
    expect(stdout, stderr).to.not.be.empty;
    return { ...JSON.parse(stdout), stderr };
  }

  it("keeps its children's types and names, which are in users' URNs", async () => {
    const nodeLabels = { "node-role.kubernetes.io/worker": "true" };
    await up({
      maxSize: 3,
      autoscaler: true,
      controller: true,
      placementGroup: "spread",
      firewallRules: [],
      nodeLabels,
    });
    const parentType = (urn = "") => urn.split("::")[2]?.split(/[$:]/).pop();
    const lines = stack.resources
      .filter(({ type }) => type !== "pulumi:pulumi:Stack")
      .map(({ type, name, after }) => `${parentType(after[0])} > ${type} ${name}`);
    expect(lines).to.have.members([
      "Stack > hcloud-nodegroup:index:NodeGroup workers",
      "NodeGroup > pulumi-nodejs:dynamic/hcloud-nodegroup:ServerGroup workers",
      "NodeGroup > pulumi-nodejs:dynamic/hcloud-nodegroup:Rollout workers",
      "NodeGroup > pulumi-nodejs:dynamic/hcloud-nodegroup:Placement workers",
      "NodeGroup > pulumi-nodejs:dynamic/hcloud-nodegroup:Controller workers",
      "NodeGroup > hcloud:index/placementGroup:PlacementGroup workers-0",
      "NodeGroup > hcloud:index/firewall:Firewall workers",
      "NodeGroup > pulumi:providers:hcloud workers",
      "NodeGroup > hcloud-nodegroup:index:ClusterAutoscaler workers",
      "ClusterAutoscaler > pulumi-nodejs:dynamic/hcloud-nodegroup:Preflight workers",
      "ClusterAutoscaler > pulumi:providers:kubernetes workers",
      "ClusterAutoscaler > kubernetes:core/v1:Secret workers-hcloud-config",
      "ClusterAutoscaler > kubernetes:helm.sh/v3:Release workers",
      "ClusterAutoscaler > kubernetes:core/v1:ServiceAccount workers-node-labeler",
      "ClusterAutoscaler > kubernetes:rbac.authorization.k8s.io/v1:ClusterRole workers-node-labeler",
      "ClusterAutoscaler > kubernetes:rbac.authorization.k8s.io/v1:ClusterRoleBinding workers-node-labeler",
      "ClusterAutoscaler > kubernetes:core/v1:ConfigMap workers-node-labeler",
      "ClusterAutoscaler > kubernetes:apps/v1:Deployment workers-node-labeler",
    ]);
  });

  it("has a Controller after its roll, and only if one is to be installed", async () => {
    await up({ controller: true });
    expect(stack.follows(stack.one("Controller"), stack.one("Rollout"))).to.equal(true);
    await up({ controller: { install: false } });
    expect(stack.all("Controller")).to.be.empty;
  });

  it("takes a controller under mocks that only echo, as a user's tests have them", async () => {
    await up({ controller: true }, { providers: false });
    expect(stack.one("Controller").inputs.options).to.include({ namespace: "kube-system" });
  });

  it("needs no plugin and loads no provider's SDK unless an option asks for it", () => {
    const { types, sdks } = runAlone("{}");
    expect(sdks).to.be.empty;
    expect(types.filter((type: string) => !type.startsWith("pulumi:"))).to.deep.equal([
      "hcloud-nodegroup:index:NodeGroup",
      "pulumi-nodejs:dynamic/hcloud-nodegroup:ServerGroup",
      "pulumi-nodejs:dynamic/hcloud-nodegroup:Rollout",
    ]);
  });

  it("gives no toleration for a startup taint, and accepts the hash from before its move", async () => {
    const before = await up({ size: 0, taints: ["a:NoSchedule", "cni:NoExecute"] });
    const hash = await valueOf(before.userDataHash);
    stack = new MockedStack(world);
    const group = await up({ size: 0, taints: ["a:NoSchedule"], startupTaints: ["cni:NoExecute"] });
    expect((await valueOf(group.tolerations)).map(({ key }: any) => key)).to.deep.equal(["a"]);
    expect(stack.one("Rollout").inputs.template.equivalentHashes).to.deep.equal([hash]);
  });

  it("selects every pool for a firewall, and for a balancer once it has had locations", async () => {
    const selectorsOf = async (args: Args) => {
      const { groupId, memberSelector, serverSelector } = await up({ size: 0, ...args });
      const values = await valueOf({ groupId, memberSelector, serverSelector });
      return [values.memberSelector, values.serverSelector].map((text) =>
        text.replaceAll(values.groupId, "g"),
      );
    };
    const all = "hcloud/node-group in (g,g-ash,g-fsn1,g-hel1,g-hil,g-nbg1,g-sin)";
    const staying = ",!hcloud-nodegroup/exclude-from-load-balancers";
    expect(await selectorsOf({})).to.eql([all, `hcloud/node-group=g${staying}`]);
    for (const args of [{ location: undefined, locations: ["nbg1", "fsn1"] }, {}]) {
      expect(await selectorsOf(args)).to.eql([all, all + staying]);
    }
  });

  it("has one firewall and shares its placement groups, whatever its locations", async () => {
    const args = { size: 12, placementGroup: "spread", firewallRules: [SSH] };
    const children = () => stack.resources.filter(({ type }) => type.startsWith("hcloud:"));
    await up(args);
    const before = children().map(({ name, id }) => [name, id]);
    expect(before).to.have.length(3);

    await up({ ...args, location: undefined, locations: ["nbg1", "fsn1", "hel1"] });
    expect(children().map(({ name, id }) => [name, id])).to.have.deep.members(before);
    const servers = world.hetzner.servers().filter(({ status }) => status !== "deleting");
    const applied = await firewallSelectors();
    expect(servers).to.have.length(12);
    expect(new Set(servers.map(({ location }) => location)).size).to.equal(3);
    for (const { labels, placementGroup } of servers) {
      expect(applied.filter((selector) => parseSelector(selector)(labels))).to.have.length(1);
      expect(children().map(({ id }) => id)).to.include(`${placementGroup}`);
    }
  });

  it("has outputs that describe the group, of which only the autoscaler's config is secret", async () => {
    const group = await up({ size: 2, taints: ["a=b:NoSchedule", "c:NoExecute"] });
    const [server] = world.hetzner.servers();
    const id = server.labels["hcloud/node-group"];
    const { groupId, serverSelector, userDataHash, nodeSelector, tolerations } = group;
    const plain = { groupId, serverSelector, userDataHash, nodeSelector, tolerations };

    expect(id).to.match(/^sim-workers-\w{5}$/);
    expect(await valueOf(plain)).to.deep.equal({
      groupId: id,
      serverSelector: `hcloud/node-group=${id},!hcloud-nodegroup/exclude-from-load-balancers`,
      userDataHash: server.labels["hcloud-nodegroup/user-data-hash"],
      nodeSelector: { "hcloud-nodegroup/name": "workers" },
      tolerations: [
        { key: "a", operator: "Equal", value: "b", effect: "NoSchedule" },
        { key: "c", operator: "Equal", value: "", effect: "NoExecute" },
      ],
    });
    const servers = await valueOf(group.servers);
    expect(servers).to.have.length(2);
    expect(servers.find(({ name }: any) => name === server.name)).to.include({
      id: server.id,
      serverType: "cpx32",
      location: "nbg1",
      ipv4: server.ipv4,
    });
    expect((await valueOf(group.lastRollout)).created).to.have.length(2);
    expect((await valueOf(group.autoscalerConfig)).cloudInit).to.equal(server.userData);
    expect(await pulumi.isSecret(group.autoscalerConfig)).to.equal(true);
    expect(await pulumi.isSecret(pulumi.output([plain, group.servers, group.lastRollout]))).to.eql(
      false,
    );
  });

  it("takes the ids of the user's own network and key, and is destroyed before them", async () => {
    await stack.up(() => {
      const network = new hcloud.Network("own", { ipRange: "10.0.0.0/16" });
      const key = new hcloud.SshKey("own", { publicKey: "ssh-ed25519 AAAA" });
      const cluster = { network: network.id, sshKeys: [key.id.apply(Number)] };
      new NodeGroup("workers", argsOf({ cluster }));
    });
    const [network, key] = [stack.one("Network"), stack.one("SshKey")];
    const [{ privateNets, sshKeys }] = world.hetzner.servers();
    expect([privateNets[0].network, ...sshKeys].map(String)).to.deep.equal([network.id, key.id]);
    for (const own of [network, key])
      expect(stack.follows(stack.one("ServerGroup"), own)).to.be.true;
  });

  describe("placementGroup", () => {
    const counts: [string, Args, number][] = [
      ["no server", { size: 0 }, 1],
      ["nine servers and their surge", { size: 9 }, 1],
      ["ten servers, whose surge needs room", { size: 10 }, 2],
      [
        "ten servers and no surge",
        { size: 10, rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
        1,
      ],
      ["a surge in percent", { size: 16, rollingUpdate: { maxSurge: "50%" } }, 3],
      ["the ceiling, not the floor", { minSize: 1, maxSize: 25 }, 3],
    ];
    for (const [rule, args, count] of counts) {
      it(`makes ${count} for ${rule}`, async () => {
        await up({ placementGroup: "spread", ...args }, { providers: false });
        const groups = stack.all("PlacementGroup");
        expect(groups.map(({ inputs }) => inputs.type)).to.eql(Array(count).fill("spread"));
        const serverGroup = stack.one("ServerGroup");
        expect(serverGroup.inputs.placementGroupIds).to.have.members(groups.map(({ id }) => id));
        for (const group of groups) expect(stack.follows(serverGroup, group)).to.be.true;
      });
    }

    it("puts an eleventh server in a second one", async () => {
      await up({ placementGroup: "spread", size: 11 });
      const ids = world.hetzner.servers().map(({ placementGroup }) => `${placementGroup}`);
      expect(ids).to.have.length(11);
      expect([...new Set(ids)]).to.have.members(stack.all("PlacementGroup").map(({ id }) => id));
    });

    it("hands an autoscaled group's only one to the autoscaler", async () => {
      const group = await up({ placementGroup: "spread", maxSize: 9, autoscaler: true });
      const { placementGroup } = await valueOf(group.autoscalerConfig);
      expect(placementGroup).to.equal(stack.one("PlacementGroup").id);
    });

    it("refuses an autoscaled group that would need two", () => {
      const { types, stderr } = runAlone(
        `{ placementGroup: "spread", maxSize: 10, autoscaler: true }`,
      );
      expect(stderr).to.include("maxSize").and.include("maxSurge").and.include("10");
      expect(types.join()).not.to.include("Release");
    });
  });

  describe("firewallRules", () => {
    const changingCalls = () =>
      world.hetzner.requests
        .filter(({ method }) => method !== "GET")
        .map(({ path }) => path.split("/").pop());

    it("become a firewall, in the form that the plugin takes, that outlives the servers", async () => {
      await up({ firewallRules: [{ ...SSH, description: pulumi.output("ssh") }] });
      const firewall = stack.one("Firewall");
      expect(firewall.inputs.rules).to.deep.equal([
        { ...SSH, port: "22", sourceIps: ["203.0.113.7/32"], description: "ssh" },
      ]);
      expect(firewall.ignoreChanges).to.deep.equal(["applyTos"]);
      expect(stack.follows(stack.one("ServerGroup"), firewall)).to.be.true;
    });

    it("cover the group's selector from before the first server until after the last", async () => {
      const group = await up({ firewallRules: [SSH] });
      const [{ id }] = world.hetzner.servers();
      expect(await firewallSelectors()).to.deep.equal([
        `hcloud/node-group=${await valueOf(group.groupId)}`,
      ]);

      await stack.destroy();
      expect(changingCalls().filter((call) => call !== "shutdown")).to.deep.equal([
        "apply_to_resources",
        "servers",
        `${id}`,
        "remove_from_resources",
      ]);
    });
  });

  describe("the Hetzner token and endpoint", () => {
    const [OF_PROVIDER, OF_CONFIG] = ["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"];
    const config = { "hcloud:token": "config\n", "hcloud:endpoint": OF_CONFIG };
    const provider = (args: object = { token: "provider", endpoint: OF_PROVIDER }) =>
      new hcloud.Provider("explicit", args);

    const cases: [string, () => object, string | undefined, [string, string]][] = [
      ["the arg first", () => ({ provider: provider() }), "arg", ["arg", OF_PROVIDER]],
      ["then `provider`", () => ({ provider: provider() }), undefined, ["provider", OF_PROVIDER]],
      [
        "or a list of `providers`",
        () => ({ providers: [provider()] }),
        undefined,
        ["provider", OF_PROVIDER],
      ],
      [
        "or a map of them",
        () => ({ providers: { hcloud: provider() } }),
        undefined,
        ["provider", OF_PROVIDER],
      ],
      [
        "or a parent's",
        () => ({
          parent: new pulumi.ComponentResource(
            "test:index:Parent",
            "p",
            {},
            { providers: [provider()] },
          ),
        }),
        undefined,
        ["provider", OF_PROVIDER],
      ],
      ["then the config", () => ({}), undefined, ["config", OF_CONFIG]],
      [
        "also for what a provider lacks",
        () => ({ provider: provider({}) }),
        undefined,
        ["config", OF_CONFIG],
      ],
    ];
    for (const [rule, options, hcloudToken, expected] of cases) {
      it(`come from: ${rule}`, async () => {
        const args = argsOf({
          cluster: { hcloudToken },
          placementGroup: "spread",
          firewallRules: [],
        });
        await stack.up(() => new NodeGroup("workers", args, options()), {
          config,
          providers: false,
        });
        for (const { inputs, secretInputs } of [stack.one("ServerGroup"), stack.one("Rollout")]) {
          expect([inputs.hcloudToken, inputs.hcloudEndpoint]).to.deep.equal(expected);
          expect(secretInputs).to.include.members(["hcloudToken", "kubeconfig", "userData"]);
        }
      });
    }

    for (const option of ["provider", "providers"]) {
      it(`reach the hcloud children through \`${option}\``, async () => {
        const args = argsOf({
          cluster: { hcloudToken: undefined },
          placementGroup: "spread",
          firewallRules: [],
        });
        const options = () =>
          option === "provider" ? { provider: provider() } : { providers: [provider()] };
        await stack.up(() => new NodeGroup("workers", args, options()), { providers: false });
        for (const type of ["PlacementGroup", "Firewall"]) {
          expect(stack.one(type).provider).to.equal(stack.one("hcloud").urn);
        }
      });
    }

    it("reach the hcloud children from `cluster.hcloudToken` too", async () => {
      await up(
        { cluster: { hcloudToken: "arg" }, placementGroup: "spread", firewallRules: [] },
        { config, providers: false },
      );
      const { urn, inputs } = stack.one("hcloud");
      expect(inputs).to.include({ token: "arg", endpoint: OF_CONFIG });
      for (const type of ["PlacementGroup", "Firewall"])
        expect(stack.one(type).provider).to.equal(urn);
    });

    it("reach the autoscaler from the workspace's environment, not from that of the program", async () => {
      const { env } = process;
      process.env = { ...env, HCLOUD_TOKEN: "of-the-host-process" };
      try {
        await up({
          cluster: { hcloudToken: undefined },
          size: undefined,
          maxSize: 2,
          autoscaler: true,
        });
      } finally {
        process.env = env;
      }
      expect(stack.one("Secret").inputs.stringData.token).to.equal(world.hetzner.token);
      expect(stack.one("Preflight").secretInputs).to.include("token");
    });

    it("are left out of the state when only the environment has them", async () => {
      await up({ cluster: { hcloudToken: undefined } });
      expect(world.hetzner.servers()).to.have.length(1);
      expect(JSON.stringify(stack.resources)).not.to.include(world.hetzner.token);
    });
  });
});
