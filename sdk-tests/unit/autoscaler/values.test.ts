import { expect } from "chai";
import { createHash } from "node:crypto";
import type { Group } from "../../../src/autoscaler/group";
import { planInstallation } from "../../../src/autoscaler/installation";
import { parseOptions } from "../../../src/autoscaler/options";
import { releaseFor } from "../../../src/autoscaler/release";
import type { Setup } from "../../../src/autoscaler/review";
import type { SecretData } from "../../../src/autoscaler/secret";
import { helmValues, type ChartSettings } from "../../../src/autoscaler/values";
import { TaintKey } from "../../../src/model/keys";
import { UNKNOWN } from "../../../src/model/unknown";
import { ARM, CLUSTER, group, setup } from "../../support/autoscaler";

function install(groups: Group[], overrides: Partial<Setup> = {}, options = {}) {
  const { parsed, issues } = parseOptions(options);
  expect(issues).to.deep.equal([]);
  const { secret, settings } = planInstallation(setup(groups, overrides), parsed);
  const text = (secret as SecretData)["cluster-config"];
  const values: any = helmValues(settings as ChartSettings, "the-secret");
  return {
    text,
    config: JSON.parse(text.startsWith("{") ? text : atob(text)),
    values,
    checksum: values.podAnnotations["checksum/hcloud-cluster-config"],
  };
}

describe("the autoscaler's startup taints", () => {
  const cluster = { startupTaints: ["cni=true:NoExecute"] };
  const groups = () => [
    group("a", { cluster, startupTaints: ["gpu:NoSchedule", "cni:NoSchedule"] }),
    group("b", { cluster }),
  ];
  const told = (groups: Group[], flags = {}) =>
    Object.entries(install(groups, {}, { flags }).values.extraArgs)
      .filter(([name]) => /^startup-taint(_|$)/.test(name))
      .map(([, key]) => key);

  it("are each named once by their key, for all groups", () => {
    expect(told(groups())).to.deep.equal(["cni", "gpu"]);
    expect(told([group("a")])).to.deep.equal([]);
  });

  it("add to those in flags, unless an empty list drops the flag", () => {
    expect(told(groups(), { "startup-taint": ["csi", "gpu"] })).to.deep.equal([
      "csi",
      "gpu",
      "cni",
    ]);
    expect(told([group("a")], { "startup-taint": "csi" })).to.deep.equal(["csi"]);
    expect(told(groups(), { "startup-taint": [] })).to.deep.equal([]);
  });

  it("are in the user data, and not among the taints that a pod must tolerate", () => {
    const { cloudInit, taints } = install(groups()).config.nodeConfigs["prod-b-abcde"];
    expect(cloudInit).to.include("cni=true:NoExecute");
    expect(taints).to.deep.equal([]);
  });

  it("are never patched in by the labeler", () => {
    const bootstrap = { custom: { userData: "#!/bin/sh\n./join\n" } };
    const scripted = group("a", { cluster: { ...cluster, bootstrap } });
    const { labeler } = planInstallation(setup([scripted]), parseOptions({}).parsed);
    expect(labeler).to.have.nested.property("pools[0].taints").that.deep.equals([]);
  });
});

describe("the autoscaler's cluster config", () => {
  it("describes a group of zero servers in full", () => {
    const args = {
      nodeLabels: { "node-role.kubernetes.io/worker": "true" },
      taints: ["class=limited:NoSchedule", "dedicated:NoExecute"],
      serverLabels: { cost: "ci" },
    };
    const { config } = install([group("ci", args, { placementGroupIds: [7] })]);
    const { cloudInit, ...entry } = config.nodeConfigs["prod-ci-abcde"];
    const automatic = { "hcloud-nodegroup/cluster": "prod", "hcloud-nodegroup/name": "ci" };
    expect(entry).to.deep.equal({
      labels: { ...automatic, ...args.nodeLabels, "kubernetes.io/os": "linux" },
      taints: [
        { key: "class", value: "limited", effect: "NoSchedule" },
        { key: "dedicated", value: "", effect: "NoExecute" },
      ],
      serverLabels: {
        ...automatic,
        cost: "ci",
        "hcloud/node-group": "prod-ci-abcde",
        "hcloud-nodegroup/user-data-hash": "0123abcd",
      },
      imagesForArch: { amd64: "ubuntu-24.04" },
      placementGroup: "7",
    });
    expect(cloudInit).to.include("the-join-token").and.include(TaintKey.unlabeled);
  });

  it("names the zone that the cloud controller will give, so pods that select it scale from zero", () => {
    const { config } = install([group("a", { cluster: { externalCloudProvider: true } })]);
    expect(config.nodeConfigs["prod-a-abcde"].labels).to.include({
      "topology.kubernetes.io/zone": "nbg1-dc3",
    });
  });

  it("has a global image for each architecture in use, and never an empty one", () => {
    const web = group("web", {}, { images: { x86: "123", arm: "a-fallback's" } });
    expect(install([web]).config.imagesForArch).to.deep.equal({ amd64: "123" });
    expect(install([group("arm", {}, ARM), web]).config.imagesForArch).to.deep.equal({
      amd64: "123",
      arm64: "debian-13",
    });
  });

  it("leaves out a group whose type is withdrawn, which would stop the others", () => {
    const { config, values } = install([{ ...group("old"), withdrawn: true }, group("web")]);
    expect(config.nodeConfigs).to.have.all.keys("prod-web-abcde");
    expect(values.autoscalingGroups.map(({ name }: any) => name)).to.eql(["prod-web-abcde"]);
  });

  it("is a mounted file from 1.33", () => {
    const { text, values } = install([group("web")], { release: "1.33.0" });
    expect(text).to.match(/^\{/);
    expect(values.extraEnv.HCLOUD_CLUSTER_CONFIG_FILE).to.equal("/etc/hcloud/cluster-config");
    expect(values.extraVolumeSecrets.hcloud).to.eql({
      name: "the-secret",
      mountPath: "/etc/hcloud",
    });
    expect(values.extraEnvSecrets).to.eql({ HCLOUD_TOKEN: { name: "the-secret", key: "token" } });
  });

  it("is base64 in the environment before that", () => {
    const { text, values } = install([group("web")], { release: "1.32.7" });
    expect(atob(text)).to.match(/^\{"imagesForArch"/);
    expect(values.extraEnvSecrets.HCLOUD_CLUSTER_CONFIG.key).to.equal("cluster-config");
    expect(values.extraEnv).not.to.have.property("HCLOUD_CLUSTER_CONFIG_FILE");
    expect(values).not.to.have.property("extraVolumeSecrets");
  });

  for (const field of ["groupId", "template", "userData", "withdrawn"]) {
    it(`is unknown while a group's ${field} is`, () => {
      const groups = [group("web"), { ...group("new"), [field]: UNKNOWN }];
      const plan = planInstallation(setup(groups), parseOptions({}).parsed);
      expect(plan).to.include({ secret: UNKNOWN, settings: UNKNOWN });
    });
  }
});

describe("the config's checksum", () => {
  const { checksum, text } = install([group("a"), group("b")]);

  it("changes with the token and with the config", () => {
    const bootstrap = { k3s: { ...CLUSTER.bootstrap.k3s, token: "rotated" } };
    const changed = [
      install([group("a"), group("b")], { token: "another" }),
      install([group("a"), group("b", { cluster: { bootstrap } })]),
      install([group("a"), group("b", { nodeLabels: { team: "x" } })]),
    ];
    for (const other of changed) expect(other.checksum).not.to.equal(checksum);
  });

  it("changes with nothing else", () => {
    const groups = [group("b", { maxSize: 9 }), group("a", { expireAfter: "30d" })];
    expect(install(groups, {}, { flags: { v: 3 } }).checksum).to.equal(checksum);
  });

  it("cannot be had from the config alone", () => {
    expect(checksum).not.to.equal(createHash("sha256").update(text).digest("hex"));
    expect(install([group("a"), group("b")], { token: "a guess" }).text).to.equal(text);
  });
});

describe("the autoscaler's Helm values", () => {
  it("name each pool, and hold what its servers share as strings", () => {
    const template = { networkId: 12345678, sshKeyIds: [3, 4], publicIpv4: false };
    const endpoint = 'http://127.0.0.1:1/"v1';
    const { values } = install([group("web", { minSize: 2 }, template)], { endpoint });
    expect(values.autoscalingGroups).to.deep.equal([
      { name: "prod-web-abcde", minSize: 2, maxSize: 5, instanceType: "cpx32", region: "nbg1" },
    ]);
    expect(values.image).to.deep.equal({ tag: "v1.34.5" });
    expect(values.extraEnv).to.include({
      HCLOUD_NETWORK: "12345678",
      HCLOUD_SSH_KEY: "3",
      HCLOUD_PUBLIC_IPV4: "false",
      HCLOUD_PUBLIC_IPV6: "true",
      HCLOUD_ENDPOINT: 'http://127.0.0.1:1/\\"v1',
    });
    expect(JSON.stringify(values)).not.to.match(/the-(join|hetzner)-token/);
  });

  it("follow the Kubernetes version, past the end of our table too", () => {
    const releases = [33, 36, 41].map((minor) => releaseFor({ major: 1, minor, patch: 9 }));
    expect(releases).to.deep.equal(["1.33.6", "1.36.1", "1.41.0"]);
  });

  it("rank groups by priority, with anchored patterns, and then do not balance them", () => {
    const { values } = install([group("a", { priority: 10 }), group("b"), group("c")]);
    expect(values.expanderPriorities).to.deep.equal({
      0: ["^prod-b-abcde$", "^prod-c-abcde$"],
      10: ["^prod-a-abcde$"],
    });
    expect(values.extraArgs.expander).to.equal("priority,least-waste");
    expect(values.extraArgs).not.to.have.property("balance-similar-node-groups");
  });

  it("balance groups that have no priority", () => {
    expect(install([group("a"), group("b")]).values.extraArgs).to.include({
      expander: "least-waste",
      "balance-similar-node-groups": "true",
      "balancing-ignore-label": "hcloud/node-group",
      "balancing-ignore-label_1": "hcloud-nodegroup/name",
    });
  });

  it("do not claim the priority ConfigMap for a lone group", () => {
    expect(install([group("a", { priority: 1 })]).values).not.to.have.property(
      "expanderPriorities",
    );
  });

  it("give a node longer to join than a roll does", () => {
    const slow = group("slow", { rollingUpdate: { joinTimeout: "30m30s" } });
    const limit = (groups: Group[]) => install(groups).values.extraArgs["max-node-provision-time"];
    expect([limit([group("a")]), limit([group("a"), slow])]).to.deep.equal(["15m", "36m"]);
  });

  it("take the user's flags over ours, as text", () => {
    const flags = {
      "--v": 4,
      "max-nodes-total": 1000000,
      "startup-taint": ["a", "b"],
      "skip-nodes-with-system-pods": [],
      "skip-nodes-with-local-storage": true,
      expander: undefined,
    };
    expect(install([group("a")], {}, { flags }).values.extraArgs).to.deep.equal({
      v: "4",
      expander: "least-waste",
      "max-node-provision-time": "15m",
      "max-nodes-total": "1000000",
      "startup-taint": "a",
      "startup-taint_1": "b",
      "skip-nodes-with-local-storage": "true",
    });
  });

  it("take the user's values over ours, by Helm's rule", () => {
    const given = {
      image: { repository: "mirror/ca" },
      tolerations: [{ key: "a" }],
      affinity: null,
    };
    const { values } = install([group("a")], {}, { values: given });
    expect(values.image).to.deep.equal({ repository: "mirror/ca", tag: "v1.34.5" });
    expect(values.tolerations).to.deep.equal([{ key: "a" }]);
    expect(values).not.to.have.property("affinity");
  });
});
