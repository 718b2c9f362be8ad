// What the autoscaler assumes of a new node is what a new node has, and the other way round.

import { expect } from "chai";
import YAML from "yaml";
import { explainPod, type Registration } from "../../src";
import { nodeConfig } from "../../src/autoscaler/config";
import { groupShape } from "../../src/cli/shapes";
import { readGroup } from "../../src/components/groupSpec";
import { readGroupRecord } from "../../src/model/groupRecord";
import { formatTaint } from "../../src/model/labels";
import { JOIN_SERVER, JOIN_TOKEN } from "../../src/testing";
import { CLUSTER } from "../support/autoscaler";
import { type Args, createWorld, VirtualStack } from "../support/virtualStack";

const GPU = "gpu=true:NoSchedule";
const GPU_OBJECT = { key: "gpu", value: "true", effect: "NoSchedule" };
const CILIUM = "node.cilium.io/agent-not-ready=true:NoExecute";
const DECLARED = {
  nodeLabels: { team: "ml" },
  taints: ["class=limited:NoSchedule"],
  startupTaints: ["warming:NoSchedule"],
};

const joining = (bootstrap: Args, args: Args = {}) => ({ ...args, cluster: { bootstrap } });
const k3s = (config: unknown, args?: Args) =>
  joining({ k3s: { server: JOIN_SERVER, token: JOIN_TOKEN, config } }, args);
const rke2 = (config: unknown) =>
  joining({ rke2: { server: "https://10.0.0.2", token: JOIN_TOKEN, config } });
const kubeadm = (nodeRegistration: Args) =>
  joining({
    kubeadm: {
      endpoint: "10.0.0.2",
      token: JOIN_TOKEN,
      caCertHash: "ab".repeat(32),
      config: { nodeRegistration },
    },
  });

function talos(machine: Args, ...documents: Args[]) {
  const main = {
    machine: { type: "worker", token: "aaaaaa.machinetoken0000", ...machine },
    cluster: { token: JOIN_TOKEN, controlPlane: { endpoint: JOIN_SERVER } },
  };
  const machineConfig = [main, ...documents].map((each) => YAML.stringify(each)).join("---\n");
  return joining({ talos: { machineConfig } }, { image: "debian-12" });
}
const talos114 = (kubelet: Args, node: Args) =>
  talos({}, { kind: "KubeletConfig", ...kubelet }, { kind: "KubeNodeConfig", ...node });

const dropIn = (content: string, more: Args = {}) => ({
  cloudInit: { write_files: [{ path: "/etc/rancher/k3s/config.yaml.d/a.yaml", content, ...more }] },
});
const BOTH_APPENDED = `node-label+: [disk=ssd]\nnode-taint+: ["${GPU}"]\n`;

const custom = (flags = "") =>
  joining({
    custom: {
      userData: ({ nodeLabels, taints }: Registration) => `#!/bin/sh
export INSTALL_K3S_VERSION=v1.34.3+k3s1 K3S_URL=${JOIN_SERVER} K3S_TOKEN=${JOIN_TOKEN}
curl -sfL https://get.k3s.io | sh -s - agent --kubelet-arg provider-id=hcloud://$id ${flags} \\
  ${Object.entries(nodeLabels)
    .map(([key, value]) => `--node-label ${key}=${value} `)
    .join("")} \\
  ${taints.map((taint) => `--node-taint ${formatTaint(taint)}`).join(" ")}
`,
    },
  });

const [LABEL, TAINT] = [{ disk: "ssd" }, [GPU]];

// prettier-ignore
const WAYS: [way: string, args: Args, labels: Args, taints: string[], warning?: RegExp][] = [
  ["the group's args alone", k3s({}), {}, []],
  ["k3s's lists", k3s({ "node-label": ["disk=ssd"], "node-taint": [GPU] }), LABEL, TAINT],
  ["k3s's + keys", k3s({ "node-label+": ["disk=ssd"], "node-taint+": GPU }), LABEL, TAINT],
  ["k3s's config as text", k3s(`node-label: disk=ssd,bare\nnode-taint: ${GPU},a:NoExecute`), { ...LABEL, bare: "" }, [GPU, "a:NoExecute"]],
  ["RKE2's lists", rke2({ "node-label": "disk=ssd", "node-taint": [GPU] }), LABEL, TAINT],
  ["an appended kubelet flag", k3s({ "kubelet-arg": ["node-labels+=disk=ssd"] }), LABEL, []],
  ["a prepended kubelet flag", k3s({}, { kubeletArgs: ["node-labels-=disk=ssd"] }), LABEL, []],
  ["a drop-in", k3s({}, dropIn(BOTH_APPENDED)), LABEL, TAINT],
  ["an encoded drop-in", k3s({}, dropIn(btoa(BOTH_APPENDED), { encoding: "b64" })), LABEL, TAINT],
  ["a key that RKE2 skips", rke2({ "node-taints": [GPU] }), {}, [], /node-taints: has no effect.*group's taints/],
  ["a drop-in's key that RKE2 skips", { ...rke2({}), ...dropIn("labels: [disk=ssd]", { path: "/etc/rancher/rke2/config.yaml.d/a.yaml" }) }, {}, [], /\[0\] \(labels\): has no effect.*nodeLabels/],
  ["kubeadm's map of flags", kubeadm({ kubeletExtraArgs: { "node-labels": "disk=ssd" }, taints: [GPU_OBJECT] }), LABEL, TAINT],
  ["kubeadm's repeated flag", kubeadm({ kubeletExtraArgs: ["disk=hdd,a=b", "disk=ssd"].map((value) => ({ name: "node-labels", value })) }), { ...LABEL, a: "b" }, []],
  ["a key that kubeadm skips", kubeadm({ labels: LABEL }), {}, [], /labels: has no effect.*nodeLabels/],
  ["Talos's kubelet", talos({ kubelet: { extraArgs: { "node-labels": "disk=ssd" }, extraConfig: { registerWithTaints: [GPU_OBJECT] } } }), LABEL, TAINT],
  ["Talos's nodeLabels", talos({ nodeLabels: { disk: "ssd", rack: 7, team: "other" } }), { ...LABEL, rack: "7" }, []],
  ["Talos's nodeTaints", talos({ nodeLabels: LABEL, nodeTaints: { gpu: "true:NoSchedule" } }), {}, [], /machine\.nodeTaints.*group's taints/],
  ["Talos's nodeTaints that the group has", talos({ nodeLabels: LABEL, nodeTaints: { class: "limited:NoSchedule" } }), LABEL, []],
  ["Talos's label that a worker may not set", talos({ nodeLabels: { ...LABEL, "node-role.kubernetes.io/a": "" } }), {}, [], /node-role.*group's nodeLabels/],
  ["Talos's KubeletConfig", talos114({ extraArgs: { "node-labels": ["disk=ssd", "a=b"] }, config: { registerWithTaints: [GPU_OBJECT] } }, {}), { ...LABEL, a: "b" }, TAINT],
  ["Talos's KubeNodeConfig", talos114({}, { labels: LABEL, taints: { gpu: "true:NoSchedule", a: "NoExecute" } }), LABEL, [GPU, "a:NoExecute"]],
  ["a custom function", custom(), {}, []],
];

const warningsOf = ({ cluster, ...args }: Args) => {
  const group = { serverType: "cpx32", location: "nbg1", ...DECLARED, ...args };
  const newest = { ...CLUSTER, kubernetesVersion: "1.37.0", ...cluster };
  const { issues, warnings } = readGroup("workers", { ...group, cluster: newest });
  expect(issues).to.deep.equal([]);
  return warnings.map(({ path, message }) => `${path}: ${message}`);
};

/** An empty group gets a server from the autoscaler, with no run to patch its Node. */
async function scaleFromZero({ cluster, ...args }: Args, externalCloudProvider = true) {
  const world = createWorld({ machines: { cloudController: true } });
  const stack = new VirtualStack(world);
  const sizes = { minSize: 0, maxSize: 2 };
  await stack.up({
    ...DECLARED,
    ...sizes,
    ...args,
    cluster: { ...cluster, externalCloudProvider },
  });
  const server = await world.clock.run(stack.scaleUp());
  await world.clock.advance(5 * 60_000);
  const node = world.kubernetes.node(server.name)!;
  const { template, settings } = stack.serverGroup!.outputs;
  const config = nodeConfig({ ...settings, groupId: stack.groupId, template, userData: "" });
  return {
    world,
    stack,
    has: { labels: node.metadata.labels!, taints: node.spec!.taints!.map(formatTaint as any) },
    assumed: {
      // What its Hetzner provider puts on a template itself, in every release.
      labels: {
        "kubernetes.io/hostname": server.name,
        "kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": config.labels["kubernetes.io/os"],
        "beta.kubernetes.io/instance-type": server.serverType.name,
        "topology.kubernetes.io/region": server.location,
        ...config.labels,
      },
      taints: config.taints.map(formatTaint),
    },
  };
}

/** The hash is not for pods to select, and the simulated cloud controller sets no zone. */
const comparable = (labels: Args) =>
  Object.fromEntries(
    Object.entries(labels).filter(([key]) => !/user-data-hash$|\/zone$|^failure-domain/.test(key)),
  );

describe("a new node and the autoscaler's template", () => {
  for (const [way, args, labels, taints, warning] of WAYS) {
    it(`agree on the labels and taints from ${way}`, async () => {
      const { has, assumed } = await scaleFromZero(args, !args.cluster.bootstrap.custom);
      expect(assumed.labels).to.include({ ...DECLARED.nodeLabels, ...labels });
      expect(assumed.taints).to.have.members([...DECLARED.taints, ...taints]);
      expect(has.taints).to.have.members([...assumed.taints, ...DECLARED.startupTaints]);
      // With no cloud controller it still assumes these two, and no config can take them away.
      const fromCloud = args.cluster.bootstrap.custom && {
        "beta.kubernetes.io/instance-type": "cpx32",
        "topology.kubernetes.io/region": "nbg1",
      };
      expect(comparable({ ...has.labels, ...fromCloud })).to.deep.equal(comparable(assumed.labels));

      expect(warningsOf(args)).to.have.length(warning ? 1 : 0);
      if (warning) expect(warningsOf(args)[0]).to.match(warning);
    });
  }

  it("agree on the labels of a cloud controller that only a Talos config asks for", async () => {
    const args = talos({ kubelet: { extraArgs: { "cloud-provider": "external" } } });
    const { has, assumed } = await scaleFromZero(args, false);
    expect(assumed.labels).to.include({ "topology.kubernetes.io/zone": "nbg1-dc3" });
    expect(comparable(has.labels)).to.deep.equal(comparable(assumed.labels));
  });

  it("agree on a label that the cloud controller overwrites", async () => {
    const { has, assumed } = await scaleFromZero(
      k3s({ "node-label": "topology.kubernetes.io/region=eu" }),
    );
    expect(comparable(has.labels)).to.deep.equal(comparable(assumed.labels));
  });

  it("agree on taints that a kubelet flag puts in the place of the config's", async () => {
    const config = { "node-taint": "a:NoSchedule", "kubelet-arg": `register-with-taints+=${GPU}` };
    const { has, assumed } = await scaleFromZero({ ...k3s(config), taints: [], startupTaints: [] });
    expect([has.taints, assumed.taints]).to.deep.equal([[GPU], [GPU]]);
    expect(warningsOf(k3s(config)).join()).to.match(/replaces a new node's other taints/);
  });

  for (const taint of [
    CILIUM,
    "startup-taint.cluster-autoscaler.kubernetes.io/driver:NoSchedule",
    "warming:NoExecute",
  ]) {
    it(`differ in a config's startup taint, which no pod has to tolerate: ${taint}`, async () => {
      const { has, assumed } = await scaleFromZero(k3s({ "node-taint": [taint] }));
      expect(has.taints).to.include(taint);
      expect(assumed.taints).to.deep.equal(DECLARED.taints);
    });
  }
});

describe("the labels and taints of a bootstrap's config", () => {
  const args = k3s({ "node-label": ["disk=ssd"], "node-taint": [GPU] });

  it("reach explain through the group's record, which says where to change them", async () => {
    const { world, stack } = await scaleFromZero({ ...args, taints: [] });
    const stored = world.kubernetes
      .configMaps()
      .find(({ metadata }) => metadata.name === stack.groupId);
    const record = readGroupRecord(Object.values(stored!.data!)[0])!;
    const fixesFor = (spec: Args) =>
      explainPod(
        { kind: "Pod", spec: { containers: [{ name: "a" }], ...spec } },
        [groupShape(record, [])],
        [],
      ).groups[0].reasons.map(({ fix }) => fix);

    const tolerations = [GPU_OBJECT];
    expect(fixesFor({ nodeSelector: LABEL, tolerations })).to.deep.equal([]);
    expect(fixesFor({}).join()).to.include(`remove "${GPU}" from the bootstrap's config`);
    expect(fixesFor({ nodeSelector: { disk: "hdd" }, tolerations })).to.deep.equal([
      "Change disk in the bootstrap's config, which sets it.",
    ]);
  });

  it("stay on the new nodes when they are moved there from the group's args", async () => {
    const world = createWorld();
    const stack = new VirtualStack(world);
    await stack.up({ nodeLabels: LABEL, taints: TAINT });
    await stack.up(args);
    const node = world.kubernetes.node(stack.members()[0].name)!;
    expect(node.metadata.labels).to.include(LABEL);
    expect(node.spec!.taints).to.deep.equal([GPU_OBJECT]);
  });

  it("do not make a successor unfit for having a taint that its predecessor lacks", async () => {
    const stack = new VirtualStack(createWorld());
    await stack.up({});
    const [old] = stack.members();
    await stack.up(args);
    expect(stack.members()).to.have.length(1).and.not.include(old);
  });

  it("are not put back on a node that has lost them", async () => {
    const world = createWorld();
    const stack = new VirtualStack(world);
    await stack.up(args);
    const [{ name }] = stack.members();
    world.kubernetes.patchNode(name, {
      metadata: { labels: { disk: null } },
      spec: { taints: [] },
    });
    expect((await stack.preview(args)).plan).to.deep.equal([]);
  });
});

describe("labels and taints in a script or a file", () => {
  const writes = (content: string) =>
    k3s({}, { cloudInit: { write_files: [{ path: "/a", content }] } });
  // prettier-ignore
  const cases: [what: string, args: Args, warning?: RegExp][] = [
    ["a custom function's own taint", custom(`--node-taint ${GPU}`), /custom\.userData: .*declare it in taints/],
    ["a custom function's own label", custom("--node-label=disk=ssd"), /declare it in nodeLabels/],
    ["a custom string's taint object", joining({ custom: { userData: "taints:\n- effect: NoSchedule\n  key: gpu" } }), /declare it in taints/],
    ["a custom string that repeats the group's", joining({ custom: { userData: "x --node-labels=team=ml --register-with-taints=class=limited:NoSchedule" } })],
    ["a startup taint", custom(`--node-taint ${CILIUM}`)],
    ["a kubelet's config file", writes("registerWithTaints:\n- key: gpu\n  effect: NoSchedule"), /^cloudInit: .*declare it in taints/],
    ["a command", k3s({}, { cloudInit: { runcmd: [["sh", "-c", "echo 'node-label+: disk=ssd' >>x"]] } }), /^cloudInit: .*nodeLabels/],
    ["a comment", writes(`# --node-taint ${GPU}`)],
    ["a drop-in's flag that drops the group's labels", k3s({}, dropIn("kubelet-arg+: [node-labels=a=b]")), /drop the group's labels; use nodeLabels/],
    ["a compressed drop-in", k3s({}, dropIn("H4sI", { encoding: "gz+b64" })), /cannot be read here/],
  ];

  for (const [what, args, warning] of cases) {
    it(`${warning ? "are warned of, with no quote" : "are no cause for a warning"}: ${what}`, () => {
      const warnings = warningsOf(args);
      expect(warnings).to.have.length(warning ? 1 : 0);
      if (warning)
        expect(warnings[0])
          .to.match(warning)
          .and.not.match(/gpu|ssd/);
    });
  }
});
