import { expect } from "chai";
import { cli } from "../../support/cli";
import { createWorld, VirtualStack, type World } from "../../support/virtualStack";

const MARK = "hcloud-nodegroup/needs-update";
const ARGS = { minSize: 2, maxSize: 5 };

describe("the command's replace", () => {
  let world: World;
  let stack: VirtualStack;

  beforeEach(async () => {
    world = createWorld();
    stack = new VirtualStack(world);
    await stack.up(ARGS);
  });
  afterEach(() => world.close());

  const names = () => stack.members().map(({ name }) => name);

  it("marks a server, keeps its other labels, and the next up replaces it alone", async () => {
    const [first, second] = stack.members();
    first.labels = { ...first.labels, owner: "finance" };
    const { code, stdout } = await cli(world, ["replace", first.name, `${first.id}`]);
    expect([code, stdout]).to.deep.equal([0, `${first.name} marked\n`]);
    expect(first.labels).to.include({ owner: "finance", [MARK]: "requested" });
    await stack.up(ARGS);
    expect(names()).to.have.length(2).and.include(second.name).and.not.include(first.name);
  });

  it("takes a server as Hetzner and kubectl spell it", async () => {
    const [{ id, name }] = stack.members();
    for (const word of [name.toUpperCase(), `node/${name}`, `hcloud://${id}`, `${id}\r`]) {
      expect((await cli(world, ["replace", word])).stdout).to.equal(`${name} marked\n`);
    }
  });

  it("marks none when one is wrong, and says what is wrong with each", async () => {
    const [first, second] = stack.members();
    const stranger = world.hetzner.addServer({ name: "database" });
    world.hetzner.addServer({ name: "theirs", labels: { "hcloud/node-group": "other" } });
    second.name = `${first.id}`;
    const words = [first.name, `${stranger.id}`, "theirs", "typo", "", second.name];
    const { code, stderr } = await cli(world, ["replace", ...words]);
    expect(code).to.equal(1);
    expect(stderr)
      .to.include("database is no member")
      .and.include("theirs belongs to other")
      .and.include('there is no server "typo"')
      .and.include('there is no server ""')
      .and.include(`"${first.id}" could be`);
    expect(world.hetzner.servers().filter(({ labels }) => MARK in labels)).to.be.empty;
  });

  it("warns that a paused group or a protected server will stay", async () => {
    await stack.up({ ...ARGS, rollingUpdate: { paused: true } });
    stack.members()[0].protected = true;
    const { stderr } = await cli(world, ["replace", names()[0]]);
    expect(stderr).to.include("delete protection").and.include("rollingUpdate.paused");
  });
});
