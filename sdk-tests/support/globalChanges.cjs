// `node globalChanges.cjs <module>` prints what importing the module changes in the process.
const { builtinModules } = require("node:module");
const v8 = require("node:v8");
const { dependencies } = require("../../package.json");

// What other packages do as they load is their own affair, so they are loaded first.
for (const name of Object.keys(dependencies)) require(name);
// zod finishes loading when its first schema is made.
require("zod").object({});

/** The modules that a program shares with this package. */
const SHARED = [
  ...builtinModules.filter((name) => !/^_|^(sys|punycode|wasi|repl|domain)$/.test(name)),
  "@pulumi/pulumi",
  "@pulumi/pulumi/automation",
  "@pulumi/pulumi/automation/server",
];

/** Node's records of what has been loaded. */
const BOOKKEEPING = new Set(["_cache", "_pathCache", "moduleLoadList", "mainModule"]);

/**
 * Notes each property of `value`, down to the methods of a class that it holds. No getter is called.
 * @param {Map<string, unknown>} found
 * @param {string} path
 * @param {unknown} value
 */
function note(found, path, value, depth = 3) {
  found.set(path, value);
  if (depth === 0 || Object(value) !== value) return;
  for (const key of Reflect.ownKeys(Object(value))) {
    if (BOOKKEEPING.has(String(key))) continue;
    const property = Object.getOwnPropertyDescriptor(value, key);
    note(found, `${path}.${String(key)}`, property?.get ?? property?.value, depth - 1);
  }
}

function snapshot() {
  const found = new Map();
  note(found, "globalThis", globalThis);
  for (const name of SHARED) note(found, name, require(name));
  found.set("working directory", process.cwd());
  found.set("V8 flags", v8.cachedDataVersionTag());
  return found;
}

snapshot(); // Looking at some of Node's globals makes it load them.
const before = snapshot();
require(process.argv[2]);
const after = snapshot();

const paths = [...new Set([...before.keys(), ...after.keys()])];
console.log(JSON.stringify(paths.filter((path) => !Object.is(before.get(path), after.get(path)))));
