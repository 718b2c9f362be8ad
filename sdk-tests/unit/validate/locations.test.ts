import { expect } from "chai";
import { readGroup } from "../../../src/components/groupSpec";
import { UNKNOWN } from "../../../src/model/unknown";
import { accepted, argsWith, itRefuses, type Changes } from "../../support/specArgs";

const THREE = ["nbg1", "fsn1", "hel1"];
const REGION = "topology.kubernetes.io/region";
const ZONE = "topology.kubernetes.io/zone";

const over = (locations: unknown, more: Changes = {}) => ({
  location: undefined,
  locations,
  ...more,
});
const settingsOf = (changes: Changes) => readGroup("workers", argsWith(changes)).settings;

describe("the arg locations", () => {
  it("gives the same settings in any order and letter case, and with blanks", () => {
    const settings = settingsOf(over([" NBG1\n", "Hel1", "fsn1"]));
    expect(settings).to.deep.equal(settingsOf(over(THREE)));
    expect(settings).to.deep.include({ location: undefined, locations: ["fsn1", "hel1", "nbg1"] });
  });

  it("leaves no trace in the settings of a group with location", () => {
    expect(settingsOf({ locations: null })).not.to.have.property("locations");
  });

  it("may have one entry", () => {
    expect(accepted(over(["nbg1"])).locations).to.deep.equal(["nbg1"]);
  });

  it("is unknown while an entry is", () => {
    expect(accepted(over(["nbg1", UNKNOWN])).locations).to.equal(UNKNOWN);
  });

  it("may stand beside location while either is unknown, as that may be undefined", () => {
    expect(accepted({ locations: UNKNOWN })).to.include({ location: "nbg1", locations: UNKNOWN });
    expect(accepted({ location: UNKNOWN, locations: THREE }).location).to.equal(UNKNOWN);
  });

  it("takes fallbacks of another type", () => {
    const fallbacks = [{ serverType: "cpx42" }];
    expect(accepted(over(THREE, { fallbacks })).fallbacks).to.deep.equal(fallbacks);
  });

  it("may outnumber the servers, unless the group is autoscaled", () => {
    expect(accepted(over(THREE, { size: 2 })).maxSize).to.equal(2);
    expect(accepted(over(THREE, { maxSize: 3, autoscaler: true })).maxSize).to.equal(3);
  });

  it("leaves the topology labels to a group with location", () => {
    expect(accepted({ nodeLabels: { [ZONE]: "a" } }).nodeLabels).to.include({ [ZONE]: "a" });
  });

  itRefuses([
    ["neither it nor location", over(undefined), "location", /unless locations is set/],
    ["both it and location", { locations: THREE }, "locations", /Keep one/],
    ["an empty list", over([]), "locations", /must not be empty/],
    ["one text", over("nbg1"), "locations", /must be a list/],
    ["one text that is longer than the list may be", over("nbg1,fsn1"), "locations", /a list/],
    ["an empty text", over(""), "locations", /must be a list/],
    ["a list in location", { location: THREE }, "location", /set locations/],
    ["names with commas between", over(["nbg1,fsn1"]), "locations[0]", /its own entry/],
    ["such names in location", { location: "nbg1,fsn1" }, "location", /in locations/],
    ["a blank entry", over(["nbg1", " "]), "locations[1]", /must not be empty/],
    ["a datacenter", over(["nbg1", "FSN1-dc14"]), "locations[1]", /its location, "fsn1"/],
    ["a name that is no location", over([...THREE, "nbg"]), "locations[3]", /one of ash, fsn1/],
    ["such a name beside an unknown", over([UNKNOWN, "nbg"]), "locations[1]", /not one of/],
    ["a repeat", over([...THREE, "FSN1"]), "locations[3]", /repeats locations\[1\]/],
    ["a list that is too long", over(Array(7).fill("x")), "locations", /limit of 6 entries/],
    ["another tool's word for it", { zones: THREE }, "zones", /mean locations/],
    [
      "a fallback's location",
      over(THREE, { fallbacks: [{ serverType: "cpx42" }, { location: "ash" }] }),
      "fallbacks[1].location",
      /Add it to locations/,
    ],
    [
      "the group's own zone label",
      over(THREE, { nodeLabels: { [ZONE]: "a" } }),
      `nodeLabels["${ZONE}"]`,
      /its own location/,
    ],
    [
      "the cluster's region label",
      over(THREE, { cluster: { nodeLabels: { [REGION]: "eu" } } }),
      `cluster.nodeLabels["${REGION}"]`,
      /its own location/,
    ],
    [
      "an autoscaled maxSize below their number",
      over(THREE, { maxSize: 2, autoscaler: true }),
      "maxSize",
      /Raise it to 3/,
    ],
    ["such a size", over(THREE, { size: 2, autoscaler: {} }), "size", /Raise it to 3/],
  ]);
});
