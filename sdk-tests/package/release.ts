// The package as users get it, made from a copy of the checkout so that dist/ is left alone.

import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import semver from "semver";
import { REPOSITORY } from "../support/engine/workspace";

export const manifest = JSON.parse(fs.readFileSync(path.join(REPOSITORY, "package.json"), "utf8"));

export interface Release {
  readonly gitUrl: string;
  readonly tarball: string;
  /** The same code under the next version number. */
  readonly next: { readonly version: string; readonly tarball: string };
}

/** Returns stdout. A failure's message has all that was printed. */
export function run(file: string, args: string[], cwd: string, env = ownEnv()): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(file, args, { cwd, env, maxBuffer: Infinity }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

/** This machine's settings, such as its registry, without those that `npm run` adds. */
export function ownEnv(): NodeJS.ProcessEnv {
  const added = /^(npm_(package|lifecycle)_|npm_config_(local_prefix|loglevel)$|GIT_)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !added.test(name)));
}

export function devTool(name: string): string {
  return fs.realpathSync(path.join(REPOSITORY, "node_modules/.bin", name));
}

let scratch: string | undefined;

/** A new folder outside the checkout, which goes when the process ends. */
export function scratchFolder(name: string): string {
  if (scratch === undefined) {
    const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "nodegroup-package-")));
    process.on("exit", () => fs.rmSync(root, { recursive: true, force: true }));
    scratch = root;
  }
  return fs.mkdtempSync(path.join(scratch, `${name}-`));
}

let made: Promise<Release> | undefined;

export function release(): Promise<Release> {
  return (made ??= makeRelease());
}

async function makeRelease(): Promise<Release> {
  const source = scratchFolder("source");
  const untracked = /^(\.git|node_modules|dist|coverage)$/;
  const filter = (file: string) => !untracked.test(path.basename(file));
  fs.cpSync(REPOSITORY, source, { recursive: true, filter });

  const identity = { GIT_CONFIG_GLOBAL: os.devNull, PATH: process.env.PATH };
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "--message=Release"]]) {
    await run("git", args, source, identity);
  }

  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(source, "node_modules"));
  const pack = async (version: string, flags: string[]) => {
    const text = JSON.stringify({ ...manifest, version }, null, 2);
    fs.writeFileSync(path.join(source, "package.json"), text);
    await run("npm", ["pack", ...flags], source);
    return path.join(source, `${manifest.name}-${version}.tgz`);
  };
  const version = semver.inc(manifest.version, "minor")!;
  return {
    gitUrl: `git+${pathToFileURL(source).href}`,
    tarball: await pack(manifest.version, []),
    next: { version, tarball: await pack(version, ["--ignore-scripts"]) },
  };
}
