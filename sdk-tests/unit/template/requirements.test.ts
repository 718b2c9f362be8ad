import { expect } from "chai";
import { availability, toOffer } from "../../../src/template/catalogue";
import { formatCost, monthlyCost } from "../../../src/template/cost";
import {
  cheapestType,
  formatRequirement,
  unmetRequirement,
} from "../../../src/template/requirements";
import type { ServerType } from "../../../src/model/hetzner";
import type { Requirement } from "../../../src/model/types";

const NOW = Date.parse("2026-06-01T00:00:00Z");
const price = (net: string, location = "nbg1") => ({ location, price_monthly: { net } });
const type = (
  id: number,
  name: string,
  cores: number,
  net: string,
  more: Partial<ServerType> = {},
): ServerType => ({
  id,
  name,
  cores,
  memory: cores * 2,
  disk: cores * 20,
  architecture: "x86",
  cpu_type: "shared",
  category: "cost_optimized",
  prices: [price(net)],
  locations: [{ name: "nbg1", available: true }],
  ...more,
});
const must = (key: Requirement["key"], operator: Requirement["operator"], ...values: string[]) => ({
  key,
  operator,
  values,
});

const cx23 = type(1, "cx23", 2, "5.4900");
const cx33 = type(2, "cx33", 4, "8.4900", { locations: [{ name: "nbg1", available: false }] });
const cax21 = type(3, "cax21", 4, "10.4900", { architecture: "arm" });
const cpx32 = type(4, "cpx32", 4, "35.4900", { category: "regular_purpose" });
const ccx33 = type(5, "ccx33", 8, "138.4900", {
  category: "general_purpose",
  cpu_type: "dedicated",
});
const types = [ccx33, cpx32, cax21, cx33, cx23];

describe("unmetRequirement", () => {
  const cases: [Requirement, boolean][] = [
    [must("cpu", "Gt", "3"), true],
    [must("cpu", "Gt", "4"), false],
    [must("cpu", "Lt", "4"), false],
    [must("cpu", "Lt", "10"), true],
    [must("memory", "In", "4", "8.0"), true],
    [must("disk", "NotIn", "80"), false],
    [must("cpuType", "In", "dedicated"), false],
    [must("category", "Exists"), true],
    [must("category", "NotIn", "regular-purpose"), false],
    [must("kubernetes.io/arch", "In", "amd64"), true],
    [must("kubernetes.io/arch", "In", "arm64"), false],
    [must("node.kubernetes.io/instance-type", "NotIn", "cx23"), true],
  ];
  for (const [requirement, met] of cases) {
    it(`finds that cpx32 ${met ? "meets" : "misses"} ${formatRequirement(requirement)}`, () => {
      expect(unmetRequirement(cpx32, [requirement])).to.equal(met ? undefined : requirement);
    });
  }

  it("lets a type with no category meet NotIn alone", () => {
    const met = (["In", "NotIn", "Exists"] as const).filter(
      (operator) =>
        !unmetRequirement({ ...cx23, category: undefined }, [must("category", operator, "x")]),
    );
    expect(met).to.deep.equal(["NotIn"]);
  });
});

describe("cheapestType", () => {
  const amd64 = must("kubernetes.io/arch", "In", "amd64");

  it("picks the cheapest type that fits and is in stock", () => {
    const requirements = [
      amd64,
      must("cpu", "Gt", "3"),
      must("cpu", "Lt", "33"),
      must("category", "In", "cost_optimized", "regular_purpose", "general_purpose"),
    ];
    expect(cheapestType(types, requirements, "nbg1", NOW)).to.equal(cpx32);
  });

  it("breaks a tie the same way in any order", () => {
    const twin = { ...cx23, id: 9, name: "twin" };
    expect(cheapestType([twin, cx23], [], "nbg1", NOW)).to.equal(cx23);
    expect(cheapestType([cx23, twin], [], "nbg1", NOW)).to.equal(cx23);
  });

  it("never takes a missing price for a low one", () => {
    expect(cheapestType([{ ...cx23, prices: [] }, ccx33], [], "nbg1", NOW)).to.equal(ccx33);
  });

  it("names the requirement that excluded the last candidates, and those", () => {
    const requirements = [
      must("cpu", "Gt", "3"),
      amd64,
      must("memory", "Gt", "64"),
      must("disk", "Gt", "999"),
    ];
    expect(cheapestType(types, requirements, "nbg1", NOW)).to.deep.equal({
      reason:
        'no server type in nbg1 meets the requirements: "memory Gt 64" excluded the last candidates (cpx32, ccx33)',
    });
  });

  it("names types that fit but cannot be ordered", () => {
    const requirements = [amd64, must("cpu", "In", "4"), must("category", "In", "cost_optimized")];
    expect(cheapestType(types, requirements, "nbg1", NOW))
      .to.have.property("reason")
      .that.includes("cx33 (sold out)");
  });

  it("blames no requirement where nothing is on offer", () => {
    expect(cheapestType(types, [must("cpu", "Gt", "99")], "ash", NOW)).to.deep.equal({
      reason: "no server type can be ordered in ash",
    });
  });
});

describe("the catalogue", () => {
  const ending = (unavailable_after: string, available: boolean) => ({
    ...cx23,
    locations: [{ name: "nbg1", available, deprecation: { unavailable_after } }],
  });
  const cases: [string, ServerType, string][] = [
    ["a type that says nothing of stock", { ...cx23, locations: [{ name: "nbg1" }] }, "available"],
    ["a type whose end is only announced", ending("2026-06-02T00:00:00+00:00", true), "available"],
    ["a type past its end", ending("2026-05-31T00:00:00+00:00", false), "withdrawn"],
    ["a type out of stock", cx33, "sold out"],
    ["a type listed elsewhere", { ...cx23, locations: [{ name: "ash" }] }, "not offered"],
  ];
  for (const [what, serverType, expected] of cases) {
    it(`calls ${what} ${expected}`, () => {
      expect(availability(serverType, "nbg1", NOW)).to.equal(expected);
    });
  }

  it("keeps only the hardware in an offer", () => {
    expect(toOffer(cax21, "hel1")).to.deep.equal({
      serverType: "cax21",
      location: "hel1",
      architecture: "arm",
      cores: 4,
      memory: 8,
      disk: 80,
    });
  });
});

describe("cost", () => {
  const prices = { currency: "EUR", serverTypes: types, ipv4: [price("0.5000")] };
  const server = { serverType: "cx23", location: "nbg1", ipv4: true };

  it("adds the IPv4 address only to a server that has one", () => {
    expect(monthlyCost(prices, server)).to.be.closeTo(5.99, 1e-9);
    expect(monthlyCost({ ...prices, ipv4: [] }, { ...server, ipv4: false })).to.equal(5.49);
  });

  it("is unknown when any price is missing", () => {
    expect(monthlyCost(prices, { ...server, serverType: "cx11" })).to.equal(undefined);
    expect(monthlyCost(prices, { ...server, location: "ash" })).to.equal(undefined);
    expect(monthlyCost({ ...prices, ipv4: [] }, server)).to.equal(undefined);
  });

  it("is shown to the cent in any currency", () => {
    expect(formatCost(1079.7, "EUR")).to.equal("€1,079.70");
    expect(formatCost(0.1 + 0.2, "USD")).to.equal("$0.30");
    expect(formatCost(5, "")).to.equal("5.00");
  });
});
