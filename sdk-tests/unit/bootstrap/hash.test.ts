import { expect } from "chai";
import { hashUserData } from "../../../src/bootstrap/shared/hashUserData";
import type { Taint } from "../../../src/model/types";
import { BOOTSTRAPS, type Overrides, rendered, talos, TALOS_WORKER } from "../../support/bootstrap";

const { k3s, rke2, kubeadm } = BOOTSTRAPS;
const hashOf = (overrides: Overrides) => rendered(overrides).hash;
const evicting = (key: string): Taint => ({ key, value: "x", effect: "NoExecute" });

describe("the user-data hash", () => {
  it("of a string is the start of its SHA-256", () => {
    expect(hashUserData("abc")).to.equal("ba7816bf8f01cfea414140de5dae2223");
  });

  // If one of these changes, upgrading the package replaces every such server. Fix the code.
  describe("is pinned for", () => {
    const full: Overrides = {
      network: "prod",
      publicIpv6: false,
      externalCloudProvider: true,
      kubeletArgs: { "max-pods": "50" },
      taints: [evicting("a")],
    };
    const cloudInit = { packages: ["jq"] };
    const config = { debug: true };
    const golden: [name: string, overrides: Overrides, hash: string][] = [
      ["k3s", { bootstrap: k3s }, "e06c6d56944f6433ba4ed5b925d477d3"],
      [
        "k3s with every option",
        { ...full, cloudInit, bootstrap: { ...k3s, config } },
        "6502703c5da8c73ae8a87721e4e241b5",
      ],
      ["rke2", { bootstrap: rke2 }, "3efb1fbd7d1bc431517f766f0f3c54cf"],
      [
        "rke2 with every option",
        { ...full, cloudInit, bootstrap: { ...rke2, config } },
        "f693e9101f5a9890dc148e9b2dfcf21b",
      ],
      ["kubeadm", { bootstrap: kubeadm }, "9bbc0bc7d7b79bee498c06235e8342e3"],
      [
        "kubeadm with every option",
        { ...full, cloudInit, bootstrap: { ...kubeadm, config: { skipPhases: ["preflight"] } } },
        "cbc3af8381c9897d7822ce45ecc8dd28",
      ],
      ["talos", talos(TALOS_WORKER), "4dbf27a7ef65fc8b4225b9f92f6e0c9f"],
      [
        "talos with every option",
        { ...full, ...talos(`${TALOS_WORKER}---\n{kind: Other, mode: 0o644, size: 1}`) },
        "64e75caa5ae668b380d68848197b28a0",
      ],
      [
        "a custom string",
        { bootstrap: { kind: "custom", userData: "a" }, taints: [evicting("a")] },
        "68cc5944247a996b0d6572fab2a97dca",
      ],
      [
        "a custom function",
        {
          bootstrap: { kind: "custom", userData: (given) => JSON.stringify(given) },
          taints: [evicting("a")],
        },
        "0fb8d68f254de4a4a20091710251ace1",
      ],
    ];
    for (const [name, overrides, hash] of golden) {
      it(name, () => expect(hashOf(overrides)).to.equal(hash));
    }
  });

  for (const bootstrap of Object.values(BOOTSTRAPS)) {
    describe(`of ${bootstrap.kind}`, () => {
      it("ignores labels, taints that evict nothing, and the order of the rest", () => {
        const before = { taints: [evicting("a"), evicting("b")], kubeletArgs: { a: "1", b: "2" } };
        const after: Overrides = {
          nodeLabels: { team: "a", "node-role.kubernetes.io/db": "" },
          taints: [evicting("b"), { key: "c", effect: "NoSchedule" }, evicting("a")],
          kubeletArgs: { b: "2", a: "1" },
        };
        expect(hashOf({ bootstrap, ...after })).to.equal(hashOf({ bootstrap, ...before }));
      });

      it("ignores a rotated token, which joinToken shows", () => {
        const rotated =
          bootstrap.kind === "talos"
            ? talos(TALOS_WORKER.replaceAll("token0000", "token1111"))
            : { bootstrap: { ...bootstrap, token: "fedcba.0123456789abcdef" } };
        expect(rendered(rotated).hash).to.equal(hashOf({ bootstrap }));
        expect(rendered(rotated).joinToken).not.to.equal(rendered({ bootstrap }).joinToken);
      });

      it("changes with each decision that a running server cannot follow", () => {
        const changes: Overrides[] = [
          {},
          { kubernetesVersion: { major: 1, minor: 34, patch: 4 } },
          { kubeletArgs: { v: "2" } },
          { network: "prod" },
          { publicIpv6: false },
          { externalCloudProvider: true },
          { taints: [evicting("a")] },
          { bootstrap: JSON.parse(JSON.stringify(bootstrap).replace("10.0.0.2", "10.0.0.3")) },
        ];
        const hashes = changes.map((change) => hashOf({ bootstrap, ...change }));
        expect(new Set(hashes).size).to.equal(changes.length);
      });
    });
  }

  it("changes with kubeadm's CA hash", () => {
    const other = { ...kubeadm, caCertHashes: [`sha256:${"cd".repeat(32)}`] };
    expect(hashOf({ bootstrap: other })).not.to.equal(hashOf({ bootstrap: kubeadm }));
  });

  it("is the same when a default is spelled out, or a value has no effect", () => {
    const kubernetesVersion = { major: 1, minor: 34, patch: 3, build: "k3s1" };
    expect(hashOf({ kubernetesVersion, cloudInit: {} })).to.equal(hashOf({}));
    const olderTag = TALOS_WORKER.replace("v1.34.3", "v1.33.0");
    expect(hashOf(talos(olderTag))).to.equal(hashOf(talos(TALOS_WORKER)));
  });
});
