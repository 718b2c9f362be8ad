// Where the engine starts the process that hosts dynamic providers, and whether it can start there.

import { AsyncLocalStorage } from "node:async_hooks";
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import * as path from "node:path";

interface RunCall {
  readonly request?: { getPwd?(): string };
}

interface LanguageServerModule {
  readonly LanguageServer: { prototype: { run(call: RunCall, ...rest: unknown[]): unknown } };
}

const inlineDirectory = new AsyncLocalStorage<string | undefined>();

/**
 * `pulumi up` runs a program and its providers in one directory. An inline program may be anywhere:
 * the engine names the directory when it asks for the run, and the SDK drops it. Nor can a failed
 * start be explained afterwards, since the engine exits before the program hears of it. So this
 * notes the directory on its way past, and changes nothing.
 */
function noteInlineDirectories(): void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- internal, so it has no types
  const sdk = require("@pulumi/pulumi/automation/server") as LanguageServerModule;
  const { prototype } = sdk.LanguageServer;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is called with its `this`
  const { run } = prototype;
  prototype.run = function (call, ...rest): unknown {
    return inlineDirectory.run(call.request?.getPwd?.(), () => run.call(this, call, ...rest));
  };
}

try {
  noteInlineDirectories();
} catch {
  // An SDK that is laid out differently goes without the check.
}

/** The working directory of the providers. */
export function hostDirectory(): string {
  return realpathSync(inlineDirectory.getStore() || process.cwd());
}

/** What would keep the host from starting, with the fix. */
export function hostProblem(): string | undefined {
  if (!inlineDirectory.getStore()) return undefined;
  const directory = hostDirectory();
  try {
    createRequire(path.join(directory, "index.js")).resolve("@pulumi/pulumi");
    return undefined;
  } catch {
    return (
      `Pulumi would start this inline program's dynamic providers in ${directory}, where ` +
      `@pulumi/pulumi is not installed. No server was touched. In the workspace's ` +
      `projectSettings, or the Pulumi.yaml in its workDir, set main to the folder that holds ` +
      `your node_modules, such as main: process.cwd().`
    );
  }
}
