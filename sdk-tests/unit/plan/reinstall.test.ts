import { expect } from "chai";
import type { Image, Server } from "../../../src/model/hetzner";
import type { Node } from "../../../src/model/kubernetes";
import type { Template } from "../../../src/model/types";
import type { Member } from "../../../src/plan/members";
import { showsRebuild } from "../../../src/plan/rebuilds";
import { labelsAfterRebuild, objectionToRebuild } from "../../../src/plan/reinstall";
import { pendingRebuildOf, staleNodesOf } from "../../../src/plan/reinstall";

const NOW = Date.parse("2026-12-30T09:00:00.500Z");
const REPLACES = "hcloud-nodegroup/replaces";
const template = { userDataHash: "new", images: { x86: "debian-13" } } as Template;
const server = {
  id: 7,
  labels: { [REPLACES]: "3" },
  server_type: { architecture: "x86", disk: 160 },
} as unknown as Server;

describe("the labels of a rebuilt server", () => {
  const rebuild = pendingRebuildOf({ server }, template, NOW);
  const after = (now: number, hasPredecessor = false): Server => ({
    ...server,
    labels: labelsAfterRebuild(server, rebuild, { now, hasPredecessor }),
  });

  it("show the rebuild, even if Hetzner's clock has been set back", () => {
    expect(showsRebuild(server, rebuild)).to.equal(false);
    expect(showsRebuild(after(NOW - 60_000), rebuild)).to.equal(true);
  });

  it("do not pass for those of a second rebuild in the same second", () => {
    const second = pendingRebuildOf({ server: after(NOW) }, template, NOW);
    expect(showsRebuild(after(NOW), second)).to.equal(false);
  });

  it("name a predecessor only while that counts", () => {
    expect(after(NOW, true).labels).to.have.property(REPLACES);
    expect(after(NOW).labels).not.to.have.property(REPLACES);
  });
});

describe("objectionToRebuild", () => {
  const image = { architecture: "x86", status: "available", disk_size: 80 } as Image;
  const shelf = { types: [], images: [image], now: NOW };

  it("has none to a type that is no longer sold", () => {
    expect(objectionToRebuild(server, shelf)).to.equal(undefined);
  });

  it("goes by the disk that a rescaled server has kept", () => {
    const objection = objectionToRebuild({ ...server, primary_disk_size: 40 }, shelf);
    expect(objection).to.deep.equal({ kind: "disk too small", disk: 40, needed: 80 });
  });
});

describe("staleNodesOf", () => {
  const node = (uid: string, id: number, status: string): Node => ({
    metadata: { name: uid, uid },
    spec: { providerID: `hcloud://${id}` },
    status: { conditions: [{ type: "Ready", status }] },
  });

  it("has the drained Node and its dead twins, and no Node that may run pods", () => {
    const [own, dead] = [node("own", 7, "True"), node("dead", 7, "Unknown")];
    const nodes = [own, dead, node("live", 7, "True"), node("other", 8, "Unknown")];
    expect(staleNodesOf({ server, node: own } as Member, nodes)).to.deep.equal([own, dead]);
  });
});
