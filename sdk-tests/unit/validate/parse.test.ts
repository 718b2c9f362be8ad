import { expect } from "chai";
import fc from "fast-check";
import { DISTRIBUTIONS } from "../../../src/bootstrap";
import { bootstrapKind, parseCluster, parseGroup } from "../../../src/validate/parse";
import { groupFields } from "../../../src/validate/shapes";
import { isKnown, UNKNOWN } from "../../../src/model/unknown";
import {
  accepted,
  argsWith,
  CLUSTER,
  expectIssue,
  itRefuses,
  SECRET,
} from "../../support/specArgs";

const k3s = CLUSTER.bootstrap.k3s;
const requiring = (...requirements: object[]) => ({ serverType: undefined, requirements });
const rule = { direction: "in", protocol: "tcp", port: "443", sourceIps: ["0.0.0.0/0"] };

describe("parseGroup", () => {
  it("fills in the defaults", () => {
    const automatic = { "hcloud-nodegroup/cluster": "prod", "hcloud-nodegroup/name": "workers" };
    expect(JSON.parse(JSON.stringify(accepted()))).to.deep.equal({
      clusterName: "prod",
      name: "workers",
      kubeconfig: CLUSTER.kubeconfig,
      kubernetesVersion: { major: 1, minor: 34, patch: 3 },
      bootstrap: { kind: "k3s", ...k3s, config: {} },
      sshKeys: [],
      publicIpv4: true,
      publicIpv6: true,
      externalCloudProvider: false,
      serverType: "cpx32",
      location: "nbg1",
      image: "ubuntu-24.04",
      fallbacks: [],
      minSize: 1,
      nodeLabels: automatic,
      serverLabels: automatic,
      taints: [],
      kubeletArgs: {},
      skipAwait: false,
      rollingUpdate: {
        maxSurge: { count: 1 },
        maxUnavailable: { count: 0 },
        joinTimeoutMs: 600_000,
        drainTimeoutMs: 900_000,
        minReadyTimeMs: 0,
        deleteAfterDrainTimeout: false,
        paused: false,
        parallel: false,
      },
    });
  });

  it("takes values as stack config and command output deliver them", () => {
    const spec = accepted({
      cluster: {
        network: 42,
        sshKeys: [7, "7", " My Key\n"],
        publicIpv6: "False",
        hcloudToken: "abc\n",
      },
      serverType: "CPX32 ",
      location: "NBG1",
      image: "Debian-13",
      size: "3",
      adopt: null,
      expireAfter: "720h",
      placementGroup: "Spread",
      fallbacks: [{ location: "FSN1", serverType: null }],
      rollingUpdate: { maxSurge: "25 %", maxUnavailable: "1", joinTimeout: "1h30m" },
    });
    expect(spec).to.deep.include({
      network: "42",
      sshKeys: ["7", "My Key"],
      publicIpv6: false,
      hcloudToken: "abc",
      serverType: "cpx32",
      location: "nbg1",
      image: "debian-13",
      minSize: 3,
      maxSize: 3,
      adopt: undefined,
      expireAfterMs: 720 * 3_600_000,
      placementGroup: "spread",
      fallbacks: [{ location: "fsn1" }],
    });
    expect(spec.rollingUpdate).to.deep.include({
      maxSurge: { percent: 25 },
      maxUnavailable: { count: 1 },
      joinTimeoutMs: 5_400_000,
    });
  });

  it("keeps the letter case of an image selector", () => {
    expect(accepted({ image: "os=Talos,v in (1,2)" }).image).to.equal("os=Talos,v in (1,2)");
  });

  it("reports every fault at once, and keeps the sound fields", () => {
    const { parsed, issues } = parseGroup(
      "workers",
      argsWith({ cluster: { name: 5 }, count: 2, taints: ["a", "b:NoSchedule", "c"] }),
      DISTRIBUTIONS,
    );
    expect(issues.map(({ path }) => path)).to.have.members([
      "cluster.name",
      "count",
      "taints[0]",
      "taints[2]",
    ]);
    expect(parsed).to.include({ taints: UNKNOWN, clusterName: UNKNOWN, location: "nbg1" });
  });

  it("names each required arg that is missing", () => {
    const paths = (args: unknown) =>
      parseGroup("w", args, DISTRIBUTIONS).issues.map(({ path }) => path);
    expect(paths(undefined)).to.deep.equal(["args"]);
    expect(paths({})).to.have.members(["cluster", "location", "serverType"]);
    expect(paths({ ...argsWith(), cluster: {} })).to.have.members([
      "cluster.name",
      "cluster.kubeconfig",
      "cluster.kubernetesVersion",
      "cluster.bootstrap",
    ]);
  });

  it("has a fault for each field that it leaves unknown, whatever it is given", () => {
    const changes = fc.dictionary(
      fc.constantFrom(...Object.keys(groupFields)),
      fc.anything({ maxDepth: 2 }),
      { maxKeys: 2 },
    );
    fc.assert(
      fc.property(changes, (changed) => {
        const { parsed, issues } = parseGroup(
          "workers",
          { ...argsWith(), ...changed },
          DISTRIBUTIONS,
        );
        expect(issues.length > 0 || isKnown(parsed)).to.equal(true);
        for (const { message } of issues) expect(message).not.to.match(/^Invalid/);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  describe("unknown keys", () =>
    itRefuses([
      ["labels", { labels: {} }, "labels", /mean nodeLabels/],
      ["cloudLabels", { cloudLabels: {} }, "cloudLabels", /mean serverLabels/],
      ["instanceType", { instanceType: "x" }, "instanceType", /mean serverType/],
      ["count", { count: 1 }, "count", /mean size/],
      ["snake case", { min_size: 1 }, "min_size", /mean minSize/],
      ["a typo", { tainst: [] }, "tainst", /mean taints/],
      ["a key whose value is unknown", { region: UNKNOWN }, "region", /mean location/],
      [
        "a key like no other",
        { cluster: { constructor: 1 } },
        "cluster.constructor",
        /Use name, kubeconfig/,
      ],
      ["a cluster's key on the group", { network: "a" }, "network", /under cluster/],
      ["a roll's key on the group", { maxSurge: 2 }, "maxSurge", /rollingUpdate/],
      [
        "a group's key on the cluster",
        { cluster: { taints: [] } },
        "cluster.taints",
        /on the group/,
      ],
      [
        "nodeLabels in a bootstrap",
        { cluster: { bootstrap: { k3s: { ...k3s, nodeLabels: {} } } } },
        "cluster.bootstrap.k3s.nodeLabels",
        /nodeLabels on the group/,
      ],
      [
        "nodeLabels in native config",
        { cluster: { bootstrap: { k3s: { ...k3s, config: { nodeLabels: {} } } } } },
        "cluster.bootstrap.k3s.config.nodeLabels",
        /on the group/,
      ],
      [
        "a typo in a list's entry",
        { taints: [{ key: "a", effect: "NoSchedule", vaule: "b" }] },
        "taints[0].vaule",
        /mean value/,
      ],
    ]));

  itRefuses([
    [
      "an API token with a space",
      { cluster: { hcloudToken: `Bearer ${SECRET}` } },
      "cluster.hcloudToken",
      /space/,
    ],
  ]);

  describe("sizes and timing", () => {
    it("allows an empty group, and one that scales from zero", () => {
      expect(accepted({ size: 0 })).to.include({ minSize: 0, maxSize: 0 });
      expect(accepted({ minSize: 0, maxSize: 5, autoscaler: { anything: UNKNOWN } })).to.include({
        minSize: 0,
        maxSize: 5,
      });
    });
    itRefuses([
      ["size beside minSize", { size: 2, minSize: 1 }, "size", /sets minSize and maxSize/],
      ["maxSize 0 alone", { maxSize: 0 }, "maxSize", /size: 0/],
      ["maxSize below minSize", { minSize: 3, maxSize: 2 }, "maxSize", /below the minSize of 3/],
      ["an autoscaler with no ceiling", { autoscaler: true }, "maxSize", /required/],
      [
        "the same with unknown options",
        { autoscaler: { version: UNKNOWN } },
        "maxSize",
        /required/,
      ],
      ["a size past the limit", { size: 5001 }, "size", /0 to 5000/],
      ["half a server", { size: 1.5 }, "size", /whole number/],
      ["NaN", { size: NaN }, "size", /NaN/],
      ["a negative priority", { priority: -1 }, "priority", /from 0/],
      ["a roll with no room", { rollingUpdate: { maxSurge: "0%" } }, "rollingUpdate", /both 0/],
      [
        "a fraction for a share",
        { rollingUpdate: { maxSurge: 0.25 } },
        "rollingUpdate.maxSurge",
        /percentage/,
      ],
      [
        "a duration with no unit",
        { rollingUpdate: { joinTimeout: 600 } },
        "rollingUpdate.joinTimeout",
        /ambiguous/,
      ],
      [
        "servers that expire as they join",
        { expireAfter: "10m" },
        "expireAfter",
        /joinTimeout \(10m\)/,
      ],
      ["a repair faster than a reboot", { repairAfter: "5s" }, "repairAfter", /from 1m/],
      ["a word for a boolean", { skipAwait: "maybe" }, "skipAwait", /true or false/],
    ]);
  });

  describe("hardware", () => {
    it("normalises requirements", () => {
      const { requirements } = accepted(
        requiring(
          { key: "kubernetes.io/arch", operator: "in", values: ["X86", "arm"] },
          { key: "CPU", operator: "Gt", values: [3] },
          { key: "category", operator: "Exists" },
        ),
      );
      expect(requirements).to.deep.equal([
        { key: "kubernetes.io/arch", operator: "In", values: ["amd64", "arm64"] },
        { key: "cpu", operator: "Gt", values: ["3"] },
        { key: "category", operator: "Exists", values: [] },
      ]);
    });

    it("takes hcloud.Firewall's rules, with bare addresses and numeric ports", () => {
      const [parsed] =
        accepted({
          firewallRules: [{ ...rule, protocol: "TCP", port: 22, sourceIps: ["1.2.3.4", "::/0"] }],
        }).firewallRules ?? [];
      expect(parsed).to.deep.equal({ ...rule, port: "22", sourceIps: ["1.2.3.4/32", "::/0"] });
    });

    itRefuses([
      [
        "a requirement on a label",
        requiring({ key: "type", operator: "Exists" }),
        "requirements[0].key",
        /nodeLabels/,
      ],
      [
        "a unit in a requirement",
        requiring({ key: "memory", operator: "Gt", values: ["8Gi"] }),
        "requirements[0].values[0]",
        /GB with no unit/,
      ],
      [
        "Gt on a word",
        requiring({ key: "category", operator: "Gt", values: [1] }),
        "requirements[0].operator",
        /compares numbers/,
      ],
      [
        "In with no values",
        requiring({ key: "cpu", operator: "In" }),
        "requirements[0].values",
        /at least one/,
      ],
      [
        "a type beside requirements",
        { requirements: [{ key: "cpu", operator: "Exists" }] },
        "requirements",
        /Keep one/,
      ],
      ["a datacenter", { location: "nbg1-dc3" }, "location", /"nbg1"/],
      ["an empty fallback", { fallbacks: [{}] }, "fallbacks[0]", /serverType, a location/],
      [
        "Talos with no image",
        { cluster: { bootstrap: { talos: { machineConfig: UNKNOWN } } } },
        "image",
        /required for Talos/,
      ],
      [
        "servers with no address",
        { cluster: { publicIpv4: false, publicIpv6: false } },
        "cluster.network",
        /required/,
      ],
      [
        "key material for a key's name",
        { cluster: { sshKeys: [`ssh-ed25519 AAAA${SECRET}`] } },
        "cluster.sshKeys[0]",
        /name or id/,
      ],
      [
        "tcp with no port",
        { firewallRules: [{ ...rule, port: undefined }] },
        "firewallRules[0].port",
        /required/,
      ],
      [
        "a backward port range",
        { firewallRules: [{ ...rule, port: "90-80" }] },
        "firewallRules[0].port",
        /not a port/,
      ],
      [
        "sources on the way out",
        { firewallRules: [{ ...rule, direction: "out" }] },
        "firewallRules[0].sourceIps",
        /destinationIps/,
      ],
      ["an empty adopt", { adopt: " " }, "adopt", /empty/],
      ["an adopt that only excludes", { adopt: "env!=prod,!keep" }, "adopt", /every other server/],
      ["a malformed adopt", { adopt: "pool: workers" }, "adopt", /not a label selector/],
    ]);
  });

  describe("in a preview", () => {
    const full = argsWith({
      cluster: { network: "n", sshKeys: ["a"], nodeLabels: { a: "b" }, serverLabels: { a: "b" } },
      taints: ["a:NoSchedule", { key: "b", value: "c", effect: "NoExecute" }],
      ...requiring({ key: "cpu", operator: "Gt", values: [2] }),
      kubeletArgs: ["--v=2"],
      cloudInit: { runcmd: ["true"] },
      firewallRules: [rule],
      fallbacks: [{ location: "fsn1" }],
      rollingUpdate: { maxSurge: 0, maxUnavailable: 1 },
      expireAfter: "30d",
      adopt: "a=b",
      nodeLabels: { c: "d" },
      minSize: 1,
      maxSize: 2,
      placementGroup: "spread",
    });

    /** Each copy of `value` with one part unknown. */
    function* blankings(value: unknown, path: string[] = []): Generator<[string, unknown]> {
      if (value === undefined) return;
      if (path.length > 0) yield [path.join("."), UNKNOWN];
      if (typeof value !== "object" || value === null) return;
      for (const [key, part] of Object.entries(value)) {
        for (const [at, blanked] of blankings(part, [...path, key])) {
          yield [at, Object.assign(structuredClone(value), { [key]: blanked })];
        }
      }
    }

    it("lets any value be unknown, but for those that decide which children exist", () => {
      const plain = [
        "cluster",
        "cluster.bootstrap",
        "cluster.nodeLabels",
        "nodeLabels",
        "minSize",
        "maxSize",
        "placementGroup",
      ];
      for (const [path, args] of blankings(full)) {
        const { parsed, issues } = parseGroup("workers", args, DISTRIBUTIONS);
        expect(
          issues.map((issue) => issue.path),
          path,
        ).to.deep.equal(plain.includes(path) ? [path] : []);
        expect(isKnown(parsed), path).to.equal(false);
        for (const field of Object.values(parsed))
          expect(field === UNKNOWN || isKnown(field), path).to.equal(true);
      }
    });

    it("checks what is known beside an unknown", () => {
      expectIssue({ taints: [UNKNOWN, "a:b"] }, "taints[1]", /not a taint/);
      expectIssue({ taints: [{ key: UNKNOWN, effect: "x" }] }, "taints[0].effect", /NoSchedule/);
      expectIssue({ nodeLabels: { "a b": UNKNOWN } }, 'nodeLabels["a b"]', /valid key/);
      expectIssue({ kubeletArgs: { "a b": UNKNOWN } }, 'kubeletArgs["a b"]', /kubelet flag/);
      expectIssue({ rollingUpdate: { maxSurge: 0, paused: UNKNOWN } }, "rollingUpdate", /both 0/);
      expectIssue(
        { cluster: { bootstrap: { rke2: { ...k3s, token: UNKNOWN } } } },
        "cluster.bootstrap.rke2.server",
        /9345/,
      );
    });

    it("knows the kind of an unknown bootstrap", () => {
      const args = argsWith({ cluster: { bootstrap: { rke2: UNKNOWN, k3s: undefined } } });
      expect(parseGroup("workers", args, DISTRIBUTIONS).parsed.bootstrap).to.equal(UNKNOWN);
      expect(bootstrapKind(args, DISTRIBUTIONS)).to.equal("rke2");
      expect(bootstrapKind(undefined, DISTRIBUTIONS)).to.equal(undefined);
    });
  });
});

describe("parseCluster", () => {
  it("gives the part of a group's spec that the cluster decides", () => {
    const { parsed, issues } = parseCluster(CLUSTER, DISTRIBUTIONS);
    expect(issues).to.deep.equal([]);
    expect(accepted()).to.deep.include(parsed);
    expect(parsed.clusterName).to.equal("prod");
  });

  it("begins its paths with cluster", () => {
    expect(parseCluster({ ...CLUSTER, sshKeys: "me" }, DISTRIBUTIONS).issues).to.deep.equal([
      { path: "cluster.sshKeys", message: "must be a list, not a string" },
    ]);
  });
});
