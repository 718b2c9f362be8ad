import { expect } from "chai";
import type { ServerType } from "../../../src/model/hetzner";
import type { Template } from "../../../src/model/types";
import { describeOffer } from "../../../src/template/catalogue";
import type { Shelf } from "../../../src/template/fit";
import { chooseHardware, fingerprintOf, needsTrying } from "../../../src/template/hardware";
import type { HardwareSettings, Previous } from "../../../src/template/hardware";
import { must, NOW, price, serverType, ubuntu } from "../../support/serverTypes";

type Given = Partial<HardwareSettings>;
type Listing = Omit<ServerType["locations"][number], "name">;

const ZONES = { ash: "us-east", fsn1: "eu", hel1: "eu", nbg1: "eu", new1: "eu" };
const EVERYWHERE = Object.keys(ZONES);
const THREE = ["nbg1", "fsn1", "hel1"];
const WITHDRAWN: Listing = { deprecation: { unavailable_after: "2026-01-01T00:00:00Z" } };

const soldIn = (names: string[], net: string) => ({
  locations: names.map((name) => ({ name })),
  prices: names.map((name) => price(net, name)),
});
const small = serverType(1, "small", 2, "5", soldIn(["fsn1", "nbg1"], "5"));
const large = serverType(2, "large", 4, "10", soldIn(EVERYWHERE, "10"));
const SHELF: Shelf = { types: [small, large], images: [ubuntu], now: NOW };

const largeListed = (listings: Record<string, Listing>): Partial<Shelf> => ({
  types: [small, { ...large, locations: EVERYWHERE.map((name) => ({ name, ...listings[name] })) }],
});
const withSubnet = (type: string): Partial<Shelf> => ({
  locations: Object.entries(ZONES).map(([name, network_zone]) => ({ name, network_zone })),
  network: {
    id: 1,
    name: "prod",
    ip_range: "10.0.0.0/16",
    subnets: [{ type, network_zone: "eu", ip_range: "10.0.0.0/24" }],
  },
});

const over = (listed: string[], more: Given = {}): Given => ({
  locations: [...listed].sort(),
  locationsAsListed: listed,
  ...more,
});
const settingsOf = (given: Given): HardwareSettings => ({
  ...(!given.requirements && { serverType: "large" }),
  image: "ubuntu",
  fallbacks: [],
  ...given,
});
const choose = (given: Given, shelf: Partial<Shelf> = {}, previous?: Previous) =>
  chooseHardware(settingsOf(given), { ...SHELF, ...shelf }, previous);

/** What is saved after an `up` with each of these in turn. */
function after(...history: Given[]): Previous {
  return history.reduce<Previous | undefined>((previous, given) => {
    const { hardware, issues } = choose(given, {}, previous);
    expect(issues).to.deep.equal([]);
    const template = { ...hardware, userDataHash: "hash" } as Template;
    return { settings: settingsOf(given), template };
  }, undefined)!;
}

const offersOf = (given: Given) => after(given).template.offers.map(describeOffer);
const issuesOf = (...args: Parameters<typeof choose>) =>
  choose(...args).issues.map(({ path, message }) => `${path}: ${message}`);

describe("the hardware of a group with locations", () => {
  it("is the first choice and then the fallbacks, for each location", () => {
    expect(offersOf(over(["nbg1", "fsn1"], { fallbacks: [{ serverType: "small" }] }))).to.eql([
      "large in fsn1",
      "small in fsn1",
      "large in nbg1",
      "small in nbg1",
    ]);
  });

  it("is the cheapest type that meets the requirements in each", () => {
    expect(offersOf(over(THREE, { requirements: [must("cpu", "Gt", "1")] }))).to.eql([
      "small in fsn1",
      "large in hel1",
      "small in nbg1",
    ]);
  });

  it("is refused if the requirements cannot be met in one", () => {
    const issues = issuesOf(over(THREE, { requirements: [must("cpu", "Lt", "3")] }));
    expect(issues).to.have.length(1);
    expect(issues[0]).to.match(/^requirements: no server type in hel1 meets/);
  });

  it("is refused if one does not sell the type, and says what all of them sell", () => {
    const message = `"small" is not offered in hel1. On offer in each of locations: large`;
    expect(issuesOf(over(THREE, { serverType: "small" }))).to.eql([`serverType: ${message}`]);
    expect(issuesOf(over(THREE, { fallbacks: [{ serverType: "small" }] }))).to.eql([
      `fallbacks[0].serverType: ${message}`,
    ]);
  });

  it("has one issue for a type or an image that does not exist", () => {
    expect(issuesOf(over(THREE, { serverType: "huge" }))).to.have.length(1);
    expect(issuesOf(over(THREE), { images: [] })).to.have.length(1);
  });

  it("names a location that Hetzner does not list by its place in the program, once", () => {
    const given = over(["nbg1", "sin", "fsn1"], { fallbacks: [{ serverType: "small" }] });
    expect(issuesOf(given)).to.eql([`locations[1]: "sin" is not one of ${EVERYWHERE.join(", ")}`]);
  });

  it("is refused if one is outside the network's zone", () => {
    expect(issuesOf(over([...THREE, "ash"]), withSubnet("cloud"))).to.eql([
      "locations[3]: no large in ash can be created: the location is in us-east, and the network in eu",
    ]);
  });

  it("only warns while the network has no cloud subnet", () => {
    const { issues, warnings } = choose(over(THREE), withSubnet("vswitch"));
    expect(issues).to.eql([]);
    expect(warnings.join()).to.contain("no large in nbg1 can be created: the network has no cloud");
  });

  it("is refused if the image is too large for one's pick, unless that was accepted", () => {
    const big = { images: [{ ...ubuntu, disk_size: 80 }] };
    const given = over(["fsn1", "nbg1"], { serverType: "small" });
    const previous = after({ location: "nbg1", serverType: "small" });
    expect(issuesOf(given, big, previous)).to.eql([
      "image: no small in fsn1 can be created: the image needs a disk of 80 GB, and the type has 40 GB",
    ]);
    expect(issuesOf(given, big, after(given))).to.eql([]);
  });

  it("warns of each location where the type is sold out or will be retired", () => {
    const retiring = { deprecation: { unavailable_after: "2027-01-01T00:00:00Z" } };
    const shelf = largeListed({ hel1: { available: false }, nbg1: retiring });
    expect(choose(over(THREE), shelf).warnings).to.eql([
      "large in hel1 is listed as sold out, so an order for it may fail. The other locations cover that, unless a volume or a pod's selector ties a node there",
      "Hetzner retires large in nbg1 on 2027-01-01. Choose another before then",
    ]);
  });

  it("does not count on the other locations when the type is sold out in all", () => {
    const soldOut = { available: false };
    const shelf = largeListed({ fsn1: soldOut, hel1: soldOut, nbg1: soldOut });
    const { warnings } = choose(over(THREE), shelf);
    expect(warnings.map((text) => text.split(". ")[1])).to.eql(
      Array(3).fill("Fallbacks cover that"),
    );
  });

  it("stays editable where the type is withdrawn, but cannot add such a location", () => {
    const shelf = largeListed({ hel1: WITHDRAWN });
    const { hardware, withdrawn, warnings } = choose(over(THREE), shelf, after(over(THREE)));
    expect([hardware?.pools?.withdrawn, withdrawn]).to.eql([["hel1"], false]);
    expect(warnings.join()).to.contain("large in hel1 is withdrawn");
    expect(issuesOf(over(THREE), shelf, after({ location: "nbg1" })).join()).to.contain(
      `serverType: "large" is withdrawn in hel1`,
    );
  });

  it("is withdrawn once it is so in all", () => {
    const shelf = largeListed({ fsn1: WITHDRAWN, hel1: WITHDRAWN, nbg1: WITHDRAWN });
    expect(choose(over(THREE), shelf, after(over(THREE))).withdrawn).to.equal(true);
  });
});

describe("a template's pools", () => {
  const sorted = [...THREE].sort();
  const cases: [rule: string, history: Given[], pools: Template["pools"]][] = [
    ["are none without locations", [{ location: "nbg1" }, { location: "hel1" }], undefined],
    ["have no home in a group born with them", [over(THREE), over(THREE)], { locations: sorted }],
    [
      "have the last first choice as their home",
      [{ location: "hel1" }, { location: "nbg1", fallbacks: [{ location: "fsn1" }] }, over(THREE)],
      { locations: sorted, home: "nbg1" },
    ],
    [
      "keep a home that the group has left",
      [{ location: "nbg1" }, over(THREE), over(["hel1"])],
      { locations: ["hel1"], home: "nbg1" },
    ],
    ["stay back on location", [over(THREE), { location: "hel1" }], { locations: ["hel1"] }],
    [
      "gain no home on the way back to locations",
      [over(THREE), { location: "hel1" }, over(THREE)],
      { locations: sorted },
    ],
    [
      "may go home to a location that can have no other pool",
      [{ location: "new1" }, over(THREE), { location: "new1" }],
      { locations: ["new1"], home: "new1" },
    ],
  ];
  for (const [rule, history, pools] of cases) {
    it(rule, () => expect(after(...history).template.pools).to.eql(pools));
  }

  it("refuse a location whose pool no list would find", () => {
    expect(issuesOf({ location: "new1" }, {}, after(over(THREE))).join()).to.match(
      /^location: a group that has had locations can be only in ash, /,
    );
  });
});

describe("a change of locations", () => {
  const cases: [rule: string, from: Given, to: Given, isTried: boolean, isSame: boolean][] = [
    ["in order is none", over(THREE), over([...THREE].reverse()), false, true],
    ["to a list of the one location is none", { location: "nbg1" }, over(["nbg1"]), false, true],
    ["is tried when it adds one", over(["fsn1", "hel1"]), over(THREE), true, false],
    ["is not tried when it only removes one", over(THREE), over(["hel1", "nbg1"]), false, false],
  ];
  for (const [rule, from, to, isTried, isSame] of cases) {
    it(rule, () => {
      const [last, next] = [after(from).template, after(from, to).template];
      expect(needsTrying(last, next)).to.equal(isTried);
      expect(fingerprintOf(last) === fingerprintOf(next)).to.equal(isSame);
    });
  }
});
