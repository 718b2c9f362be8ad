import { expect } from "chai";
import type { GroupRow } from "../../../src/cli/list";
import type { HttpRequest } from "../../../src/testing";
import { cli } from "../../support/cli";
import { createWorld, VirtualProcess, VirtualStack, type World } from "../../support/virtualStack";

const MINUTE = 60_000;
const MARK = "hcloud-nodegroup/needs-update";
const ARGS = { minSize: 2, maxSize: 5 };

describe("the command", () => {
  let world: World;
  let stack: VirtualStack;

  beforeEach(async () => {
    world = createWorld();
    stack = new VirtualStack(world);
    await stack.up(ARGS);
  });
  afterEach(() => world.close());

  async function scaleUp(options?: { ignoreServerLabels: boolean }) {
    const server = await world.clock.run(stack.scaleUp(options));
    await world.clock.advance(MINUTE);
    return server;
  }
  const names = () => stack.members().map(({ name }) => name);
  const listed = async (...args: string[]): Promise<GroupRow[]> =>
    JSON.parse((await cli(world, ["list", "-o", "json", ...args])).stdout).groups;
  const cordoned = () => world.kubernetes.nodes().filter(({ spec }) => spec?.unschedulable);

  describe("list", () => {
    it("says who created each server, what it costs and why it is outdated", async () => {
      await scaleUp({ ignoreServerLabels: true });
      const old = world.hetzner.addServer({ name: "old", labels: { pool: "old" } });
      await world.clock.advance(MINUTE);
      await world.clock.run(world.machines.join(old));
      await world.clock.advance(MINUTE);
      await stack.up({ ...ARGS, adopt: "pool=old", rollingUpdate: { paused: true } });

      const [group] = await listed();
      expect(group).to.include({ name: "workers", id: stack.groupId, maxSize: 5, paused: true });
      expect(group.servers.map((s) => [s.createdBy, s.state, s.outdated])).to.deep.equal([
        ["pulumi", "Ready", []],
        ["pulumi", "Ready", []],
        ["autoscaler", "Ready", []],
        ["adopted", "Ready", [{ kind: "server type", message: "server type cpx22 → cpx32" }]],
      ]);
      const costs = group.servers.map((s) => s.monthlyCost!);
      expect(costs[3]).to.be.above(0).and.below(costs[0]);
      expect(group.monthlyCost).to.be.closeTo(3 * costs[0] + costs[3], 0.011);
    });

    it("tells the states of nodes apart", async () => {
      const [dead, off] = stack.members();
      const closed = await scaleUp();
      world.machines.faults.neverJoin = () => true;
      await scaleUp();
      await world.clock.run(world.machines.kill(dead));
      world.hetzner.setPower(off.id, "off");
      world.kubernetes.patchNode(closed.name, { spec: { unschedulable: true } });
      await world.clock.advance(11 * MINUTE);
      await scaleUp();

      const rows = (await cli(world, ["list"])).stdout.trim().split("\n").slice(4);
      const states = ["NotReady", "Off", "Ready,Cordoned", "NoNode", "Joining"];
      expect(rows.map((row) => row.split(/ +/)[2])).to.deep.equal(states);
    });

    it("aligns its tables, and colours them only on a terminal without NO_COLOR", async () => {
      const plain = (await cli(world, ["list"])).stdout;
      const [heading, ...rows] = plain.trim().split("\n\n")[1].split("\n");
      expect(rows.map((row) => row.indexOf("cpx32"))).to.deep.equal(
        [1, 2].map(() => heading.indexOf("TYPE")),
      );
      expect(plain).not.to.include("\x1b");
      expect((await cli(world, ["list"], { tty: true })).stdout).to.include("\x1b[32mReady");
      const quiet = await cli(world, ["list"], { tty: true, env: { NO_COLOR: "1" } });
      expect(quiet.stdout).not.to.include("\x1b");
    });

    it("finds a group by name or id, an empty one too, and names the others at a miss", async () => {
      const empty = new VirtualStack(world, "builders");
      await empty.up({ size: 0 });
      expect(await listed(" Builders")).to.have.nested.property("[0].servers").that.is.empty;
      expect((await listed(stack.groupId)).map(({ name }) => name)).to.deep.equal(["workers"]);
      expect((await cli(world, ["ls", "-o", "name"])).stdout).to.equal(`${names().join("\n")}\n`);
      expect(await cli(world, ["list", "nope"])).to.include({
        code: 1,
        stderr: 'error: there is no group "nope". Try builders or workers.\n',
      });
    });

    it("leaves out a lost stack's group once its servers are adopted, as explain does", async () => {
      const heir = new VirtualStack(world);
      for (const adopt of [`hcloud/node-group=${stack.groupId}`, undefined]) {
        await heir.up({ size: 2, adopt });
        expect((await listed()).map(({ id }) => id)).to.deep.equal([heir.groupId]);
        // The old group had room to grow, and the new one has none.
        const stdin = "kind: Pod\nspec: {containers: [{name: a}]}";
        const { code, stderr } = await cli(world, ["explain", "-f", "-"], { stdin });
        expect(code).to.equal(3);
        expect(stderr).to.include(`kubectl -n kube-system delete configmap ${stack.groupId}\n`);
      }
    });

    it("takes -o=json, as kubectl does", async () => {
      const { stdout } = await cli(world, ["list", "-o=json"]);
      expect(JSON.parse(stdout).groups).to.have.length(1);
    });

    it("works with a token that can only read, and warns of another project's", async () => {
      const as = (HCLOUD_TOKEN?: string) => cli(world, ["list"], { env: { HCLOUD_TOKEN } });
      const reader = world.hetzner.addToken({ readOnly: true });
      expect(await as(`${reader}\r\n`)).to.include({ code: 0, stderr: "" });
      expect((await as(world.hetzner.addForeignToken())).stderr).to.include("another project's");
      expect((await as(undefined)).stderr).to.match(/^error: HCLOUD_TOKEN is not set.*\n$/);
    });

    it("gives up on a cluster that is down within seconds", async () => {
      world.kubernetes.restart(10 * MINUTE);
      const started = world.clock.now();
      const { code, stderr } = await cli(world, ["list"]);
      expect(code).to.equal(1);
      expect(stderr).to.match(/^error: the Kubernetes API .*\n$/);
      expect(world.clock.now() - started).to.be.below(10_000);
    });

    it("says once that Hetzner cannot be reached, and carries on when it can", async () => {
      let outages = 3;
      const transport = world.hetzner.transport;
      Object.assign(world.hetzner, {
        transport: (request: HttpRequest) =>
          outages-- > 0 ? Promise.reject(new Error("reset")) : transport(request),
      });
      expect(await cli(world, ["list"], { env: { HCLOUD_ENDPOINT: "http://sim/v1" } })).to.include({
        code: 0,
        stderr: "warning: sim cannot be reached. Trying again.\n",
      });
    });

    it("prints no group, and succeeds, in a cluster that has none", async () => {
      await stack.destroy();
      const { code, stdout, stderr } = await cli(world, ["list", "-ojson"]);
      expect([code, JSON.parse(stdout).groups]).to.deep.equal([0, []]);
      expect(stderr).to.include("has no node group");
    });
  });

  describe("replace", () => {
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

  describe("delete", () => {
    it("drains a surplus server within its budget, holding both leases", async () => {
      const surplus = await scaleUp();
      world.kubernetes.addApp({ name: "web", replicas: 6, budget: { maxUnavailable: 1 } });
      await world.clock.advance(MINUTE);
      expect(world.kubernetes.pods(surplus.name)).to.have.length(2);
      let fewest = 6;
      let leases: string[] = [];
      world.kubernetes.onChange(() => {
        fewest = Math.min(fewest, world.kubernetes.availableReplicas("web"));
      });
      world.hetzner.onDelete(() => {
        leases = world.kubernetes.leases().map(({ metadata }) => metadata.name);
      });

      const { code, stdout, stderr } = await cli(world, ["delete", "--yes", surplus.name]);
      expect([code, stdout]).to.deep.equal([0, `${surplus.name} deleted\n`]);
      expect(stderr).not.to.include("warning");
      expect(fewest).to.equal(5);
      expect(leases).to.have.members(["hcloud-nodegroup", `hcloud-nodegroup-${stack.groupId}`]);
      expect(world.kubernetes.leases()).to.be.empty;
      expect(world.kubernetes.node(surplus.name)).to.equal(undefined);
      expect(names()).to.have.length(2);
      expect((await stack.preview(ARGS)).plan).to.be.empty;
    });

    it("warns when the floor will bring the server back", async () => {
      const { stderr } = await cli(world, ["delete", "-y", names()[0]]);
      expect(stderr).to.include("below its minSize of 2, so the next pulumi up creates 1 server");
      expect((await stack.preview(ARGS)).plan.join()).to.include("create 1 server");
    });

    it("asks first, and takes only yes for an answer", async () => {
      const [name] = names();
      for (const stdin of ["n\n", "\n", "", "yeah no\n"]) {
        expect((await cli(world, ["delete", name], { tty: true, stdin })).code).to.equal(1);
      }
      const piped = await cli(world, ["delete", name], { stdin: "y\n" });
      expect(piped.stderr).to.include("no terminal to ask on");
      expect([names().length, cordoned().length]).to.deep.equal([2, 0]);

      const { stderr } = await cli(world, ["delete", name], { tty: true, stdin: " YES\r\n" });
      expect(stderr).to.include('Drain and delete 1 server in the context "sim"? [y/N]');
      expect(names()).not.to.include(name);
    });

    it("touches none when one is no member, or is protected", async () => {
      const [first, second] = stack.members();
      world.hetzner.addServer({ name: "database" });
      second.protected = true;
      for (const other of ["database", second.name]) {
        const { code, stderr } = await cli(world, ["delete", "-y", first.name, other]);
        expect(code).to.equal(1);
        expect(stderr).to.include("no server was touched").and.include(other);
      }
      expect([world.hetzner.servers().length, cordoned().length]).to.deep.equal([3, 0]);
    });

    it("keeps a server whose budget blocks, and the next up puts it back in service", async () => {
      const [blocked, free] = names();
      world.kubernetes.addPod({ name: "db", nodeName: blocked });
      world.kubernetes.setBudget("db", { minAvailable: 1 });
      await world.clock.advance(MINUTE);
      const { code, stdout, stderr } = await cli(world, ["delete", "-y", blocked, free]);
      expect([code, stdout]).to.deep.equal([1, `${free} deleted\n`]);
      expect(stderr).to.include("budget default/db");
      expect(names()).to.deep.equal([blocked]);
      await stack.up(ARGS);
      expect(names()).to.include(blocked);
      expect(cordoned()).to.be.empty;
    });

    it("keeps a server that leaves the group while it drains", async () => {
      const [server] = stack.members();
      const { code, stdout, stderr } = await cli(world, ["delete", "-y", server.name], {
        onRequest: ({ method }) => method === "PATCH" && (server.labels = {}),
      });
      expect([code, stdout, server.status]).to.deep.equal([1, "", "running"]);
      expect(stderr).to.include(`left ${stack.groupId} meanwhile`);
    });

    it("waits for a roll of another group, and deletes across groups", async () => {
      const other = new VirtualStack(world, "builders");
      await other.up({ size: 1 });
      const idle = new VirtualStack(world, "idle");
      await idle.up({ size: 1 });
      const slow = { size: 1, serverType: "cpx42", rollingUpdate: { minReadyTime: "5m" } };
      let rolled = false;
      const roll = other.upIn(new VirtualProcess(world), slow).then(() => (rolled = true));
      const hasTurn = () =>
        world.kubernetes.leases().some(({ metadata }) => metadata.name === "hcloud-nodegroup");
      await world.clock.run(world.kubernetes.until(hasTurn));
      const doomed = [names()[0], idle.members()[0].name];
      const holders: unknown[] = [];
      world.hetzner.onDelete(({ name }) => {
        const lease = world.kubernetes.leases().find((l) => l.metadata.name === "hcloud-nodegroup");
        if (doomed.includes(name)) holders.push(lease?.spec?.holderIdentity?.split("/")[0]);
      });

      const { code, stderr } = await cli(world, ["delete", "-y", ...doomed]);
      expect(code).to.equal(0);
      expect(stderr).to.include(`waiting for its turn: ${other.groupId}`);
      expect(holders).to.have.members([stack.groupId, idle.groupId]);
      await world.clock.run(roll);
      expect(rolled).to.equal(true);
    });

    it("leaves, after Ctrl-C at any request, a state that the next up mends", async () => {
      let interruptions = 0;
      for (let at = 1; ; at++) {
        world.close();
        world = createWorld();
        stack = new VirtualStack(world);
        await stack.up(ARGS);
        world.kubernetes.addApp({ name: "web", replicas: 2, budget: { maxUnavailable: 1 } });
        await world.clock.advance(MINUTE);
        let requests = 0;
        const { code, stderr } = await cli(world, ["delete", "-y", names()[0]], {
          onRequest: (_, interrupt) => ++requests === at && interrupt(),
        });
        if (requests < at) break;
        expect(code, stderr).to.be.oneOf([0, 130]);
        if (code === 130) interruptions++;

        await stack.up(ARGS);
        await world.clock.advance(MINUTE);
        const nodes = world.kubernetes.nodes().map(({ metadata }) => metadata.name);
        expect(names(), `request ${at}`).to.have.length(2).and.members(nodes);
        expect(nodes.every((name) => world.kubernetes.isReady(name))).to.equal(true);
        expect([cordoned(), world.kubernetes.leases()]).to.deep.equal([[], []]);
      }
      expect(interruptions).to.be.above(8);
    });
  });
});
