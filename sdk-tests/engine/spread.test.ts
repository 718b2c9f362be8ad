// Placement groups are declared from a resource's output, which the engine must know in a preview.

import { expect } from "chai";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createStack, type RunResult, type TestStack } from "../support/engine";
import { later, LIFECYCLE_PROGRAM } from "../support/engine/scene";
import { startHcloudPlugin, type HcloudPlugin } from "../support/hcloudPlugin";
import { HcloudResources } from "../support/hcloudResources";
import { runAsSteps } from "../support/steps";

describe("a spread group's placement groups", function () {
  this.timeout(300_000);
  runAsSteps(this);
  let simulator: RunningSimulator;
  let plugin: HcloudPlugin;
  let stack: TestStack;

  before(async () => {
    simulator = await startSimulator({ hetzner: { serverLimit: 20 } });
    plugin = await startHcloudPlugin(new HcloudResources(simulator.hetzner));
    const env = { ...simulator.env, ...plugin.env };
    stack = await createStack({ program: LIFECYCLE_PROGRAM, env });
  });

  after(async () => {
    await stack?.dispose();
    plugin?.stop();
    await simulator?.stop();
  });

  const args = (group: object, name = "workers") => ({
    cluster: simulator.cluster,
    groups: {
      [name]: { serverType: "cpx32", location: "nbg1", placementGroup: "spread", ...group },
    },
  });
  const stepsOf = ({ steps }: RunResult) =>
    steps
      .filter(({ type }) => type.endsWith(":PlacementGroup"))
      .map(({ op, name }) => `${op} ${name}`);
  const unknownSurge = { rollingUpdate: { maxSurge: later(1) } };

  it("are in the first preview, even when the surge is unknown", async () => {
    const result = await stack.preview(args({ size: 11, ...unknownSurge }));
    expect(stepsOf(result)).to.have.members(["create workers-0", "create workers-1"]);
  });

  it("stay in a preview of a smaller size that cannot ask Hetzner", async () => {
    await stack.up(args({ size: 11 }));
    expect(stepsOf(await stack.preview(args({ size: 2, ...unknownSurge })))).to.eql([]);
  });

  it("stay, with their servers, when the group is renamed as it shrinks", async () => {
    const ids = simulator.hetzner.servers().map(({ id }) => id);
    const result = await stack.up(args({ size: 9, formerly: "workers" }, "renamed"));
    expect(stepsOf(result)).to.have.members(["update renamed-0", "update renamed-1"]);
    expect(ids).to.include.members(simulator.hetzner.servers().map(({ id }) => id));
  });
});
