import { expect } from "chai";
import { parse } from "yaml";
import { whatToCheck } from "../../../../src/messages/whereToLook";
import type { Taint } from "../../../../src/model/types";
import { agentOf, BOOTSTRAPS, fileIn, rendered } from "../../../support/bootstrap";

const { kubeadm } = BOOTSTRAPS;
const limited: Taint = { key: "class", value: "limited", effect: "NoSchedule" };
const version = (minor: number, build?: string) => ({ major: 1, minor, patch: 3, build });

describe("kubeadm's user data", () => {
  const forms = { map: { v: 2 }, list: [{ name: "v", value: "2" }] };
  for (const [form, kubeletExtraArgs] of Object.entries(forms)) {
    it(`writes a ${form} of flags in the form of each API version`, () => {
      const bootstrap = { ...kubeadm, config: { nodeRegistration: { kubeletExtraArgs } } };
      const [old, current] = [30, 31].map((minor) => {
        const { text } = rendered({ bootstrap, kubernetesVersion: version(minor) });
        return parse(fileIn(text, "kubeadm.yaml"));
      });
      expect(old.apiVersion).to.equal("kubeadm.k8s.io/v1beta3");
      expect(old.nodeRegistration.kubeletExtraArgs).to.include({ v: "2" });
      expect(current.apiVersion).to.equal("kubeadm.k8s.io/v1beta4");
      expect(current.nodeRegistration.kubeletExtraArgs).to.deep.include(forms.list[0]);
    });
  }

  it("adds the config's labels and taints to ours", () => {
    const theirs = { key: "b", effect: "NoExecute" };
    const nodeRegistration = { kubeletExtraArgs: { "node-labels": "b=2" }, taints: [theirs] };
    const bootstrap = { ...kubeadm, config: { kind: "JoinConfiguration", nodeRegistration } };
    const agent = agentOf(rendered({ bootstrap, nodeLabels: { a: "1" }, taints: [limited] }).text);
    expect(agent.labels).to.include({ a: "1", b: "2" });
    expect(agent.taints).to.deep.equal([limited, theirs]);
  });

  it("skips the CA check only when there is no hash", () => {
    const skips = (caCertHashes: readonly string[]) =>
      rendered({ bootstrap: { ...kubeadm, caCertHashes } }).text.includes("unsafeSkipCA");
    expect([skips([]), skips(kubeadm.caCertHashes)]).to.deep.equal([true, false]);
  });

  it("points at the token's lifetime when a server does not join", () => {
    expect(whatToCheck("kubeadm")).to.include("24 hours").and.include("--ttl 0");
  });
});

describe("kubeadm's user data", () => {
  it("has room for as large a file as in release 0.1.0", () => {
    const cloudInit = { write_files: [{ path: "/a", content: "x".repeat(29_850) }] };
    const { text } = rendered({ bootstrap: BOOTSTRAPS.kubeadm, cloudInit });
    expect(agentOf(text).kind).to.equal("kubeadm");
  });
});
