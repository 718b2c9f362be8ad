import { expect } from "chai";
import { BIGGER, failureOf, MINUTE, running, SECOND } from "../support/group";
import { slowWorld, TestGroup } from "../support/group";

const READ = "GET /servers/{id}";
const SHUTDOWN = "POST /servers/{id}/actions/shutdown";

const looksForOff = (group: TestGroup) =>
  group.requests("GET /servers").filter(({ path }) => path.includes("status=off"));

/** A group with a pod on each node. `stops` has how many seconds each of those takes to stop. */
async function withDrainsOf(stops: number[], args = {}) {
  let names: string[] = [];
  const podStop = ({ spec }: any) => (stops[names.indexOf(spec.nodeName)] ?? 5) * SECOND;
  const world = slowWorld({ kubernetes: { durations: { podStop } } });
  const group = await running({ size: stops.length, ...args }, world);
  names = group.members.map(({ name }) => name);
  await group.addApp();
  return group.rest();
}

/** Calls `change` once, at the first eviction. */
function duringDrain({ kubernetes }: TestGroup, change: () => void) {
  let isDone = false;
  kubernetes.onChange(({ object }: any) => {
    if (isDone || !object.metadata.deletionTimestamp) return;
    isDone = true;
    change();
  });
}

describe("the read before a shutdown", () => {
  it("is shared by the servers that go together", async () => {
    const group = await running({ size: 60 });
    await group.destroy();
    expect(group.requests(READ)).to.be.empty;
    expect(group.requests(SHUTDOWN)).to.have.length(60);
    expect(group.hetzner.requests.length).to.be.at.most(2 * 60 + 15);
  });

  it("asks for a server that goes alone by its id", async () => {
    const group = await running({ size: 2 });
    await group.up(BIGGER);
    expect(group.requests(READ).map(({ id }) => id)).to.have.members(group.old.map(({ id }) => id));
  });

  it("keeps a server running that has left the group during its drain", async () => {
    const group = await withDrainsOf([5, 5, 5]);
    const [leaver, ...others] = group.old;
    duringDrain(group, () => (leaver.labels = {}));
    await group.destroy();
    expect(group.hetzner.servers()).to.eql([leaver]);
    expect(group.requests(SHUTDOWN).map(({ id }) => id)).to.have.members(others.map((s) => s.id));
  });

  it("keeps a server running that has got delete protection during its drain", async () => {
    const group = await withDrainsOf([5, 5, 5]);
    const [kept, ...others] = group.old;
    duringDrain(group, () => (kept.protected = true));
    expect(await failureOf(group.destroy())).to.contain("has delete protection");
    expect(group.requests(READ)).to.be.empty;
    expect(group.requests(SHUTDOWN).map(({ id }) => id)).to.have.members(others.map((s) => s.id));
  });

  it("takes no server to be gone because it has moved to another page", async () => {
    const group = await withDrainsOf(Array(53).fill(5));
    duringDrain(group, () => group.hetzner.removeServer(group.old[0].id));
    await group.destroy();
    const reads = group.requests(READ).map(({ id, status }) => [id, status]);
    expect(reads).to.include.deep.members([
      [group.old[0].id, 404],
      [group.old[50].id, 200],
    ]);
    expect(group.deleted).to.include(group.old[50]);
  });

  it("is never answered by a request that was sent before the drain ended", async () => {
    const group = await withDrainsOf([5, 5, 15]);
    const { hetzner, clock } = group;
    const late = group.old[2];
    const { transport } = hetzner;
    let isHeld = false;
    // The reply to the first two is on its way while the third gets protection and ends its drain.
    const slow: typeof transport = async (request) => {
      const reply = await transport(request);
      if (isHeld || group.kubernetes.evictions.length === 0) return reply;
      isHeld = late.protected = true;
      await new Promise<void>((resolve) => clock.after(25 * SECOND, resolve));
      return reply;
    };
    Object.assign(hetzner, { transport: slow });
    expect(await failureOf(group.destroy())).to.contain("has delete protection");
    expect(group.requests(SHUTDOWN).map(({ id }) => id)).not.to.include(late.id);
  });
});

describe("the wait for a shutdown", () => {
  it("takes about one look a server, once a shutdown has been timed", async () => {
    const group = await running({ size: 12 });
    await group.up(BIGGER);
    const since = group.timeOf("delete", group.deleted[1]);
    expect(looksForOff(group).filter(({ at }) => at > since).length).to.be.within(10, 12);
  });

  it("takes no look of its own when the read of another server finds it off", async () => {
    const group = await withDrainsOf([1, 28, 14, 28]);
    await group.destroy();
    const third = group.old[2];
    const [off, deleted] = ["off", "delete"].map((what) => group.timeOf(what, third));
    expect(deleted - off).to.be.below(10 * SECOND);
    expect(looksForOff(group).filter(({ at }) => at >= off && at <= deleted)).to.be.empty;
  });
});

describe("the end of a drain in a roll", () => {
  for (const seconds of [21, 23, 25]) {
    it(`is acted on within two seconds, after ${seconds} s`, async () => {
      const group = await withDrainsOf([seconds]);
      await group.up(BIGGER);
      const drainedAt = group.timeOf("cordon", group.old[0]) + seconds * SECOND;
      expect(group.requests(SHUTDOWN)[0].at - drainedAt).to.be.within(0, 2 * SECOND);
    });
  }
});

describe("a create's actions", () => {
  /** The first server has a Node within a minute, and the others after two. */
  function slowToJoin() {
    const join = ({ id }: { id: number }) => (id === group.created[0].id ? 20 : 100) * SECOND;
    const group: TestGroup = new TestGroup(
      { size: 3 },
      slowWorld({ machines: { durations: { join } } }),
    );
    return group;
  }

  it("are not asked about while servers join in good time", async () => {
    const group = slowToJoin();
    await group.up();
    expect(group.requests("GET /actions")).to.be.empty;
  });

  it("show a failure within four minutes, although other creates go well", async () => {
    const group = slowToJoin();
    let creates = 0;
    group.hetzner.faults.create = () => (++creates === 2 ? "off" : undefined);
    await group.up();
    const [failed, again] = [1, 3].map((n) => group.timeOf("create", group.created[n]));
    expect(again - failed).to.be.below(4 * MINUTE);
    expect(group.deleted).to.eql([group.created[1]]);
  });

  it("show a failure within two minutes, while no create has gone well", async () => {
    const group = new TestGroup({ size: 1 });
    let creates = 0;
    group.hetzner.faults.create = () => (++creates === 1 ? "off" : undefined);
    await group.up();
    const [failed, again] = group.created.map((server) => group.timeOf("create", server));
    expect(again - failed).to.be.below(2 * MINUTE);
  });
});
