import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import { said, Scene } from "../support/engine/scene";

const urnOf = (team: string) =>
  `urn:pulumi:dev::test::test:index:${team}$hcloud-nodegroup:index:NodeGroup::workers`;

describe("one watch, over several commands of the real engine", function () {
  const scene = Scene.of(this);
  const watch = watchNodeGroups();
  const options = { program: "sdk-tests/engine/programs/twins.ts", onEvent: watch.onEvent };
  const args = (teams: object) => ({ cluster: scene.simulator.cluster, teams });
  const refusals = () =>
    watch.failures.map(({ urn, code, issues }) => [urn, code, issues?.map(({ path }) => path)]);

  it("tells namesakes apart, hides the config's secrets, and shows nothing in a diff", async () => {
    // The engine takes this for a secret wherever it stands: in a text, and in the key "count".
    await scene.stack.setConfig("password", "ount", { secret: true });
    await scene.stack.setConfig("location", "nbg1", { secret: true });
    const { log } = await scene.stack.up(args({ blue: {}, red: { size: 2 } }), {
      ...options,
      flags: ["--diff"],
    });
    expect(log).not.to.include("\u2063");
    const { plans, results } = watch;
    expect(plans.map(({ group, urn }) => [group, urn])).to.deep.equal([
      ["workers", urnOf("blue")],
      ["workers", urnOf("red")],
    ]);
    expect(plans[1].changes).to.deep.equal([
      {
        action: "create",
        count: 2,
        serverType: "cpx32",
        location: "[secret]",
        message: "create 2 servers (cpx32 in [secret])",
      },
    ]);
    expect(results.map(({ outcome, created }) => [outcome, created.length])).to.deep.equal([
      ["finished", 1],
      ["finished", 2],
    ]);
  });

  it("shows that a group which has left the program is deleted with its servers", async () => {
    await scene.stack.preview(args({ blue: {} }), options);
    const [blue, red] = watch.plans;
    expect(blue).to.deep.include({ changes: [] }).and.not.have.property("unknown");
    expect(red.changes.map(({ action }) => action)).to.eql(["delete-group", "remove", "remove"]);
    expect(watch.results.map(({ outcome }) => outcome)).to.deep.equal(["unchanged", "unchanged"]);
  });

  it("has the args that the program refuses before the group is registered", async () => {
    const teams = { red: { size: -1, image: 1.5 } };
    await scene.stack.preview(args(teams), { ...options, expectFailure: true });
    expect(refusals()).to.deep.equal([[urnOf("red"), "invalid-args", ["image", "size"]]]);
    expect(watch.plans.map(({ unknown }) => unknown?.cause)).to.deep.equal(["not-planned"]);
  });

  it("has the args that are refused once they settle, once", async () => {
    await scene.stack.preview(args({ red: { lateImage: 1.5 } }), {
      ...options,
      expectFailure: true,
    });
    expect(refusals()).to.deep.equal([[urnOf("red"), "invalid-args", ["image"]]]);
  });

  // The SDK sends its logs in order, and holds each until its resource is registered.
  it("has them while the log of a resource that depends on the group is held up", async () => {
    const teams = { red: { lateImage: 1.5, app: true } };
    await scene.stack.preview(args(teams), { ...options, expectFailure: true });
    expect(refusals()).to.deep.equal([[urnOf("red"), "invalid-args", ["image"]]]);
  });

  it("has a warning of an arg while such a log is held up", async () => {
    const controller = { install: false, image: "example.com/node:24" };
    const result = await scene.stack.preview(args({ red: { controller, app: true } }), options);
    const { warnings } = watch.plans.find(({ urn }) => urn === urnOf("red"))!;
    const [{ message }] = warnings.filter(({ code }) => code === "arg");
    expect(said(result)).to.include(message).and.include("deploying");
  });

  it("has the args that Hetzner does not know, once", async () => {
    const teams = { red: { serverType: "cpx999" } };
    await scene.stack.preview(args(teams), { ...options, expectFailure: true });
    expect(refusals()).to.deep.equal([[urnOf("red"), "invalid-args", ["serverType"]]]);
  });
});
