import * as path from "node:path";
import { hostDirectory } from "./providerHost";

/**
 * The text that a dynamic resource keeps in the state as `__provider`. It only finds the installed
 * package and calls it, so the state holds no logic, and a delete runs today's code.
 *
 * Written out, not serialised from a closure, so that no compiler or bundler can change it.
 */
export function providerStub(resource: "ServerGroup" | "Rollout"): string {
  return `const { createRequire } = require("node:module");
const { resolve } = require("node:path");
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

exports.handler = () => ({
  check: async (olds, news) => load(news).check(olds, news),
  diff: async (id, olds, news) => load(news).diff(id, olds, news),
  create: async (news) => load(news).create(news),
  update: async (id, olds, news) => load(news).update(id, olds, news),
  read: async (id, props) => load(props).read?.(id, props) ?? { id, props },
  delete: async (id, props) => load(props).delete?.(id, props),
});
`;
}

/** Relative, and with forward slashes, so that it is the same on a colleague's machine. */
export function packageDirectory(): string {
  const root = path.resolve(__dirname, "..", "..");
  return path.relative(hostDirectory(), root).split(path.sep).join("/") || ".";
}
