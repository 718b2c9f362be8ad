// The examples run here as they are, on the built package. The mocks stand in for the plugins, and
// the groups' real providers boot the examples' user data in the simulator.

import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";
import { JOIN_SERVER, JOIN_TOKEN } from "../../src/testing";
import { TALOS_WORKER } from "../support/bootstrap";
import { MockedStack, valueOf, type MockOptions } from "../support/mockedStack";
import { createWorld } from "../support/virtualStack";

const EXAMPLES = path.join(__dirname, "../../examples");

function run(stack: MockedStack, example: string, options: MockOptions): Promise<any> {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- loading it is running it
  return stack.up(() => require(path.join(EXAMPLES, example)), options);
}

function projectConfig(values: Record<string, string>) {
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [`project:${key}`, value]),
  );
}

/** Adds a server to each pool, from nothing but what the autoscaler's release is given. */
async function scaleEachPool(stack: MockedStack, release: string) {
  const { world } = stack;
  const { autoscalingGroups, extraEnv } = stack.one("Release", release).inputs.values;
  const { stringData } = stack.one("Secret", `${release}-hcloud-config`).inputs;
  const { nodeConfigs } = JSON.parse(stringData["cluster-config"]);
  const nodes = [];
  for (const { name, instanceType: serverType, region: location } of autoscalingGroups) {
    const pool = { name, serverType, location, network: extraEnv.HCLOUD_NETWORK };
    const server = await world.clock.run(world.scaleUp(pool, nodeConfigs[name]));
    await world.clock.advance(60_000);
    expect(world.kubernetes.isReady(server.name)).to.equal(true);
    nodes.push({ server, node: world.kubernetes.node(server.name)! });
  }
  return nodes;
}

describe("the examples", () => {
  for (const example of ["k3s-cluster", "talos-private", "three-locations"]) {
    it(`${example} is a project whose README names its settings and its packages`, () => {
      const read = (file: string) => fs.readFileSync(path.join(EXAMPLES, example, file), "utf8");
      expect(YAML.parse(read("Pulumi.yaml"))).to.include({ name: example, main: "index.ts" });
      const files = fs.readdirSync(path.join(EXAMPLES, example));
      const source = files
        .filter((file) => file.endsWith(".ts"))
        .map(read)
        .join("\n");
      const all = (pattern: RegExp) => [...source.matchAll(pattern)].map((match) => match[1]);

      const settings = all(/config\.\w+(?:<.*>)?\("(\w+)"\)/g);
      expect(settings).to.include("kubernetesVersion");
      for (const key of settings)
        expect(read("README.md")).to.match(new RegExp(`[\` ]${key}[\` ]`));
      const install = /npm install .*/.exec(read("README.md"))![0].split(/[ `]/);
      expect(install).to.include.members(all(/from "(@pulumi\/\w+)"/g));
    });
  }

  describe("k3s-cluster", () => {
    const world = createWorld({ kubernetes: { version: "1.34.3" } });
    const stack = new MockedStack(world);
    const AGENT_TOKEN = `K10${"ab".repeat(32)}::node:0123456789abcdef`;
    const stdout: Record<string, string> = {
      "cat /etc/rancher/k3s/k3s.yaml": world.clusterArgs.kubeconfig,
      "cat /var/lib/rancher/k3s/server/agent-token": AGENT_TOKEN,
    };
    let outputs: any;

    before(async () => {
      world.machines.revokeToken(JOIN_TOKEN);
      world.machines.acceptToken(AGENT_TOKEN);
      outputs = await run(stack, "k3s-cluster", {
        config: { "hcloud:token": world.hetzner.token },
        async play({ type, name, inputs }) {
          if (name === "cloud-controller") await world.machines.setCloudController(true);
          if (type.endsWith(":Server")) return { ipv4Address: "203.0.113.7" };
          if (type.endsWith(":Command")) return { stdout: stdout[inputs.create] };
          if (type.endsWith(":PrivateKey")) return { privateKeyOpenssh: "the key" };
        },
      });
    });

    it("installs the workers' version of k3s, at the address that they join", () => {
      const [{ ip }] = stack.one("Server").inputs.networks;
      expect(`https://${ip}:6443`).to.equal(JOIN_SERVER);
      const { create, stdin } = stack.one("Command", "k3s").inputs;
      expect(create).to.equal(`sh -s 'v1.34.3+k3s1' ${ip} 203.0.113.7`);
      const config = YAML.parse(/<<EOF\n([^]+)\nEOF/.exec(stdin)![1]);
      expect(config).to.deep.include({
        "tls-san": ["$public_ip"],
        "disable-cloud-controller": true,
        "kubelet-arg": ["cloud-provider=external"],
      });
    });

    it("fetches a kubeconfig for the public address, and keeps it and the token secret", async () => {
      expect(await valueOf(outputs.kubeconfig)).to.include("server: https://203.0.113.7:6443");
      for (const name of ["kubeconfig", "agent-token"]) {
        const { secretOutputs, inputs } = stack.one("Command", name);
        expect(secretOutputs).to.include("stdout");
        expect(inputs.logging).to.equal("stderr");
      }
    });

    it("gives the cloud controller the token and the network", () => {
      const { networking, env } = stack.one("Release", "cloud-controller").inputs.values;
      const secret = stack.one("Secret", "hcloud");
      const read = ({ valueFrom: { secretKeyRef } }: any) =>
        secretKeyRef.name === secret.outputs.metadata.name &&
        secret.inputs.stringData[secretKeyRef.key];
      expect(read(networking.network)).to.equal(stack.one("Network").id);
      expect(read(env.HCLOUD_TOKEN)).to.equal(world.hetzner.token);
    });

    it("makes the groups after all that they need, and so destroys them first", () => {
      const chain = [
        stack.one("NetworkSubnet"),
        stack.one("Server"),
        stack.one("Command", "k3s"),
        stack.one("Release", "cloud-controller"),
      ];
      for (const group of stack.all("ServerGroup")) {
        for (const earlier of chain) expect(stack.follows(group, earlier), earlier.type).to.be.true;
      }
      expect(stack.follows(stack.one("Release", "ci"), stack.one("ServerGroup", "ci"))).to.be.true;
    });

    it("starts two initialized workers, and no CI node", async () => {
      const nodes = world.kubernetes.nodes();
      expect(nodes).to.have.length(2);
      for (const { metadata, spec } of nodes) {
        expect(metadata.labels).to.include({ "node-role.kubernetes.io/worker": "true" });
        expect(spec?.taints ?? []).to.be.empty;
      }
      const servers = await valueOf(outputs.workerServers);
      expect(servers.filter((s: any) => s.privateIp.startsWith("10.0."))).to.have.length(2);
    });

    it("scales the CI pool from zero into a node that fits the exported pod spec", async () => {
      const [{ node }, ...others] = await scaleEachPool(stack, "ci");
      const { nodeSelector, tolerations } = await valueOf(outputs.ciPodSpec);
      const taint = { key: "dedicated", value: "ci", effect: "NoSchedule" };
      expect(others).to.be.empty;
      expect(node.metadata.labels).to.include(nodeSelector);
      expect(node.spec?.taints).to.deep.equal([taint]);
      expect(tolerations).to.deep.equal([{ ...taint, operator: "Equal" }]);
    });

    it("leaves no worker when it is destroyed", async () => {
      await stack.destroy();
      expect(world.hetzner.servers()).to.be.empty;
    });
  });

  it("talos-private joins three workers on the network, from the snapshot", async () => {
    const world = createWorld({ kubernetes: { version: "1.34.3" } });
    const stack = new MockedStack(world);
    const network = world.hetzner.addNetwork("talos");
    const snapshot = world.hetzner.addSnapshot({ labels: { os: "talos" } });
    const outputs = await run(stack, "talos-private", {
      config: projectConfig({
        kubeconfig: world.clusterArgs.kubeconfig,
        kubernetesVersion: "1.34.3",
        machineConfig: TALOS_WORKER.replace("bbbbbb.clustertoken0000", JOIN_TOKEN),
        network: "talos",
      }),
    });

    const servers = world.hetzner.servers();
    expect(servers).to.have.length(3);
    for (const { name, image, privateNets, userData } of servers) {
      expect(world.kubernetes.isReady(name)).to.equal(true);
      expect([image.id, privateNets[0].network]).to.deep.equal([snapshot.id, network.id]);
      expect(YAML.parse(userData).machine.kubelet.nodeIP.validSubnets).to.include("10.0.0.0/8");
    }
    const addresses = servers.map(({ privateNets }) => privateNets[0].ip);
    expect(await valueOf(outputs.privateIps)).to.have.members(addresses);
  });

  it("three-locations has a node in each, and one autoscaler that adds to each", async () => {
    const world = createWorld({ kubernetes: { version: "1.34.3" } });
    const stack = new MockedStack(world);
    world.hetzner.addNetwork("prod");
    const { kubeconfig } = world.clusterArgs;
    const cluster = { kubeconfig, kubernetesVersion: "1.34.3", network: "prod" };
    await run(stack, "three-locations", {
      config: {
        "hcloud:token": world.hetzner.token,
        ...projectConfig({ ...cluster, server: JOIN_SERVER, token: JOIN_TOKEN }),
      },
    });

    const locations = ["fsn1", "nbg1", "hel1"];
    expect(world.hetzner.servers().map(({ location }) => location)).to.have.members(locations);
    expect(stack.one("Release").inputs.values.extraArgs).to.include({
      "balance-similar-node-groups": "true",
      "balancing-label": "hcloud-nodegroup/name",
    });
    const added = await scaleEachPool(stack, "general");
    expect(added.map(({ server }) => server.location)).to.have.members(locations);
    for (const { server, node } of added) {
      expect(node.metadata.labels).to.include({ "topology.kubernetes.io/region": server.location });
      expect(server.privateNets).to.have.length(1);
    }
  });
});
