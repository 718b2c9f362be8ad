import { expect } from "chai";
import { bootstrapOf, expectIssue, itRefuses, joining, SECRET } from "../../../support/specArgs";

describe("kubeadm args", () => {
  const token = "abcdef.0123456789abcdef";
  const [one, two] = [`sha256:${"a".repeat(64)}`, `sha256:${"b".repeat(64)}`];
  const base = { kind: "kubeadm", endpoint: "10.0.0.2:6443", token, config: {} };
  const join = `kubeadm join 10.0.0.2:6443 --token ${token}`;
  const hash = "--discovery-token-ca-cert-hash";

  it("takes an endpoint as a URL and a hash as bare hex", () => {
    expect(
      bootstrapOf({ kubeadm: { endpoint: "https://10.0.0.2", token, caCertHash: "A".repeat(64) } }),
    ).to.deep.equal({ ...base, caCertHashes: [one] });
  });

  for (const [form, joinCommand, caCertHashes] of [
    ["as printed", `${join} \\\r\n\t${hash} ${one} \n`, [one]],
    [
      "with sudo, quotes and equals signs",
      `$ sudo /usr/bin/kubeadm join --token="${token}" ${hash}=${one} 10.0.0.2:6443 --v=5`,
      [one],
    ],
    ["with several hashes", `${join} ${hash} ${one} ${hash} ${two}`, [one, two]],
    ["that skips the CA check", `${join} --discovery-token-unsafe-skip-ca-verification`, []],
  ] as const) {
    it(`reads a join command ${form}`, () => {
      expect(bootstrapOf({ kubeadm: { joinCommand } })).to.deep.equal({ ...base, caCertHashes });
    });
  }

  for (const [form, joinCommand, message] of [
    [
      "for the control plane",
      `${join} ${hash} ${one} --control-plane --certificate-key ${SECRET}`,
      /control-plane/,
    ],
    ["with no CA hash", join, /ca-cert-hash/],
    ["with a bad token", `kubeadm join a --token ${SECRET}`, /6 and 16/],
    ["with a flag that would be lost", `${join} --node-name=${SECRET}`, /--node-name/],
    ["that is something else", SECRET, /not a kubeadm join/],
  ] as const) {
    it(`refuses a join command ${form}`, () => {
      expectIssue(
        joining({ kubeadm: { joinCommand } }),
        "cluster.bootstrap.kubeadm.joinCommand",
        message,
      );
    });
  }

  itRefuses([
    [
      "a token beside a command",
      joining({ kubeadm: { joinCommand: `${join} ${hash} ${one}`, token } }),
      "cluster.bootstrap.kubeadm.token",
      /beside joinCommand/,
    ],
  ]);
});
