import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Something that can be installed into a folder of its own. */
export interface Package {
  /** The folder's name in the cache. It holds the version, so that a new pin installs afresh. */
  readonly id: string;
  /** Fills an empty folder. Executables go in its `bin`. */
  install(folder: string): Promise<void>;
}

/** For the id of a package that is made from these files of ours. */
export function revisionOf(...files: string[]): string {
  const contents = Buffer.concat(files.map((file) => fs.readFileSync(file)));
  return createHash("sha256").update(contents).digest("hex").slice(0, 8);
}

/** Outside the checkout, so that every clone shares the slow builds. */
export function cacheFolder(): string {
  const userCache = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
  return path.resolve(
    process.env.HCLOUD_NODEGROUP_TOOLS || path.join(userCache, "pulumi-hcloud-nodegroup"),
  );
}

export function isInstalled({ id }: Package): boolean {
  return fs.existsSync(path.join(cacheFolder(), id));
}

/**
 * Returns the package's folder, installing it first if need be.
 *
 * Each attempt works in a folder of its own and ends by linking to it, so a half-finished install
 * is never seen. The lock only saves two processes from doing the same work.
 */
export async function ensureInstalled(pkg: Package): Promise<string> {
  const link = path.join(cacheFolder(), pkg.id);
  if (isInstalled(pkg)) return link;

  fs.mkdirSync(cacheFolder(), { recursive: true });
  const lock = `${link}.lock`;
  await acquire(lock, pkg);
  try {
    if (!isInstalled(pkg)) await installAndLink(pkg, link);
  } finally {
    fs.rmSync(lock, { force: true });
  }
  return link;
}

async function installAndLink(pkg: Package, link: string): Promise<void> {
  console.error(`Installing ${pkg.id} into ${cacheFolder()}`);
  fs.rmSync(link, { force: true }); // A link whose folder was deleted.
  const folder = fs.mkdtempSync(`${link}.`);
  try {
    await pkg.install(folder);
  } catch (error) {
    fs.rmSync(folder, { recursive: true, force: true });
    throw error;
  }
  if (!tryToLink(path.basename(folder), link)) fs.rmSync(folder, { recursive: true });
}

async function acquire(lock: string, pkg: Package): Promise<void> {
  let announced = false;
  while (!tryToLink(String(process.pid), lock)) {
    const holder = liveHolder(lock);
    if (holder === undefined) {
      fs.rmSync(lock, { force: true });
      continue;
    }
    if (!announced && holder !== process.pid) {
      console.error(`Waiting for process ${holder} to install ${pkg.id} (${lock})`);
      announced = true;
    }
    await sleep(250);
  }
}

function liveHolder(lock: string): number | undefined {
  try {
    const pid = Number(fs.readlinkSync(lock));
    process.kill(pid, 0);
    return pid;
  } catch {
    return undefined;
  }
}

function tryToLink(target: string, link: string): boolean {
  try {
    fs.symlinkSync(target, link);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
