import { expect } from "chai";
import fc from "fast-check";
import { parse } from "yaml";
import { Label } from "../../../../src/model/keys";
import { agentOf, BOOTSTRAPS, cloudConfigOf, fileIn, rendered } from "../../../support/bootstrap";

const { k3s } = BOOTSTRAPS;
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
