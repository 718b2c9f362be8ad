import * as path from "node:path";
import type { ResourceType } from "../model/resourceTypes";

/**
 * Absolute, because an inline program is not told where the engine starts its providers. The stub's
 * `check` runs there, and makes the path relative before the engine saves it: with forward slashes,
 * so that it is the same on a colleague's machine.
 */
export const PACKAGE_DIRECTORY = path.resolve(__dirname, "..", "..");

/**
 * The text that a dynamic resource keeps in the state as `__provider`. It only finds the installed
 * package and calls it, so the state holds no logic, and a delete runs today's code.
 *
 * Written out, not serialised from a closure, so that no compiler or bundler can change it.
 */
export function providerStub(resource: ResourceType): string {
  return `const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { relative, resolve, sep } = require("node:path");
const entry = "pulumi-hcloud-nodegroup/provider";

function load({ packageDirectory }) {
  for (const directory of [packageDirectory, "."]) {
    const requireThere = createRequire(resolve(directory, "package.json"));
    try {
      requireThere.resolve(entry);
    } catch {
      continue;
    }
    return requireThere(entry).${resource};
  }
  throw new Error("pulumi-hcloud-nodegroup is not installed in " + process.cwd() +
    ". Nothing was changed. Install it there, even to destroy, and try again. For an inline " +
    "program, set main in projectSettings to the folder that holds your node_modules.");
}

function portable(props) {
  const path = relative(realpathSync("."), props.packageDirectory);
  return { ...props, packageDirectory: path.split(sep).join("/") || "." };
}

exports.handler = () => ({
  check: async (olds, news) => load(news).check(olds, portable(news)),
  diff: async (id, olds, news) => load(news).diff(id, olds, news),
  create: async (news) => load(news).create(news),
  update: async (id, olds, news) => load(news).update(id, olds, news),
  read: async (id, props) => load(props).read?.(id, props) ?? { id, props },
  delete: async (id, props) => load(props).delete?.(id, props),
});
`;
}
