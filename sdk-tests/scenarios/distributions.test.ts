import { expect } from "chai";
import type { Registration } from "../../src";
import { JOIN_SERVER, JOIN_TOKEN, type SimulatedServer } from "../../src/testing";
import { TALOS_WORKER } from "../support/bootstrap";
import { createWorld, VirtualStack, type World } from "../support/virtualStack";

const ROLE = "node-role.kubernetes.io/worker";
const UNLABELED = "startup-taint.cluster-autoscaler.kubernetes.io/hcloud-nodegroup-unlabeled";

const TALOS_DOCUMENTS = `version: v1alpha1
machine: { type: worker, token: aaaaaa.machinetoken0000 }
cluster: { token: ${JOIN_TOKEN} }
---
{ apiVersion: v1alpha1, kind: KubeClusterConfig, endpoint: "${JOIN_SERVER}" }
---
{ apiVersion: v1alpha1, kind: KubeletConfig, image: "ghcr.io/siderolabs/kubelet:v1.30.0" }
---
{ apiVersion: v1alpha1, kind: KubeNodeConfig }
`;

function script(external: boolean) {
  return ({ nodeLabels, taints }: Registration) => {
    const flags = [
      ...Object.entries(nodeLabels).map(([key, value]) => `--node-label ${key}=${value}`),
      ...taints.map(({ key, value = "", effect }) => `--node-taint ${key}=${value}:${effect}`),
      external ? "--kubelet-arg cloud-provider=external" : "--kubelet-arg provider-id=hcloud://$id",
    ];
    return `#!/bin/sh
export INSTALL_K3S_VERSION=v1.34.3+k3s1 K3S_URL=${JOIN_SERVER} K3S_TOKEN=${JOIN_TOKEN}
curl -sfL https://get.k3s.io | sh -s - agent ${flags.join(" ")}
`;
  };
}

const joinCommand = `kubeadm join 10.0.0.2:6443 --token ${JOIN_TOKEN} \\
\t--discovery-token-ca-cert-hash sha256:${"ab".repeat(32)}\n`;
const talosWorker = TALOS_WORKER.replace("bbbbbb.clustertoken0000", JOIN_TOKEN);

const distributions = (external: boolean): [string, object, kubelet: string][] => [
  ["k3s", { k3s: { server: JOIN_SERVER, token: JOIN_TOKEN } }, "v1.34.3+k3s1"],
  ["RKE2", { rke2: { server: "https://10.0.0.2", token: JOIN_TOKEN } }, "v1.34.3+rke2r1"],
  ["kubeadm", { kubeadm: { joinCommand } }, "v1.34.3"],
  ["Talos", { talos: { machineConfig: talosWorker } }, "v1.34.3"],
  ["Talos 1.14", { talos: { machineConfig: TALOS_DOCUMENTS } }, "v1.34.3"],
  ["a custom function", { custom: { userData: script(external) } }, "v1.34.3+k3s1"],
];

/** Values that YAML 1.1 would read as something other than text. */
const LABELS = { team: "no", tier: "010", release: "1.30", empty: "" };
const TAINTS = [
  { key: "class", value: "limited", effect: "NoSchedule" },
  { key: "node-role.kubernetes.io/db", effect: "NoExecute" },
];

/** Each Node as it was when it registered, before anything could patch it. */
function recordRegistrations({ kubernetes }: World) {
  const first = new Map<string, any>();
  kubernetes.onChange(() => {
    for (const node of kubernetes.nodes()) {
      if (!first.has(node.metadata.name)) first.set(node.metadata.name, structuredClone(node));
    }
  });
  return first;
}

const ownTaints = (node: any) =>
  node.spec.taints.filter(({ key }: any) => !/^node\.(cloudprovider\.)?kubernetes\.io/.test(key));
const taintKeys = (node: any) => node.spec.taints.map(({ key }: any) => key);

describe("a server that boots its group's user data", () => {
  for (const network of [undefined, "prod"]) {
    for (const external of [false, true]) {
      const setting = `${network ? "a private" : "no"} network, ${external ? "a" : "no"} cloud controller`;

      for (const [name, bootstrap, kubelet] of distributions(external)) {
        it(`registers with the labels and taints, whoever made it: ${name}, ${setting}`, async () => {
          const world = createWorld({
            kubernetes: { version: "1.34.3" },
            machines: { cloudController: external, customUserData: "fail" },
          });
          const { id: networkId } = world.hetzner.addNetwork("prod");
          world.hetzner.addSnapshot({ labels: { os: "any" } });
          const registrations = recordRegistrations(world);
          const stack = new VirtualStack(world);
          const args = {
            cluster: { bootstrap, network, externalCloudProvider: external },
            image: "os=any",
            maxSize: 2,
            nodeLabels: { ...LABELS, [ROLE]: "true" },
            taints: ["class=limited:NoSchedule", "node-role.kubernetes.io/db:NoExecute"],
          };

          await stack.up(args);
          const [ours] = stack.members();
          const scaled = await world.clock.run(stack.scaleUp());
          await world.clock.advance(60_000);

          const startup = { key: UNLABELED, effect: "NoSchedule" };
          const cases: [SimulatedServer, object[]][] = [
            [ours, TAINTS],
            [scaled, [...TAINTS, startup]],
          ];
          for (const [server, taints] of cases) {
            const node = registrations.get(server.name);
            expect(node.metadata.labels)
              .to.include({ ...LABELS, "hcloud-nodegroup/name": "workers" })
              .and.not.have.property(ROLE);
            expect(ownTaints(node)).to.deep.equal(taints);
            expect(taintKeys(node).some((key: string) => /uninitialized/.test(key))).to.eql(
              external,
            );
            expect(node.status.nodeInfo.kubeletVersion).to.equal(kubelet);
            expect(server.privateNets.map((net) => net.network)).to.eql(network ? [networkId] : []);
          }

          // The labeler does this between runs. No server is replaced for it.
          await stack.up(args);
          expect(stack.members()).to.have.members([ours, scaled]);
          const hasProviderId = external || !name.startsWith("Talos");
          for (const server of [ours, scaled]) {
            const node = world.kubernetes.node(server.name)!;
            expect(node.metadata.labels).to.include({ ...LABELS, [ROLE]: "true" });
            expect(node.spec?.taints).to.have.deep.members(TAINTS);
            expect(node.spec?.providerID).to.eql(
              hasProviderId ? `hcloud://${server.id}` : undefined,
            );
          }
          expect((await stack.preview(args)).changed).to.equal(false);
        });
      }
    }
  }
});

describe("a group's image", () => {
  for (const [architecture, serverType, other, arch] of [
    ["x86", "cpx32", "arm", "amd64"],
    ["arm", "cax21", "x86", "arm64"],
  ] as const) {
    function setUp() {
      const world = createWorld();
      const snapshot = (age: number, forArchitecture: "x86" | "arm", os = "mine") =>
        world.hetzner.addSnapshot({
          labels: { os },
          architecture: forArchitecture,
          created: world.clock.now() - age * 1000,
        });
      const newest = snapshot(20, architecture);
      const older = snapshot(30, architecture);
      const foreign = snapshot(10, other);
      snapshot(5, architecture, "theirs");
      const system = (name: string) => world.hetzner.image(name, architecture)!;
      return { world, stack: new VirtualStack(world), newest, older, foreign, system };
    }

    const cases: [string, (made: ReturnType<typeof setUp>) => [unknown, { id: number }]][] = [
      ["default", ({ system }) => [undefined, system("ubuntu-24.04")]],
      ["name", ({ system }) => ["debian-13", system("debian-13")]],
      ["id as a number", ({ older }) => [older.id, older]],
      ["id as a string", ({ older }) => [`${older.id}`, older]],
      ["selector, which takes the newest", ({ newest }) => ["os=mine", newest]],
    ];
    for (const [way, pick] of cases) {
      it(`is found for ${architecture} by ${way}, also by the autoscaler`, async () => {
        const made = setUp();
        const { world, stack } = made;
        const [image, expected] = pick(made);
        const args = { serverType, image, maxSize: 2 };
        await stack.up(args);
        await world.clock.run(stack.scaleUp());
        await world.clock.advance(60_000);

        expect(stack.members().map((server) => server.image.id)).to.eql([expected.id, expected.id]);
        const nodes = world.kubernetes.nodes();
        expect(nodes.map(({ metadata }) => metadata.labels?.["kubernetes.io/arch"])).to.eql([
          arch,
          arch,
        ]);
        expect((await stack.preview(args)).plan).to.be.empty;
      });
    }

    it(`is refused at preview when its id is not for ${architecture}`, async () => {
      const { stack, foreign } = setUp();
      const error = await stack.preview({ serverType, image: foreign.id }).catch((e) => e);
      expect(error.message).to.include(`image: no image for ${architecture}`);
    });
  }
});
