import { expect } from "chai";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { REPOSITORY } from "../support/engine/workspace";

const { lookupFiles } = createRequire(__filename)("mocha/lib/cli") as {
  lookupFiles(pattern: string, extensions: string[]): string | string[];
};

const read = (file: string) => fs.readFileSync(path.join(REPOSITORY, file), "utf8");

function filesMatching(pattern: string): string[] {
  const found = [lookupFiles(path.join(REPOSITORY, pattern), ["ts"])].flat();
  return found.map((file) => path.relative(REPOSITORY, file));
}

/** The test files that an npm script hands to mocha. */
function filesOf(script: string): string[] {
  const words = [...script.matchAll(/(--ignore )?"?(sdk-tests\/[^\s"]+)/g)];
  const files = (ignored: boolean) =>
    words.filter((word) => !!word[1] === ignored).flatMap((word) => filesMatching(word[2]));
  const ignored = files(true);
  return files(false).filter((file) => !ignored.includes(file));
}

describe(".ci/run", () => {
  it("runs every test file but the boots that are on demand, and none twice", () => {
    const { scripts } = JSON.parse(read("package.json"));
    const suites = [...read(".ci/run").matchAll(/^ *step npm (?:run )?(test\S*)$/gm)];
    const run = suites.flatMap(([, name]) => filesOf(scripts[name]));
    const onDemand = filesOf(scripts["test:boot"]).filter((file) => !run.includes(file));
    expect([...run, ...onDemand]).to.have.members(filesMatching("sdk-tests/**/*.test.ts"));
  });
});
