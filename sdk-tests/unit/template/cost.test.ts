import { expect } from "chai";
import { formatCost, monthlyCost } from "../../../src/template/cost";
import { price, serverType } from "../../support/serverTypes";

describe("cost", () => {
  const cx23 = serverType(1, "cx23", 2, "5.4900");
  const prices = { currency: "EUR", serverTypes: [cx23], ipv4: [price("0.5000")] };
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
