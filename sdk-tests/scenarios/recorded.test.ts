// What an `up` leaves for a controller, and what a pass makes of it.

import { expect } from "chai";
import { describeError } from "../../src/messages/failures";
import { evidenceOf } from "../../src/reconcile/evidence";
import { BAD_TEMPLATE, BIGGER, failureOf, joinWith, MARK, MINUTE } from "../support/group";
import { NO_SURGE, running, TestGroup, wasKilled } from "../support/group";
import { pause } from "../support/pause";
import { deleteSecret, dryRun, editRecord, pass, startPass } from "../support/recorded";
import { storedRecord, storedUserData } from "../support/recorded";
import { VirtualController } from "../support/virtualController";
import { VirtualProcess, type Args } from "../support/virtualStack";

const CONTROLLED = { size: 2, controller: { install: false } };
const OFF = { controller: false };
const NEW_TOKEN = "rotate.djointoken000002";
const MOVED = joinWith("simula.tedjointoken0001", "https://10.0.0.3:6443");

const controlled = (args: Args = {}) => running({ ...CONTROLLED, ...args });

async function loseServers(group: TestGroup, count = 1) {
  for (const { id } of group.members.slice(0, count)) group.hetzner.removeServer(id);
  await group.clock.advance(MINUTE);
}

const changesAtHetzner = ({ hetzner }: TestGroup) =>
  hetzner.requests.filter(({ route }) => !route?.startsWith("GET"));

describe("a pass", () => {
  it("restores the floor from the user data that up used, and leaves up nothing to do", async () => {
    const group = await controlled();
    await loseServers(group);
    const { preview } = await dryRun(group);
    expect(preview.changes.map(({ kind }: any) => kind)).to.eql(["create", "delete Node"]);
    expect(await pass(group)).to.deep.include({ kind: "done", backOff: {} });
    expect(group.created.map(({ userData }) => userData)).to.eql([group.old[1].userData]);
    expect(group.kubernetes.nodes()).to.have.length(2);
    expect(storedRecord(group)).not.to.have.property("backOff");
    expect((await group.preview()).plan).to.eql([]);
  });

  it("writes no record when there is nothing to do", async () => {
    const group = await controlled();
    await pass(group);
    const writes = group.kubernetes.requests.filter(
      ({ method, path }) => method !== "GET" && !path.includes("/leases"),
    );
    expect(writes).to.eql([]);
  });

  it("is told which label values are secret, also one that only a failed canary had", async () => {
    const group = await controlled();
    const process = new VirtualProcess(group.world);
    const update = process.serverGroup.update.bind(process.serverGroup);
    process.serverGroup.update = (id, olds, news) =>
      update(id, olds, { ...news, secretKeys: ["tenant"] });
    await failureOf(
      group.clock.run(
        group.stack.upIn(process, group.with({ ...BAD_TEMPLATE, nodeLabels: { tenant: "acme" } })),
      ),
    );
    let keys: readonly string[] | undefined;
    await pass(group, { onRead: ({ record }) => (keys = record.secretKeys) });
    expect(keys).to.eql(["tenant"]);
  });

  it("adopts nothing", async () => {
    const group = await controlled({ size: undefined, minSize: 1, maxSize: 3, adopt: "pool=old" });
    await group.addStranger({ labels: { pool: "old" } });
    expect((await dryRun(group)).preview.changes).to.eql([]);
    await pass(group);
    expect(group.members).to.eql(group.old);
  });

  it("works from the record as it is once it has the lease", async () => {
    const group = await controlled();
    const labelled = group.with({ size: 3, nodeLabels: { tier: "web" } });
    const path = `/configmaps/${group.id}`;
    let waiting: Promise<any> | undefined;
    // The pass reads the old record just before the `up`, which has the lease, writes the new one.
    group.kubernetes.faults.request = (call) => {
      if (call.method !== "PUT" || !call.path.endsWith(path) || waiting) return undefined;
      waiting = startPass(group);
      return { kind: "error", status: 503 };
    };
    await group.clock.run(group.stack.upIn(new VirtualProcess(group.world), labelled));
    expect(await group.clock.run(waiting!)).to.include({ kind: "done" });
    expect(storedRecord(group).settings.minSize).to.equal(3);
    expect(group.deleted).to.eql([]);
  });

  it("changes nothing with another project's token", async () => {
    const group = await controlled();
    const before = storedRecord(group);
    const { error } = await pass(group, { token: group.hetzner.addForeignToken() });
    expect(evidenceOf(error).code).to.equal("another-project");
    expect(changesAtHetzner(group)).to.eql([]);
    expect(group.kubernetes.nodes()).to.have.length(2);
    expect(storedRecord(group)).to.eql(before);
  });

  it("knows an empty group's project by its landmark, with a token of its own", async () => {
    const group = new TestGroup({ ...CONTROLLED, cluster: { sshKeys: [] } });
    group.hetzner.addServer({ name: "control-plane" });
    await group.up();
    await loseServers(group, 2);
    await pass(group, { token: group.hetzner.addToken() });
    expect(group.members).to.have.length(2);
  });

  it("does nothing in a cluster that has only a copy of the record", async () => {
    const group = await controlled();
    await loseServers(group);
    group.kubernetes.changeUid();
    expect(await pass(group)).to.include({ kind: "skipped", why: "another cluster" });
    expect(group.hetzner.requests).to.eql([]);
  });
});

describe("the user data that a controller gets", () => {
  it("is never asked for in a group without one", async () => {
    const group = await running({ size: 1 });
    const { requests } = group.kubernetes;
    await group.up(BIGGER);
    expect(await pass(group)).to.include({ why: "no controller" });
    expect(storedRecord(group)).not.to.have.any.keys("clusterUid", "landmark", "backOff");
    await group.destroy();
    expect(requests.filter(({ path }) => path.includes("/secrets"))).to.eql([]);
  });

  it("is in no ConfigMap", async () => {
    const group = await controlled();
    expect(await storedUserData(group)).to.contain("simula.tedjointoken0001");
    expect(JSON.stringify(group.kubernetes.configMaps())).not.to.contain("tedjointoken");
  });

  it("is withheld until a new group's first up has succeeded", async () => {
    const group = new TestGroup(CONTROLLED);
    expect(await failureOf(group.up(BAD_TEMPLATE))).to.contain("were kept");
    expect(await storedUserData(group)).to.equal(undefined);
    expect(await pass(group)).to.include({ kind: "skipped", why: "not accepted" });
    await group.up();
    expect(await pass(group)).to.include({ kind: "done" });
  });

  it("stays as it was when a canary fails", async () => {
    const group = await controlled();
    await failureOf(group.up(BAD_TEMPLATE));
    await loseServers(group);
    await pass(group);
    expect(group.members.map(({ userData }) => userData)).to.eql(
      group.old.map(({ userData }) => userData),
    );
  });

  it("stays as it was while a pause holds the canary", async () => {
    const group = await controlled();
    group.machines.acceptEndpoint("10.0.0.3:6443");
    await group.clock.run(pause(group.stack));
    await group.up(MOVED);
    expect(await storedUserData(group)).to.equal(group.old[0].userData);
  });

  it("takes a rotated join token only once a server has joined with it", async () => {
    const group = await controlled({ size: undefined, minSize: 1, maxSize: 3 });
    await failureOf(group.up(joinWith(NEW_TOKEN)));
    expect(await storedUserData(group)).not.to.contain(NEW_TOKEN);
    group.machines.acceptToken(NEW_TOKEN);
    await group.up(joinWith(NEW_TOKEN));
    expect(await storedUserData(group)).to.contain(NEW_TOKEN);
  });

  it("never goes with another template's hash, wherever an up is killed", async () => {
    for (let at = 0, killed = true; killed; at++) {
      const group = await controlled({ size: 1 });
      group.machines.acceptEndpoint("10.0.0.3:6443");
      let writes = 0;
      const kill = ({ request: { path } }: any) =>
        (path.includes("/secrets") || path.endsWith(group.id)) && writes++ === at
          ? "after"
          : undefined;
      killed = await wasKilled(group.up(MOVED, { kill }));
      await loseServers(group, 2);
      await pass(group);
      const oldHash = group.old[0].labels["hcloud-nodegroup/user-data-hash"];
      for (const { labels, userData } of group.created) {
        const isOld = labels["hcloud-nodegroup/user-data-hash"] === oldHash;
        expect(userData === group.old[0].userData, `killed at write ${at}`).to.equal(isOld);
      }
      await group.up(MOVED);
      expect(await storedUserData(group)).to.contain("10.0.0.3");
    }
  });

  it("goes when the controller is turned off, even if that up is killed", async () => {
    const group = await controlled();
    await group.killUp(OFF, /DELETE .*secrets/);
    await group.up(OFF);
    expect(await storedUserData(group)).to.equal(undefined);
    expect(storedRecord(group)).not.to.have.property("clusterUid");
    expect(group.members).to.eql(group.old);
  });

  it("shows in the preview when it is missing, and up stores it again", async () => {
    const group = await controlled();
    await deleteSecret(group);
    expect((await group.preview()).plan).to.eql(["store the user data for the controller"]);
    await group.up();
    expect(await storedUserData(group)).to.equal(group.old[0].userData);
    await group.expectSettled();
  });

  it("is needed only to launch: without it no node is taken away, and all else goes on", async () => {
    const group = await controlled({ size: 3, rollingUpdate: NO_SURGE });
    await deleteSecret(group);
    expect(await pass(group)).to.include({ kind: "done" });

    await loseServers(group);
    group.members[0].labels[MARK] = "true";
    expect((await dryRun(group)).userDataFault).to.equal("missing");
    const { error, backOff } = await pass(group);
    expect(describeError(error)).to.contain(".user-data is missing");
    expect(backOff.launches.failure.code).to.equal("no-user-data");
    expect(group.kubernetes.nodes()).to.have.length(2);
    expect(changesAtHetzner(group)).to.eql([]);
    expect(group.events.filter(({ what }) => what === "cordon")).to.eql([]);
  });

  it("costs a kubeconfig that may not touch Secrets one warning, and nothing else", async () => {
    const group = new TestGroup(CONTROLLED);
    group.kubernetes.faults.request = ({ path }) =>
      path.includes("/secrets") ? { kind: "error", status: 403 } : undefined;
    for (const { warn } of [await group.up(), await group.up(BIGGER)]) {
      expect(warn.filter((line) => line.includes(".user-data"))).to.have.length(1);
    }
    await group.expectSettled(BIGGER);
    await group.destroy();
    expect(group.hetzner.servers()).to.eql([]);
  });
});

describe("a group that is being deleted", () => {
  async function halfDeleted() {
    const group = await controlled();
    const kill = ({ api, request }: any) =>
      api === "hetzner" && request.method === "DELETE" ? "after" : undefined;
    expect(await wasKilled(group.destroy({ kill }))).to.equal(true);
    await group.clock.advance(MINUTE);
    return group;
  }

  it("is not revived after the destroy was killed", async () => {
    const group = await halfDeleted();
    expect(await pass(group)).to.include({ kind: "skipped", why: "deleting" });
    expect(group.created).to.eql([]);
  });

  it("is served again after an up", async () => {
    const group = await halfDeleted();
    await group.up();
    await loseServers(group);
    await pass(group);
    expect(group.members).to.have.length(2);
  });

  it("leaves no Secret, and no record for a pass", async () => {
    const group = await controlled();
    const { id } = group;
    await group.destroy();
    expect(await storedUserData(group, id)).to.equal(undefined);
    expect(await pass(group, { id })).to.include({ kind: "skipped", why: "no record" });
  });

  describe("from where its cluster cannot be reached", () => {
    const env = { PULUMI_K8S_DELETE_UNREACHABLE: "true" };
    const cutOff = ({ kubernetes }: TestGroup): any => ({
      token: kubernetes.token,
      transport: () =>
        Promise.reject(Object.assign(new Error("no route"), { code: "EHOSTUNREACH" })),
    });

    it("tells its controller through the servers, before any of them goes", async () => {
      const group = await controlled();
      const { id, clock } = group;
      const process = new VirtualProcess(group.world, { env, cluster: cutOff(group) });
      const destroyed = group.stack.destroyIn(process);
      await clock.advance(5 * MINUTE);
      expect(group.deleted).to.eql([]);
      expect(await dryRun(group)).to.include({ why: "deleting" });
      expect(await pass(group)).to.include({ why: "deleting" });
      expect((await clock.run(destroyed)).warn.join()).to.contain("has a controller");
      expect(await pass(group, { id })).to.include({ why: "deleting" });
      expect(group.hetzner.servers()).to.eql([]);
    });

    it("is not restored by a controller that goes on running", async () => {
      const group = await controlled();
      const controller = new VirtualController(group.world);
      await group.clock.advance(MINUTE);
      await group.destroy({ env, cluster: cutOff(group) });
      await group.clock.advance(60 * MINUTE);
      await group.clock.run(controller.stop());
      expect(group.created).to.eql([]);
      expect(group.hetzner.servers()).to.eql([]);
    });

    it("is served again after an up, if that destroy was killed", async () => {
      const group = await controlled();
      const kill = ({ request }: any) =>
        request.path.endsWith("/shutdown") ? "before" : undefined;
      await wasKilled(group.destroy({ env, cluster: cutOff(group), kill }));
      expect(await pass(group)).to.include({ why: "deleting" });
      await group.up();
      expect(await pass(group)).to.include({ kind: "done" });
    });
  });
});

describe("a record from a later release", () => {
  const edits: Record<string, (record: any) => void> = {
    "a newer format": (record) => (record.formatVersion = 2),
    "an unknown setting": (record) => (record.settings.warmPool = { size: 2 }),
    "an unknown way to roll": (record) => (record.settings.rollingUpdate.order = "oldest"),
  };
  for (const [what, edit] of Object.entries(edits)) {
    it(`with ${what} makes a pass do nothing`, async () => {
      const group = await controlled();
      await editRecord(group, edit);
      await loseServers(group);
      expect(await pass(group)).to.include({ kind: "skipped", why: "newer record" });
      expect(group.hetzner.requests).to.eql([]);
    });
  }

  it("keeps a field that is no setting, through a pass that writes it", async () => {
    const group = await controlled();
    await editRecord(group, (record) => (record.note = "kept"));
    await loseServers(group);
    await pass(group);
    expect(group.members).to.have.length(2);
    expect(storedRecord(group).note).to.equal("kept");
  });
});
