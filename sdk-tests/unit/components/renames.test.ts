import { expect } from "chai";
import { findRenames, isCandidate } from "../../../src/components/renames";
import type { Declared, Running } from "../../../src/components/renames";
import { describeRename } from "../../../src/messages/previewWarnings";

const TYPE = "hcloud-nodegroup:index:NodeGroup";
const urn = (name: string, type = TYPE, stack = "dev::shop") =>
  `urn:pulumi:${stack}::${type}::${name}`;

const declared = (name: string, settings = {}, rest = {}): Declared => ({
  urn: urn(name),
  settings: { name, ...settings },
  ...rest,
});
const running = (name: string, settings = {}, rest = {}) =>
  ({
    id: `id-${name}`,
    owner: urn(name),
    nodes: 2,
    settings: { name, ...settings },
    ...rest,
  }) as Running;

/** Each new group's name, with the alias that it is told to take. */
function aliases(program: Declared[], cluster: Running[]) {
  const renames = findRenames(program.filter(isCandidate), program, cluster);
  return [...renames].map(
    ([{ settings }, rename]) => `${settings.name} ${describeRename(rename).split("aliases: ")[1]}`,
  );
}

describe("findRenames", () => {
  it("gives the former name of a renamed group, quoted as code", () => {
    expect(aliases([declared("new")], [running('a::"b"')])).to.eql([
      'new [{ name: "a::\\"b\\"" }]',
    ]);
  });

  it("gives the former type of a group that has moved to another parent", () => {
    const old = running("web", {}, { owner: urn("web", `my:Cluster$${TYPE}`) });
    expect(aliases([declared("web")], [old])).to.deep.equal([
      `web [pulumi.createUrn("web", "my:Cluster$${TYPE}")]`,
    ]);
  });

  it("pairs several groups by how alike they are, and each only once", () => {
    const [small, large] = [{ serverType: "cpx22" }, { serverType: "cpx52" }];
    const program = [declared("x", large), declared("added"), declared("y", small)];
    expect(aliases(program, [running("a", small), running("b", large)])).to.have.members([
      'x [{ name: "b" }]',
      'y [{ name: "a" }]',
    ]);
  });

  it("tells groups apart by their locations", () => {
    const [eu, us] = [{ locations: ["fsn1", "nbg1"] }, { locations: ["ash", "hil"] }];
    const program = [declared("x", us), declared("y", eu)];
    expect(aliases(program, [running("a", eu), running("b", us)])).to.have.members([
      'x [{ name: "b" }]',
      'y [{ name: "a" }]',
    ]);
  });

  const added = declared("new");
  const quiet: Record<string, [Declared[], Running]> = {
    "a group is added beside another": [
      [added, declared("old", {}, { id: "id-old" })],
      running("old"),
    ],
    "another group has the old one as an alias": [
      [added, declared("x", {}, { id: "id-old" })],
      running("old"),
    ],
    "a group is only removed": [[declared("x", {}, { id: "id-x" })], running("old")],
    "the new group adopts": [[declared("new", { adopt: "pool=old" })], running("old")],
    "a lost stack is made anew": [[added, declared("old")], running("old")],
    "the old group is another stack's": [
      [added],
      running("old", {}, { owner: urn("old", TYPE, "prod::shop") }),
    ],
    "the old group is another project's": [
      [added],
      running("old", {}, { owner: urn("old", TYPE, "dev::blog") }),
    ],
    "the record names no owner": [[added], running("old", {}, { owner: undefined })],
    "the record's owner is no URN": [[added], running("old", {}, { owner: 7 })],
  };
  for (const [when, [program, old]] of Object.entries(quiet)) {
    it(`is quiet when ${when}`, () => expect(aliases(program, [old])).to.be.empty);
  }
});
