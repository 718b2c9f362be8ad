import { expect } from "chai";
import { classifyServers } from "../../src/classifyServers";

const HASH = "hcloud-nodegroup/user-data-hash";
const MARK = "hcloud-nodegroup/needs-update";
const template = {
  userDataHash: "aaaaaaaa1111",
  serverType: "cpx32",
  location: "nbg1",
  image: "ubuntu-24.04",
};

const hardware = { cores: 4, memory: 8, disk: 160, architecture: "x86", cpu_type: "shared" };
const server = (changes: object = {}): any => ({
  id: 1,
  name: "a",
  status: "running",
  created: "2027-01-01T00:00:00Z",
  labels: { [HASH]: template.userDataHash },
  location: { name: "nbg1" },
  server_type: { name: "cpx32", ...hardware },
  image: { id: 7, name: "ubuntu-24.04" },
  public_net: { ipv4: { ip: "192.0.2.1" }, ipv6: { ip: "2001:db8::/64" } },
  ...changes,
});

const reasonsOf = (changes: object, wanted: object = {}) =>
  classifyServers([server(changes)], { ...template, ...wanted }).needUpdate.flatMap(({ reasons }) =>
    reasons.map(({ message }) => message),
  );

describe("classifyServers", () => {
  const differences: [reason: string, server: object, template?: object][] = [
    ["user data bbbbbbbb → aaaaaaaa", { labels: { [HASH]: "bbbbbbbb2222" } }],
    ["user data none → aaaaaaaa", { labels: {} }],
    ["location fsn1 → nbg1", { location: { name: "fsn1" } }],
    ["location none → nbg1", { location: undefined }],
    ["server type cpx42 → cpx32", { server_type: { name: "cpx42", ...hardware } }],
    ["server type none → cpx32", { server_type: null }],
    ["image debian-13 → ubuntu-24.04", { image: { id: 8, name: "debian-13" } }],
    ["image 9 → ubuntu-24.04", { image: { id: 9, name: null } }],
    ["image none → ubuntu-24.04", { image: null }],
    ["public IPv4 off → on", { public_net: { ipv4: null, ipv6: { ip: "2001:db8::/64" } } }],
    ["public IPv4 on → off", {}, { publicIpv4: false }],
    ["public IPv6 off → on", { public_net: { ipv4: { ip: "192.0.2.1" }, ipv6: null } }],
    ["public IPv6 on → off", {}, { publicIpv6: false }],
    ["network none → 5", { private_net: [] }, { networkId: 5 }],
    ["network 4 → 5", { private_net: [{ network: 4, ip: "10.0.0.3" }] }, { networkId: 5 }],
    ["network 4 → none", { private_net: [{ network: 4, ip: "10.0.0.3" }] }],
    ["placement group none → 1 or 2", { placement_group: null }, { placementGroupIds: [1, 2] }],
    ["placement group 3 → none", { placement_group: { id: 3 } }],
  ];
  for (const [reason, changes, wanted] of differences) {
    it(`finds ${reason}, and still counts the server`, () => {
      expect(reasonsOf(changes, wanted)).to.deep.equal([reason]);
      expect(classifyServers([server(changes)], { ...template, ...wanted }).count).to.equal(1);
    });
  }

  const counts = [
    { servers: 0, minSize: 1, count: 0 },
    { servers: 1, minSize: 1, count: 1 },
    { servers: 3, minSize: 1, count: 1 },
    { servers: 1, minSize: 3, count: 1 },
    { servers: 5, minSize: 2, count: 2 },
    { servers: 2, minSize: 0, count: 0 },
  ];
  for (const { servers, minSize, count } of counts) {
    it(`counts ${count} of ${servers} that match toward minSize ${minSize}, and updates none`, () => {
      const all = Array.from({ length: servers }, (_, id) => server({ id }));
      const result = classifyServers(all, { ...template, minSize });
      expect(result).to.deep.equal({ needUpdate: [], marked: [], count });
    });
  }

  for (const mark of ["outdated", "yes", ""]) {
    it(`does not name again a server that is marked "${mark}"`, () => {
      const marked = server({ labels: { [HASH]: "other", [MARK]: mark } });
      const result = classifyServers([marked], template);
      expect(result).to.deep.equal({ needUpdate: [], marked: [marked], count: 1 });
    });
  }

  it("gives every reason", () => {
    expect(reasonsOf({}, { serverType: "cpx42", location: "hel1", image: 9 })).to.have.length(3);
  });

  it("takes names in any case, and ids as numbers or strings", () => {
    const placed = { private_net: [{ network: 4, ip: "10.0.0.3" }], placement_group: { id: 3 } };
    const typed = { serverType: "CPX32", location: "NBG1\n", networkId: "4" };
    expect(reasonsOf(placed, { ...typed, image: 7, placementGroupIds: ["3"] })).to.be.empty;
    expect(reasonsOf({}, { image: "7" })).to.be.empty;
  });
});
