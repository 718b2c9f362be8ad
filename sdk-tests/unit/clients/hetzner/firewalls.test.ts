import { expect } from "chai";
import { setFirewall } from "../../../../src/clients/hetzner/firewalls";
import { failureOf } from "../../../support/group";
import { scripted } from "../../../support/hetznerClient";

describe("applying a firewall", () => {
  it("fails when Hetzner does not find what to apply it to", async () => {
    const error = { code: "firewall_resource_not_found", message: "not found" };
    const { clock, api } = scripted([200, { firewall: { applied_to: [] } }], [404, { error }]);
    expect(await failureOf(clock.run(setFirewall(api, 7, ["a=b"], true)))).to.contain(error.code);
  });

  const endings = {
    "did not finish": { status: "running" },
    "out of rules": { status: "error", error: { code: "action_failed", message: "out of rules" } },
  };
  for (const [says, action] of Object.entries(endings)) {
    it(`fails when its action does: ${says}`, async () => {
      const { clock, api } = scripted(
        [200, { firewall: { applied_to: [] } }],
        [201, { actions: [{ id: 1, ...action }] }],
      );
      expect(await failureOf(clock.run(setFirewall(api, 7, ["a=b"], true)))).to.contain(says);
    });
  }
});
