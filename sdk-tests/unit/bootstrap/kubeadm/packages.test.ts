import { expect } from "chai";
import { whatToRead } from "../../../../src/messages/whereToLook";
import { readGroup } from "../../../../src/components/groupSpec";
import { UNKNOWN } from "../../../../src/model/unknown";
import { BOOTSTRAPS, fileIn, rendered } from "../../../support/bootstrap";
import { argsWith } from "../../../support/specArgs";

const read = (
  kubernetesVersion: string,
  bootstrap: object = { kubeadm: { joinCommand: UNKNOWN } },
) => readGroup("workers", argsWith({ cluster: { kubernetesVersion, bootstrap } }));

describe("kubeadm's apt repository", () => {
  it("is warned of for a minor that is out of support, even before the token is known", () => {
    const [warning] = read("1.31.14").warnings;
    expect(warning.path).to.equal("cluster.kubernetesVersion");
    expect(warning.message).to.match(/1\.31 is out of support.*apt key.*Upgrade/);
    expect(read("1.37.0").warnings).to.deep.equal([]);
    expect(read("1.31.14", { k3s: { server: "a", token: "b" } }).warnings).to.deep.equal([]);
  });

  it("is refused for a minor that has none", () => {
    const kubeadm = { endpoint: "a", token: BOOTSTRAPS.kubeadm.token, caCertHash: "ab".repeat(32) };
    expect(read("1.23.17", { kubeadm }).issues[0].message).to.include("no packages before 1.24");
    expect(read("1.24.17", { kubeadm }).issues).to.deep.equal([]);
  });

  it("is checked with its own key, else with the newest minor's, and never left unchecked", () => {
    expect(fileIn(rendered({ bootstrap: BOOTSTRAPS.kubeadm }).text, "join.sh"))
      .to.include("deb [signed-by=/etc/apt/keyrings/kubernetes.asc] ")
      .and.include("update_with_key_of v1.34 || update_with_newest_key || return 1")
      .and.not.match(/trusted=|allow-(unauthenticated|insecure)|AllowInsecure/);
  });

  it("is named when a server does not join", () => {
    expect(whatToRead({ bootstrap: "kubeadm", hasJoinUnit: false })).to.match(/EXPKEYSIG.*upgrade/);
  });
});
