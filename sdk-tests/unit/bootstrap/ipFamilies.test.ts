import { expect } from "chai";
import { parse } from "yaml";
import { renderUserData } from "../../../src/bootstrap";
import { whatToRead } from "../../../src/messages/whereToLook";
import { readHost } from "../../../src/testing/agents/host";
import {
  BOOTSTRAPS,
  draftOf,
  type Overrides,
  rendered,
  talos,
  TALOS_WORKER,
} from "../../support/bootstrap";
import { accepted, itRefuses } from "../../support/specArgs";

const DUAL = { network: "prod", ipFamilies: ["IPv4", "IPv6"] } as const;

/** A file as the join script writes it, with variables for what it finds at boot. */
const written = (overrides: Overrides, path: string) =>
  readHost(rendered(overrides).text)!.files.get(path)!;

describe("a node's addresses", () => {
  for (const bootstrap of [BOOTSTRAPS.k3s, BOOTSTRAPS.rke2]) {
    const dropIn = (overrides: Overrides) =>
      parse(
        written(
          { bootstrap, ...overrides },
          `/etc/rancher/${bootstrap.kind}/config.yaml.d/99-hcloud-nodegroup.yaml`,
        ),
      );

    it(`are one of each family, in their order, for ${bootstrap.kind} and for its kubelet`, () => {
      for (const [ipFamilies, nodeIp] of [
        [["IPv4", "IPv6"], "$address,$address6"],
        [["IPv6", "IPv4"], "$address6,$address"],
        [["IPv6"], "$address6"],
      ] as const) {
        expect(dropIn({ ...DUAL, ipFamilies })).to.deep.include({
          "node-ip": nodeIp,
          "kubelet-arg+": ["provider-id=hcloud://$id", `node-ip=${nodeIp}`],
        });
      }
    });

    it(`stay the private one alone in a single-stack ${bootstrap.kind} cluster`, () => {
      expect(dropIn({ network: "prod" })).to.deep.include({
        "node-ip": "$address",
        "kubelet-arg+": ["provider-id=hcloud://$id"],
      });
      expect(whatToRead({ bootstrap: bootstrap.kind, hasJoinUnit: false })).to.match(
        /same IP version.*cluster\.ipFamilies/,
      );
    });
  }

  it("are both given to kubeadm's kubelet, the public ones if there is no network", () => {
    for (const network of ["prod", undefined]) {
      const overrides = { ...DUAL, network, bootstrap: BOOTSTRAPS.kubeadm };
      expect(written(overrides, "/etc/default/kubelet")).to.include(
        " --node-ip=$address,$address6\n",
      );
      expect(rendered(overrides).text.includes("metadata public-ipv4")).to.equal(!network);
    }
  });

  it("are chosen by Talos from a range of each family", () => {
    const { text } = rendered({
      ...DUAL,
      ipFamilies: ["IPv6", "IPv4"],
      bootstrap: BOOTSTRAPS.talos,
    });
    expect(parse(text).machine.kubelet.nodeIP.validSubnets).to.deep.equal([
      "2000::/3",
      "10.0.0.0/8",
      "172.16.0.0/12",
      "192.168.0.0/16",
    ]);
  });

  it("are warned of where a dual-stack Talos config would get one", () => {
    const ranges = "serviceSubnets: [10.96.0.0/12, 'fd00::/108']";
    for (const more of [`  network: { ${ranges} }`, `---\nkind: KubeNetworkConfig\n${ranges}`]) {
      const config = talos(TALOS_WORKER + more);
      expect(rendered({ ...config, network: "prod" }).warnings?.[0].message).to.include(
        "ipFamilies",
      );
      expect(rendered({ ...config, ...DUAL }).warnings).to.equal(undefined);
      expect(rendered(config).warnings).to.equal(undefined);
    }
  });

  it("leave flannel's interface to the user only where the private one cannot carry IPv6", () => {
    const bootstrap = { ...BOOTSTRAPS.k3s, config: { "flannel-iface": "eth0" } };
    expect(rendered(DUAL).text).to.include('flannel-iface: "$nic"');
    expect(rendered({ ...DUAL, bootstrap }).text).not.to.include('flannel-iface: "$nic"');
    expect(renderUserData(draftOf({ network: "prod", bootstrap })).issues).to.have.length(1);
  });
});

describe("cluster.ipFamilies", () => {
  it("changes the hash only when it has IPv6", () => {
    const hashWith = (given: unknown) =>
      rendered({ ipFamilies: accepted({ cluster: { ipFamilies: given } }).ipFamilies }).hash;
    expect(hashWith(["IPv4"])).to.equal(rendered({}).hash);
    expect(hashWith(["ipv4", "ipv6"])).not.to.equal(rendered({}).hash);
  });

  const PATH = "cluster.ipFamilies";
  itRefuses([
    ["a family twice", { cluster: { ipFamilies: ["IPv6", "IPv6"] } }, PATH, /twice/],
    ["IPv6 with no such address", { cluster: { ...DUAL, publicIpv6: false } }, PATH, /publicIpv6/],
  ]);
});
