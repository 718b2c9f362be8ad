import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { rollingUpdateFields } from "../../../src/validate/fields/rollingUpdate";
import { clusterFields, groupFields } from "../../../src/validate/shapes";

const folder = join(__dirname, "../../../src/components/args");
const source = readdirSync(folder)
  .map((file) => readFileSync(join(folder, file), "utf8"))
  .join("");

const args = [...source.matchAll(/^export interface (\w+) [^{]*\{(.*?)^\}/gms)].flatMap(
  ([, owner, body = ""]) =>
    [...body.matchAll(/(.*?)^ {2}readonly (\w+)(\??):/gms)].map(([, comment, name, mark]) => ({
      owner,
      name,
      comment,
      optional: mark === "?",
    })),
);

describe("the public args", () => {
  for (const [type, fields] of Object.entries({
    NodeGroupArgs: groupFields,
    ClusterArgs: clusterFields,
    RollingUpdateArgs: rollingUpdateFields,
  })) {
    it(`${type} declares the keys that validation takes`, () => {
      const owners = [type, `MultiLocation${type}`];
      const names = args.filter(({ owner }) => owners.includes(owner)).map(({ name }) => name);
      expect(names).to.have.members(Object.keys(fields));
    });
  }

  it("each say whether they replace servers, and their default if they are optional", () => {
    for (const { owner, name, comment, optional } of args) {
      expect(comment, `${owner}.${name}`).to.match(/@replaces (yes|no)\b.*\n +\*\/\n$/);
      if (optional && owner !== "BootstrapArgs") expect(comment, name).to.contain("@default");
    }
  });
});
