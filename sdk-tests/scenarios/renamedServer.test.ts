import { expect } from "chai";
import { readUserData, type Agent } from "../../src/testing/agents";
import { BIGGER, HOUR, slowWorld, TestGroup } from "../support/group";

describe("a server that is renamed in Hetzner's console", () => {
  for (const setsProviderId of [true, false]) {
    it(`keeps its Node, ${setsProviderId ? "with" : "without"} a provider id`, async () => {
      const group = new TestGroup({ size: 2 }, slowWorld());
      group.machines.faults.readUserData = ({ userData }) => ({
        ...(readUserData(userData) as Agent),
        setsProviderId,
      });
      await group.up();
      await group.clock.advance(HOUR);
      const [server] = group.members;
      const node = server!.name;
      server!.name = "my-favourite";
      await group.expectSettled();

      await group.up(BIGGER);
      expect(group.events.find(({ what, name }) => what === "cordon" && name === node)).to.exist;
      expect(group.kubernetes.node(node)).to.equal(undefined);
    });
  }
});
