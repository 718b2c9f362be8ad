import { expect } from "chai";
import { groupId, idInLocation } from "../../../src/model/groupId";
import { POOL_LOCATIONS } from "../../../src/model/locations";
import {
  groupIdOfPool,
  isMemberOf,
  isNamedAfter,
  memberSelector,
  poolIdIn,
  possiblePoolIds,
  properPoolId,
  sharesOf,
  shortMemberSelector,
} from "../../../src/model/pools";
import type { Pools, Template } from "../../../src/model/types";
import { parseSelector } from "../../../src/testing/hetzner/labels";

const ID = "prod-workers-abcde";
const labelled = (pool: string) => ({ labels: { "hcloud/node-group": pool } });

/** Names of every length, with a dash at every place where the id may be cut. */
const NAMES = Array.from({ length: 45 }, (_, n) => [
  "w".repeat(n + 1),
  `${"w".repeat(n + 1)}-x`,
]).flat();

describe("a pool's id", () => {
  it("is the group's id and the location", () => {
    expect(idInLocation(ID, "fsn1")).to.equal("prod-workers-abcde-fsn1");
  });

  it("gives way before the suffix, so that the autoscaler's names are host names", () => {
    for (const name of NAMES) {
      for (const location of POOL_LOCATIONS) {
        const pool = idInLocation(groupId("prod", name, "abcde"), location);
        expect(pool).to.have.length.of.at.most(46);
        expect(pool).to.match(new RegExp(`^prod(-[a-z]+)+-abcde-${location}$`));
      }
    }
  });

  it("is that of no other pool, nor of a group with the same names or named after a location", () => {
    for (const name of NAMES) {
      const groups = [
        groupId("prod", name, "abcde"),
        groupId("prod", name, "abcdf"),
        groupId("prod", `${name}-abcde-fsn1`, "vwxyz"),
      ];
      const all = groups.flatMap(possiblePoolIds);
      expect(new Set(all).size).to.equal(all.length);
    }
  });

  it("leads back to its group, even when it was cut", () => {
    for (const name of NAMES) {
      const id = groupId("prod", name, "abcde");
      for (const pool of possiblePoolIds(id))
        expect(groupIdOfPool(pool, "prod", name)).to.equal(id);
    }
    expect(groupIdOfPool(`${ID}-hel1`, "prod", "renamed")).to.equal(ID);
  });
});

describe("a member", () => {
  const long = groupId("prod", "w".repeat(60), "abcde");

  it("is a server in any possible pool, for us and for Hetzner's selector alike", () => {
    for (const id of [ID, long]) {
      const others = [`${id}-`, `${id}-ams1`, `${id}-fsn1-fsn1`, `x${id}-fsn1`, "fsn1", ""];
      const namesakes = possiblePoolIds(id.replace("abcde", "abcdf"));
      const selects = parseSelector(memberSelector(id));
      for (const pool of [...possiblePoolIds(id), ...others, ...namesakes]) {
        const expected = possiblePoolIds(id).includes(pool);
        expect(isMemberOf(id, labelled(pool)), pool).to.equal(expected);
        expect(selects(labelled(pool).labels), pool).to.equal(expected);
      }
      expect(isMemberOf(id, { labels: {} })).to.equal(false);
    }
  });

  it("is still found in each location that a release has had pools in", () => {
    expect(POOL_LOCATIONS).to.include.members(["ash", "fsn1", "hel1", "hil", "nbg1", "sin"]);
  });

  it("is known by its name, also when its pool's id was cut", () => {
    for (const pool of possiblePoolIds(long)) {
      expect(isNamedAfter(long, `${pool}-8ff49b6f77263271`)).to.equal(true);
      expect(isNamedAfter(long, `${pool}-n1d1buc5.k8s-prod.example.com`)).to.equal(true);
      expect(isNamedAfter(long.replace("abcde", "abcdf"), `${pool}-n1d1buc5`)).to.equal(false);
    }
    expect(isNamedAfter(long, "control")).to.equal(false);
  });

  it("is selected by the id alone in a group that has never had locations", () => {
    expect(shortMemberSelector(ID, false)).to.equal(`hcloud/node-group=${ID}`);
    expect(shortMemberSelector(ID, true)).to.equal(memberSelector(ID));
  });
});

describe("the pool of a server", () => {
  const group = (offered: string[], pools?: Pools) => ({
    id: ID,
    template: { offers: offered.map((location) => ({ location })), pools } as unknown as Template,
  });
  const spread = group(["fsn1", "nbg1"], { locations: ["fsn1", "nbg1"], home: "nbg1" });

  it("is the group's id wherever it is, without locations", () => {
    expect(poolIdIn(group(["nbg1", "fsn1"]), "fsn1")).to.equal(ID);
    expect(properPoolId(group(["nbg1"]), { location: { name: "hel1" } })).to.equal(ID);
  });

  it("is its location's, which for the group's first location is the group's id", () => {
    expect(["fsn1", "nbg1"].map((name) => poolIdIn(spread, name))).to.eql([`${ID}-fsn1`, ID]);
  });

  it("is the first choice's after a fallback, and stays in a location that was removed", () => {
    const back = group(["fsn1", "hel1"], { locations: ["fsn1"] });
    expect(properPoolId(back, { location: { name: "hel1" } })).to.equal(`${ID}-fsn1`);
    expect(properPoolId(spread, { location: { name: "hel1" } })).to.equal(undefined);
  });
});

describe("the shares of a size", () => {
  it("add up to it, and are within one of each other, the larger first", () => {
    const shares = (size: number) => [...sharesOf(size, ["a", "b", "c"]).values()];
    expect([0, 1, 5, 6].map(shares)).to.deep.equal([
      [0, 0, 0],
      [1, 0, 0],
      [2, 2, 1],
      [2, 2, 2],
    ]);
  });
});
