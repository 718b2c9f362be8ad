import { expect } from "chai";
import {
  MAX_STATUS_BYTES,
  readRolloutStatus,
  writeRolloutStatus,
  type RolloutStatus,
} from "../../../src/model/rolloutStatus";

/** As it is stored in users' clusters. If this cannot be read, fix the code. */
const STORED = `{"formatVersion":1,"groupId":"prod-db-x1y2z","template":"e06c6d56/cpx42","state":"stopped",
  "isCanary":true,"holder":"prod-db-x1y2z/abcdefgh","startedAt":1000,"updatedAt":9000,"replaced":0,"total":3,
  "failure":{"code":"drain-timeout","budget":"default/pg"},"blockedBy":{"budget":"default/pg","since":4000},
  "done":[{"id":4,"name":"d","action":"created","reasons":["it succeeds a"],"orderedAt":1000,"availableAt":3000}],
  "planned":[{"id":1,"name":"a","action":"replaced","reasons":[],"drainStartedAt":4000}],"members":[1,2,3]}`;

const { formatVersion, ...status } = JSON.parse(STORED) as RolloutStatus & { formatVersion: 1 };
const readWith = (changes: object) =>
  readRolloutStatus(JSON.stringify({ formatVersion, ...status, ...changes }));

describe("a roll's stored status", () => {
  it("is read and written in format 1", () => {
    expect(readRolloutStatus(STORED)).to.deep.equal(status);
    expect(JSON.parse(writeRolloutStatus(status))).to.deep.equal(JSON.parse(STORED));
  });

  it("reads as none when it is missing, damaged or in a later format", () => {
    const texts = [undefined, "", "null", "[]", STORED.slice(0, 99)];
    const changes = [{ formatVersion: 2 }, { done: 3 }, { startedAt: 1e99 }];
    for (const read of [...texts.map(readRolloutStatus), ...changes.map(readWith)]) {
      expect(read).to.equal(undefined);
    }
  });

  it("is read with a later release's codes, keys and kinds of entry", () => {
    const done = [{ id: 9, name: "z", action: "rescaled", reasons: [] }, ...status.done];
    const failure = { code: "rescale-failed" };
    expect(readWith({ done, failure, later: true })).to.deep.equal({ ...status, failure });
  });

  it("loses its oldest entries, and not its counts, before it outgrows a ConfigMap", () => {
    const reasons = ["server type cpx32 → cpx42".repeat(8)];
    const done = Array.from({ length: 5000 }, (_, id) => ({ ...status.done[0], id, reasons }));
    const json = writeRolloutStatus({ ...status, done, replaced: 5000 });
    expect(Buffer.byteLength(json)).to.be.within(0.85 * MAX_STATUS_BYTES, MAX_STATUS_BYTES);
    const read = readRolloutStatus(json)!;
    expect([read.replaced, read.done.at(-1)!.id, read.planned]).to.eql([
      5000,
      4999,
      status.planned,
    ]);
  });
});
