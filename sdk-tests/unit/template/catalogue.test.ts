import { expect } from "chai";
import { availability, toOffer } from "../../../src/template/catalogue";
import type { ServerType } from "../../../src/model/hetzner";
import { NOW, serverType } from "../../support/serverTypes";

const cx23 = serverType(1, "cx23", 2, "5.4900");
const cx33 = serverType(2, "cx33", 4, "8.4900", {
  locations: [{ name: "nbg1", available: false }],
});
const cax21 = serverType(3, "cax21", 4, "10.4900", { architecture: "arm" });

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
  for (const [what, type, expected] of cases) {
    it(`calls ${what} ${expected}`, () => {
      expect(availability(type, "nbg1", NOW)).to.equal(expected);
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
