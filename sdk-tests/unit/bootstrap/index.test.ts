import { expect } from "chai";
import { renderUserData, setsProviderId } from "../../../src/bootstrap";
import { Label, TaintKey } from "../../../src/model/keys";
import type { Taint } from "../../../src/model/types";
import { UNKNOWN } from "../../../src/model/unknown";
import {
  agentOf,
  BOOTSTRAPS,
  cloudConfigOf,
  draftOf,
  type Overrides,
  rendered,
  talos,
  TALOS_WORKER,
} from "../../support/bootstrap";

const { k3s, rke2, kubeadm } = BOOTSTRAPS;
const limited: Taint = { key: "class", value: "limited", effect: "NoSchedule" };
const startup: Taint = { key: TaintKey.unlabeled, effect: "NoSchedule" };
const custom = (userData: any): Overrides => ({ bootstrap: { kind: "custom", userData } });

describe("renderUserData", () => {
  for (const bootstrap of Object.values(BOOTSTRAPS)) {
    describe(bootstrap.kind, () => {
      it("registers a pinned agent with its labels, its taints and the hash", () => {
        const userData = rendered({ bootstrap, nodeLabels: { team: "a" }, taints: [limited] });
        const build = { k3s: "+k3s1", rke2: "+rke2r1", kubeadm: "", talos: "" }[bootstrap.kind];
        const agent = agentOf(userData.text);
        expect(agent).to.deep.include({
          kind: bootstrap.kind,
          version: `v1.34.3${build}`,
          labels: { team: "a", [Label.userDataHash]: userData.hash },
          taints: [limited],
          setsProviderId: setsProviderId(draftOf({ bootstrap })),
          externalCloudProvider: false,
        });
        expect(agent.endpoint).to.include("10.0.0.2:");
        expect(userData.joinToken).to.include(agent.token);
        expect(userData).to.include({ forAutoscaler: userData.text, registers: true });
      });

      it("keeps a role label from the kubelet, and takes it as a taint key", () => {
        const role = "node-role.kubernetes.io/db";
        const taints: Taint[] = [{ key: role, effect: "NoSchedule" }];
        const userData = rendered({ bootstrap, nodeLabels: { [role]: "true" }, taints });
        expect(agentOf(userData.text).labels).to.have.all.keys(Label.userDataHash);
        expect(agentOf(userData.text).taints).to.deep.equal(taints);
        expect(agentOf(userData.forAutoscaler).taints).to.deep.equal([...taints, startup]);
      });

      it("keeps values that YAML 1.1 would read as something else", () => {
        const values = ["true", "no", "y", "010", "1.30", "1e3", "0x1F", "1_000", "null", ""];
        const nodeLabels = Object.fromEntries(values.map((value) => [value || "empty", value]));
        const taints = values.filter(Boolean).map((value) => ({ ...limited, key: value, value }));
        const agent = agentOf(rendered({ bootstrap, nodeLabels, taints }).text);
        expect(agent.labels).to.include(nodeLabels);
        expect(agent.taints).to.deep.equal(taints);
      });

      it("hands the node to an external cloud controller", () => {
        const overrides = { bootstrap, externalCloudProvider: true };
        expect(agentOf(rendered(overrides).text).externalCloudProvider).to.equal(true);
        expect(setsProviderId(draftOf(overrides))).to.equal(true);
      });
    });
  }

  it("runs the user's commands after the route is queued and before the join", () => {
    const file = { path: "/etc/motd", content: "hi\n" };
    const cloudInit = { packages: ["jq"], bootcmd: ["a"], runcmd: ["b"], write_files: [file] };
    const { text } = rendered({ cloudInit, network: "prod", publicIpv4: false });
    const config = cloudConfigOf(text);
    expect(text).to.match(/^#cloud-config\n/);
    expect(config.packages).to.deep.equal(["jq"]);
    expect(config.bootcmd[0]).to.include("ip route replace default");
    expect(config.bootcmd[1]).to.equal("a");
    expect(config.runcmd).to.deep.equal(["b", ["sh", "/etc/hcloud-nodegroup/join.sh"]]);
    expect(config.write_files).to.deep.include(file);
  });

  describe("in a preview", () => {
    for (const field of [...Object.keys(draftOf({})), "network", "cloudInit"]) {
      it(`is unknown, with no fault, while ${field} is`, () => {
        for (const bootstrap of Object.values(BOOTSTRAPS)) {
          const result = renderUserData(draftOf({ bootstrap, [field]: UNKNOWN }));
          expect(result).to.deep.include({ userData: UNKNOWN, issues: [] });
        }
      });
    }

    it("reports the faults that it can see", () => {
      const { userData, issues } = renderUserData(
        draftOf({
          bootstrap: { ...k3s, token: UNKNOWN, config: { token: "x" } },
          kubernetesVersion: UNKNOWN,
          kubeletArgs: { "provider-id": "x" },
        }),
      );
      expect(userData).to.equal(UNKNOWN);
      expect(issues.map(({ path }) => path)).to.have.members([
        "kubeletArgs.provider-id",
        "cluster.bootstrap.k3s.config.token",
      ]);
    });

    it("does not take an unknown externalCloudProvider for false", () => {
      const bootstrap = { ...rke2, config: { "cloud-provider-name": "external" } };
      const kubeletArgs = { "cloud-provider": "external" };
      const issues = ([UNKNOWN, true, false] as const).map(
        (externalCloudProvider) =>
          renderUserData(draftOf({ bootstrap, kubeletArgs, externalCloudProvider })).issues.length,
      );
      expect(issues).to.deep.equal([0, 0, 2]);
    });

    it("does not wait for a field that it does not need", () => {
      expect(rendered({ kubeconfig: UNKNOWN, image: UNKNOWN })).to.deep.equal(rendered({}));
      expect(rendered({ ...custom("a"), network: UNKNOWN }).text).to.equal("a");
    });
  });

  describe("refuses", () => {
    const [K3S, KUBEADM] = ["cluster.bootstrap.k3s.config", "cluster.bootstrap.kubeadm.config"];
    const [TALOS, CUSTOM] = ["talos.machineConfig", "custom.userData"].map(
      (p) => `cluster.bootstrap.${p}`,
    ) as [string, string];
    const inK3s = (config: any): Overrides => ({ bootstrap: { ...k3s, config } });
    const inKubeadm = (config: any): Overrides => ({ bootstrap: { ...kubeadm, config } });
    const inKubelet = (line: string) =>
      talos(TALOS_WORKER.replace("  kubelet:\n", `$&    ${line}\n`));
    const writes = (path: string, content = ""): Overrides => ({
      cloudInit: { write_files: [{ path, content }] },
    });
    const throwing = () => {
      throw new TypeError("secret");
    };
    let calls = 0;

    // prettier-ignore
    const cases: [rule: string, overrides: Overrides, path: string, message: RegExp][] = [
      ["a second token", inK3s({ token: "secret" }), `${K3S}.token`, /k3s\.token/],
      ["a node name", inK3s({ "node-name": "a" }), `${K3S}.node-name`, /server's name/],
      ["a fixed address on a network", { ...inK3s({ "node-ip": "10.0.0.9" }), network: "n" }, `${K3S}.node-ip`, /cluster\.network/],
      ["the same by its short key", { ...inK3s({ i: "10.0.0.9" }), network: "n" }, `${K3S}.i`, /cluster\.network/],
      ["an external address that stops RKE2", { bootstrap: { ...rke2, config: { "node-external-ip": "192.0.2.1" } }, externalCloudProvider: true }, "cluster.bootstrap.rke2.config.node-external-ip", /exits.*externalCloudProvider/],
      ["a key in camel case", inK3s({ nodeLabel: [] }), `${K3S}.nodeLabel`, /no key.*node-label/],
      ["a label that stops the kubelet", inK3s({ "node-label": ["a=b", "node-role.kubernetes.io/a=b"] }), `${K3S}.node-label[1]`, /nodeLabels/],
      ["a label with two values", { ...inK3s({ "node-label": "a=1" }), nodeLabels: { a: "2" } }, `${K3S}.node-label`, /another value/],
      ["a forged hash", inK3s({ "node-label": `${Label.userDataHash}=a` }), `${K3S}.node-label`, /reserved/],
      ["labels as a map", inK3s({ "node-label": { a: "b" } }), `${K3S}.node-label`, /string/],
      ["a taint twice", { ...inK3s({ "node-taint": ["class=x:NoSchedule"] }), taints: [limited] }, `${K3S}.node-taint[0]`, /in taints too/],
      ["a taint with no effect", inK3s({ "node-taint": ["a=b"] }), `${K3S}.node-taint[0]`, /NoSchedule/],
      ["a flag with two values", { ...inK3s({ "kubelet-arg": ["--v=1"] }), kubeletArgs: { v: "2" } }, `${K3S}.kubelet-arg[0]`, /another value/],
      ["labels in kubeletArgs", { kubeletArgs: { "node-labels": "a=b" } }, "kubeletArgs.node-labels", /nodeLabels/],
      ["a file of ours", writes("/etc/rancher//k3s/config.yaml"), "cloudInit.write_files[0]", /k3s\.config/],
      ["a drop-in that drops our labels", writes("/etc/rancher/k3s/config.yaml.d/a.yaml", "node-label: [a=b]"), "cloudInit.write_files[0]", /node-label\+/],
      ["a drop-in with a second token", writes("/etc/rancher/k3s/config.yaml.d/a.yaml", "kubelet-arg+: [v=1]\n'token': old"), "cloudInit.write_files[0]", /sets token: use .*k3s\.token$/],
      ["a hostname", { cloudInit: { hostname: "a" } }, "cloudInit.hostname", /server's name/],
      ["runcmd as a string", { cloudInit: { runcmd: "a" } }, "cloudInit.runcmd", /list/],
      ["user data over the limit", writes("/a", "é".repeat(6000)), "cloudInit", /makes 3\d{4} bytes.*32768/],
      ["IPv6 alone with k3s", { publicIpv4: false }, "cluster.publicIpv4", /github\.com.*NAT/],
      ["IPv6 alone with kubeadm", { bootstrap: kubeadm, publicIpv4: false }, "cluster.publicIpv4", /NAT/],
      ["IPv6 alone with Talos", { ...talos(TALOS_WORKER), publicIpv4: false }, "cluster.publicIpv4", /ghcr\.io.*NAT/],
      ["an InitConfiguration", inKubeadm({ kind: "InitConfiguration", localAPIEndpoint: {} }), `${KUBEADM}.kind`, /JoinConfiguration/],
      ["an InitConfiguration under a key", inKubeadm({ InitConfiguration: {} }), `${KUBEADM}.InitConfiguration`, /JoinConfiguration/],
      ["a control-plane join", inKubeadm({ controlPlane: {} }), `${KUBEADM}.controlPlane`, /worker/],
      ["another API version", inKubeadm({ apiVersion: "kubeadm.k8s.io/v1beta3" }), `${KUBEADM}.apiVersion`, /v1beta4/],
      ["a second discovery token", inKubeadm({ discovery: { bootstrapToken: { token: "secret" } } }), `${KUBEADM}.discovery.bootstrapToken`, /conflicts/],
      ["a provider id", inKubeadm({ nodeRegistration: { kubeletExtraArgs: [{ name: "provider-id", value: "a" }] } }), `${KUBEADM}.nodeRegistration.kubeletExtraArgs[0]`, /at boot/],
      ["a flag that systemd would split", { bootstrap: kubeadm, kubeletArgs: { a: "b c" } }, "kubeletArgs.a", /spaces/],
      ["cloudInit with Talos", { ...talos(TALOS_WORKER), cloudInit: { runcmd: [] } }, "cloudInit", /no cloud-init/],
      ["a flag that Talos denies", { ...talos(TALOS_WORKER), kubeletArgs: { config: "a" } }, "kubeletArgs.config", /Talos/],
      ["a control plane's config", talos(TALOS_WORKER.replace("worker", "controlplane")), TALOS, /worker\.yaml/],
      ["a Talos hostname", talos(`${TALOS_WORKER}---\nkind: HostnameConfig\nhostname: a\n`), TALOS, /hostname/],
      ["a path for a config", talos("./worker.yaml"), TALOS, /contents/],
      ["an unapplied patch", talos(`${TALOS_WORKER}---\nmachine: {}\n`), TALOS, /patches/],
      ["broken YAML", talos('machine:\n  token: "secret\n'), TALOS, /line \d/],
      ["a Talos config in a Markdown fence", talos("```yaml\n" + TALOS_WORKER + "```"), TALOS, /line 1\. Remove the Markdown fence/],
      ["a Talos config with a no-break space", inKubelet("extraArgs:\n      v:\u00A02\n      w: 3"), TALOS, /line 7\. Replace the no-break space/],
      ["an unknown YAML tag", inKubelet("a: !!binary secret"), TALOS, /tag.*line 6/],
      ["a circular alias", talos("machine: &secret\n  a: *secret\n"), TALOS, /alias/],
      ["UTF-16", talos(Buffer.from(TALOS_WORKER, "utf16le").toString()), TALOS, /UTF-8/],
      ["a huge config", talos("#".repeat(2 ** 20 + 1)), TALOS, /1 MiB/],
      ["a Talos flag of ours", inKubelet("extraArgs: {register-with-taints: a}"), TALOS, /^machine\.kubelet\.extraArgs: .*use taints/],
      ["a digest of another version", talos(TALOS_WORKER.replace("v1.34.3", "v1.33.0@sha256:ab")), TALOS, /digest/],
      ["a cloud provider both on and off", { ...talos(`${TALOS_WORKER}  externalCloudProvider: {enabled: false}\n`), externalCloudProvider: true }, TALOS, /agree/],
      ["private-only Talos with no route", { ...talos(TALOS_WORKER), network: "n", publicIpv4: false, publicIpv6: false }, TALOS, /eth0.*0\.0\.0\.0\/0/],
      ["kubeletArgs with custom", { ...custom("a"), kubeletArgs: { v: "2" } }, "kubeletArgs", /ignored/],
      ["cloudInit with custom", { ...custom("a"), cloudInit: { runcmd: [] } }, "cloudInit", /ignored/],
      ["a function that throws", custom(throwing), CUSTOM, /threw TypeError at .*index\.test/],
      ["a function with no result", custom(() => undefined), CUSTOM, /gave nothing/],
      ["an async function", custom(async () => "a"), CUSTOM, /Promise/],
      ["a function that never repeats itself", custom(() => `secret${calls++}`), CUSTOM, /two results/],
      ["an Output as text", custom("secret Calling [toString] on an [Output<T>] is not supported."), CUSTOM, /interpolate/],
      ["a blank line before #!", custom("\n#!/bin/sh"), CUSTOM, /trimStart/],
      ["a custom string over the limit", custom("a".repeat(32_769)), CUSTOM, /32769.*32768/],
    ];

    for (const [rule, overrides, path, message] of cases) {
      it(rule, () => {
        const { userData, issues } = renderUserData(draftOf(overrides));
        expect(userData).to.equal(UNKNOWN);
        expect(issues.map((issue) => issue.path)).to.deep.equal([path]);
        expect(issues[0]?.message).to.match(message).and.not.include("secret");
      });
    }

    it("nothing at exactly the limit", () => {
      expect(rendered(custom("a".repeat(32_768))).text).to.have.length(32_768);
    });
  });
});
