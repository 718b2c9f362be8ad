import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import { BIGGER, failureOf, joinWith, MARK, names, NO_SURGE } from "../support/group";
import { running, TestGroup, wasKilled } from "../support/group";
import type { Args, Call } from "../support/virtualStack";

const NEW_IMAGE = { image: "debian-12" };
const WHY = "image ubuntu-24.04 → debian-12";
const REBUILD = { rollingUpdate: { strategy: "rebuild" } };

const rebuilding = ({ rollingUpdate, ...args }: Args = {}) =>
  running({ size: 2, ...args, rollingUpdate: { strategy: "rebuild", ...rollingUpdate } });

async function planOf(group: TestGroup, changes: Args = {}) {
  const watch = watchNodeGroups();
  await group.preview(changes, { onEvent: watch.onEvent });
  const [plan] = watch.plans;
  const warning = (code: string) => {
    const found = plan.warnings.filter((each) => each.code === code);
    expect(found.length, `warnings ${code}`).to.be.below(2);
    return found[0]?.message;
  };
  return { ...plan, warning, actions: plan.changes.map(({ action }) => action) };
}

function backdate(server: object, day = "2026-06-14T23:59:59Z") {
  Object.assign(server, { created: Date.parse(day) });
}

describe("rollingUpdate.strategy", () => {
  it("is taken in any letter case, and refused if it is another word", async () => {
    const group = await rebuilding({ rollingUpdate: { strategy: " Rebuild\n" } });
    await group.expectSettled(REBUILD);
    expect(await failureOf(group.preview({ rollingUpdate: { strategy: "reinstall" } }))).to.include(
      'rollingUpdate.strategy: must be "replace" or "rebuild", not "reinstall"',
    );
  });

  it("is suggested for the keys that people try in its place", async () => {
    for (const rollingUpdate of [{ type: "rebuild" }, { rebuild: true }]) {
      const group = new TestGroup({ size: 1, rollingUpdate });
      expect(await failureOf(group.preview())).to.include("Did you mean strategy?");
    }
  });
});

describe("a preview of a group that rebuilds", () => {
  it("names each rebuild with its reason, and the spares, and shows no change of cost", async () => {
    const group = await rebuilding({ size: 3, rollingUpdate: { maxSurge: 2 } });
    const { changes, monthlyCost, warnings } = await planOf(group, NEW_IMAGE);
    expect(changes.map(({ message }) => message)).to.deep.equal([
      ...group.old.map(({ name }) => `rebuild ${name}: ${WHY}`),
      "create up to 2 spares (cpx32 in nbg1), billed until the rebuilds are done",
    ]);
    expect(changes[0]).to.deep.include({
      action: "rebuild",
      reasons: [{ kind: "image", message: WHY }],
    });
    expect(changes[3]).to.include({ action: "create-spare", count: 2, location: "nbg1" });
    expect([monthlyCost, warnings]).to.deep.equal([undefined, []]);
  });

  it("says which servers are replaced all the same, and why", async () => {
    const group = await rebuilding({ rollingUpdate: { maxReplacements: 1 } });
    await group.up(BIGGER);
    const [small, big] = group.members;
    const both = { ...BIGGER, ...NEW_IMAGE, rollingUpdate: { maxReplacements: 2 } };
    const { changes, monthlyCost } = await planOf(group, both);
    expect(changes.map(({ message }) => message)).to.include.members([
      `replace ${small.name}: server type cpx32 → cpx42, ${WHY} (not rebuilt: a rebuild cannot change the server type)`,
      `rebuild ${big.name}: ${WHY}`,
      "create 1 server (cpx42 in nbg1)",
    ]);
    expect(monthlyCost).to.include({ before: 105.98, after: 139.98 });
  });

  const groups: Record<string, Args> = {
    "one spare": {},
    "more surge than servers": { rollingUpdate: { maxSurge: 5 } },
    "no surge": { rollingUpdate: NO_SURGE },
    "two locations": { size: 4, location: undefined, locations: ["nbg1", "fsn1"] },
  };
  for (const [what, args] of Object.entries(groups)) {
    it(`foresees no fewer spares than up orders, with ${what}`, async () => {
      const group = await rebuilding(args);
      await group.addApp();
      const { changes } = await planOf(group, NEW_IMAGE);
      await group.up(NEW_IMAGE);
      const foreseen = changes.flatMap((each) =>
        each.action === "create-spare" ? Array<string>(each.count).fill(each.location) : [],
      );
      expect(group.created.length).to.be.within(Math.min(1, foreseen.length), foreseen.length);
      expect(foreseen).to.include.members(group.created.map(({ location }) => location));
    });
  }

  it("removes a spare that a killed run has left, and counts it in neither cost", async () => {
    const group = await rebuilding({ size: 1 });
    const kill = ({ request }: Call) =>
      request.path.endsWith(`/servers/${group.created[0]?.id}/actions/shutdown`)
        ? "before"
        : undefined;
    expect(await wasKilled(group.up(NEW_IMAGE, { kill }))).to.be.true;
    const { changes, monthlyCost } = await planOf(group, NEW_IMAGE);
    expect(changes[0]).to.include({ action: "remove", server: group.created[0].name });
    expect(changes.map(({ action }) => action)).not.to.include("replace");
    expect(monthlyCost).to.include({ before: 35.99, after: 35.99 });
  });

  it("leaves all but the canary to the controller in the background", async () => {
    const group = await rebuilding({ controller: true, rollingUpdate: { background: true } });
    const { actions, left } = await planOf(group, NEW_IMAGE);
    expect(actions).to.deep.equal(["rebuild", "create-spare"]);
    expect(left[0].message).to.include("the controller rebuilds it in the background");
  });

  it("counts a rebuild as a try of a changed token", async () => {
    const group = await rebuilding({ rollingUpdate: NO_SURGE });
    group.machines.acceptToken("second-token");
    const changes = { ...NEW_IMAGE, ...joinWith("second-token") };
    expect((await group.preview(changes)).warn).to.be.empty;
    expect((await group.up(changes)).warn).to.be.empty;
  });

  it("refuses an image that is too large for a server's own disk", async () => {
    const group = await rebuilding({ size: 1 });
    const [server] = group.old;
    const transport = group.hetzner.transport;
    Object.assign(group.hetzner, {
      transport: async (request: Parameters<typeof transport>[0]) => {
        const reply = await transport(request);
        let text = "";
        for await (const chunk of reply.body) text += chunk;
        const body = [text.replace(/"primary_disk_size":\d+/g, '"primary_disk_size":2')];
        return { ...reply, body };
      },
    });
    expect(await failureOf(group.preview(NEW_IMAGE))).to.include(
      `image: ${server.name} cannot be rebuilt: the image needs a disk of`,
    );
    server.labels[MARK] = "true";
    expect((await planOf(group)).warning("cannot-rebuild")).to.include(server.name);
  });
});

describe("a type that cannot be ordered, in a group that rebuilds", () => {
  for (const stock of ["unavailable", "withdrawn"] as const) {
    it(`has preview name maxSurge: 0 when it is ${stock}, unless a fallback is in stock`, async () => {
      const group = await rebuilding();
      group.hetzner.setStock("cpx32", stock);
      const warning = (await planOf(group, NEW_IMAGE)).warning("no-spare");
      expect(warning).to.include("no spare can be ordered").and.include("maxSurge: 0");
      const withFallback = { ...NEW_IMAGE, fallbacks: [BIGGER] };
      expect((await planOf(group, withFallback)).warning("no-spare")).to.be.undefined;
      expect((await planOf(group)).warning("no-spare")).to.be.undefined;
    });

    it(`needs no order with no surge when it is ${stock}, even if the group may grow`, async () => {
      const size = { size: undefined, minSize: 2, maxSize: 5 };
      const group = await rebuilding({ ...size, rollingUpdate: NO_SURGE });
      group.hetzner.setStock("cpx32", stock);
      const { actions, warnings } = await planOf(group, NEW_IMAGE);
      expect(actions).to.deep.equal(["rebuild", "rebuild"]);
      expect(warnings.map(({ code }) => code)).to.deep.equal(["hardware"]);
      await group.up(NEW_IMAGE);
      expect(group.requests("POST /servers")).to.be.empty;
      expect(names(group.lastRollout.rebuilt!)).to.have.members(names(group.old));
    });
  }

  it("may be that of a new group, if that adopts its servers", async () => {
    const group = new TestGroup({ size: 1, adopt: "pool=old" });
    const server = await group.addStranger({ labels: { pool: "old" } });
    group.hetzner.setStock("cpx32", "withdrawn");
    expect(await failureOf(group.preview())).to.include('"cpx32" is withdrawn');
    const args = { rollingUpdate: { strategy: "rebuild", ...NO_SURGE } };
    expect(await failureOf(group.preview({ ...args, adopt: undefined }))).to.include("withdrawn");
    await group.up(args);
    await group.up({ ...args, ...NEW_IMAGE });
    expect(names(group.members)).to.deep.equal([server.name]);
    expect(names(group.lastRollout.rebuilt!)).to.deep.equal([server.name]);
  });
});

describe("the warning of a costly replacement", () => {
  const warningOf = async (group: TestGroup, changes: Args) =>
    (await planOf(group, changes)).warning("costly-replacement");

  it("names the servers from before the price rise, today's list price, and the strategy", async () => {
    const group = await running({ size: 3 });
    const [first, second, third] = group.old;
    backdate(first);
    backdate(second, "2025-01-01");
    backdate(third, "2026-06-15T00:00:00Z");
    expect(await warningOf(group, NEW_IMAGE)).to.equal(
      `replacing 2 servers created before 2026-06-15 may give up an earlier price: ${first.name}, ` +
        `${second.name}. Today's monthly list price, net and without an address, is €35.49 for ` +
        `cpx32 in nbg1. Hetzner's API does not tell what a server is billed, so the monthly cost ` +
        `uses list prices before and after: check your invoice. To keep them, set ` +
        `rollingUpdate.strategy: "rebuild", which reinstalls a server in place`,
    );
  });

  it("is not given for servers that stay, are rebuilt, are held or go in a shrink", async () => {
    const group = await running({ size: 2 });
    for (const server of group.old) backdate(server);
    const paused = { ...NEW_IMAGE, rollingUpdate: { paused: true } };
    for (const changes of [{}, { ...NEW_IMAGE, ...REBUILD }, paused, { size: 1 }]) {
      expect(await warningOf(group, changes)).to.be.undefined;
    }
  });

  it("goes by when a server was created and not rebuilt, and promises no rebuild that cannot be", async () => {
    const group = await rebuilding({ size: 1 });
    backdate(group.old[0]);
    await group.up(NEW_IMAGE);
    const warning = await warningOf(group, { ...NEW_IMAGE, ...BIGGER });
    expect(warning).to.include(group.old[0].name).and.include("A rebuild cannot keep it");
  });

  it("tells a withdrawn type from one that is only listed as sold out", async () => {
    const group = await running({ size: 1, fallbacks: [BIGGER] });
    const [{ name }] = group.old;
    expect(await warningOf(group, NEW_IMAGE)).to.be.undefined;
    group.hetzner.setStock("cpx32", "unavailable");
    expect(await warningOf(group, NEW_IMAGE)).to.include(
      `cpx32 in nbg1, which is listed as sold out and may be hard to order again: ${name}. To keep it`,
    );
    group.hetzner.setStock("cpx32", "withdrawn");
    expect(await warningOf(group, NEW_IMAGE))
      .to.include(`cpx32 in nbg1, which is withdrawn and cannot be ordered again: ${name}`)
      .and.include("maxSurge: 0")
      .and.not.include("price");
  });

  it("costs no request", async () => {
    const group = await running({ size: 1 });
    await group.preview(NEW_IMAGE);
    const requests = group.hetzner.requests.splice(0).length;
    backdate(group.old[0]);
    expect(await warningOf(group, NEW_IMAGE)).to.exist;
    expect(group.hetzner.requests).to.have.length(requests);
  });
});
