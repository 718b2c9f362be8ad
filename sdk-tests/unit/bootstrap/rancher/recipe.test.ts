import { expect } from "chai";
import fc from "fast-check";
import { parse } from "yaml";
import { Label } from "../../../../src/model/keys";
import { agentOf, BOOTSTRAPS, cloudConfigOf, fileIn, rendered } from "../../../support/bootstrap";

const { k3s, rke2 } = BOOTSTRAPS;
const version = (minor: number, build?: string) => ({ major: 1, minor, patch: 3, build });

describe("k3s's user data", () => {
  it("passes any token to k3s unchanged, in a file that only root reads, and in no script", () => {
    const tokens = fc.string({ unit: "binary", minLength: 1 });
    const examples: [string][] = [["a: #b $(c) `d` 'e' \"f\" \\"], ["010"], ["EOF\n"], ["{{ x }}"]];
    const script = fileIn(rendered({}).text, "join.sh");
    fc.assert(
      fc.property(tokens, (token) => {
        const { text } = rendered({ bootstrap: { ...k3s, token } });
        expect(agentOf(text).token).to.equal(token);
        expect(fileIn(text, "join.sh")).to.equal(script);
        expect(cloudConfigOf(text).write_files[0].permissions).to.equal("0600");
      }),
      { seed: 1, examples },
    );
  });

  it("installs the build that the version names", () => {
    const { text } = rendered({ kubernetesVersion: version(34, "k3s2") });
    expect(agentOf(text).version).to.equal("v1.34.3+k3s2");
  });

  it("adds a k3s config's lists to ours", () => {
    const config = { "node-label": "a=b", "kubelet-arg+": ["v=2"], "node-taint": [], debug: true };
    const kubeletArgs = { "eviction-hard": "memory.available<1Gi,nodefs.available<5%" };
    const { text, hash } = rendered({ bootstrap: { ...k3s, config }, kubeletArgs });
    expect(parse(fileIn(text, "config.yaml"))).to.deep.equal({
      server: k3s.server,
      token: k3s.token,
      debug: true,
      "node-label": [`${Label.userDataHash}=${hash}`, "a=b"],
      "kubelet-arg": [`eviction-hard=${kubeletArgs["eviction-hard"]}`, "v=2"],
    });
  });
});

describe("a config that would stop the agent", () => {
  const configOf = ({ text }: { text: string }) => parse(fileIn(text, "config.yaml"));
  const dropIn = (content: string) => ({
    cloudInit: { write_files: [{ path: "/etc/rancher/k3s/config.yaml.d/a.yaml", content }] },
  });

  for (const bootstrap of [k3s, rke2]) {
    it(`reaches ${bootstrap.kind} with one taint in each entry`, () => {
      const config = { "node-taint": " a=b:NoSchedule, c:NoExecute" };
      const userData = rendered({ bootstrap: { ...bootstrap, config } });
      expect(configOf(userData)["node-taint"]).to.deep.equal(["a=b:NoSchedule", "c:NoExecute"]);
    });

    it(`reaches ${bootstrap.kind} without the keys that have no value`, () => {
      const config = { selinux: null, token: undefined, server: null, debug: false };
      expect(configOf(rendered({ bootstrap: { ...bootstrap, config } })))
        .to.include({ token: bootstrap.token, server: bootstrap.server, debug: false })
        .and.not.have.property("selinux");
    });
  }

  it("reaches k3s without RKE2's key for the cloud provider", () => {
    const bootstrap = { ...k3s, config: { "cloud-provider-name": "external" } };
    const userData = rendered({ bootstrap, externalCloudProvider: true });
    expect(configOf(userData)).not.to.have.property("cloud-provider-name");
    expect(agentOf(userData.text).externalCloudProvider).to.equal(true);
    expect(userData.warnings).to.equal(undefined);
  });

  it("is warned of, where k3s has no such key", () => {
    const config = { "tls-san": ["a"], "node-taints": ["a"], "kube-proxy-arg+": ["v=2"], v: 2 };
    const { warnings } = rendered({ bootstrap: { ...k3s, config }, ...dropIn("disable: traefik") });
    expect(warnings?.map(({ path }) => path)).to.deep.equal([
      "cluster.bootstrap.k3s.config.tls-san",
      "cluster.bootstrap.k3s.config.node-taints",
      "cloudInit.write_files[0] (disable)",
    ]);
    for (const { message } of warnings!) expect(message).to.match(/exits.*k3s agent --help/);
  });

  it("is warned of, where a drop-in has two taints in one entry", () => {
    const { warnings } = rendered(dropIn("node-taint+: a:NoSchedule,b:NoSchedule"));
    expect(warnings).to.have.length(1);
    expect(warnings?.[0]?.message).to.match(/comma.*1\.32/);
  });

  it("is not one with a server's key for RKE2, or an external address and no cloud provider", () => {
    const config = { "tls-san": ["a"], "node-external-ip": "192.0.2.1" };
    const userData = rendered({ bootstrap: { ...rke2, config } });
    expect(configOf(userData)).to.deep.include(config);
    expect(userData.warnings).to.equal(undefined);
  });

  it("is not one with an empty list of external addresses beside a cloud provider", () => {
    const bootstrap = { ...rke2, config: { "node-external-ip": [] } };
    const userData = rendered({ bootstrap, externalCloudProvider: true });
    expect(configOf(userData)).not.to.have.property("node-external-ip");
  });

  for (const key of ["node-ip", "i"]) {
    it(`is not one with an address under ${key}, where the group sets none`, () => {
      const config = { [key]: "192.0.2.1" };
      expect(configOf(rendered({ bootstrap: { ...k3s, config } }))).to.include(config);
    });
  }
});
