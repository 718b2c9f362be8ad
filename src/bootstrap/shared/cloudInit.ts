import { posix } from "node:path";
import type { ValidationIssue } from "../../model/errors";
import { MAX_USER_DATA_BYTES } from "../../validate/limits";
import { at, listOf } from "./data";
import { checkObstacles } from "./joinObstacles";
import { JOIN_PENDING, JOIN_SCRIPT, JOIN_UNIT, JOIN_UNIT_BOOT_COMMAND, joinOnce } from "./joinOnce";
import { conflict, NAMED_AFTER_SERVER } from "./kubelet";
import type { NodeSpec } from "./nodeSpec";
import { ROUTE_BOOT_COMMAND } from "./shell";
import { toYaml } from "./toYaml";

export const DOWNLOAD_INSTEAD = "have the server download large files instead";

const OUR_PATHS = [JOIN_SCRIPT, JOIN_PENDING, JOIN_UNIT];
const MERGED_LISTS = ["bootcmd", "write_files", "runcmd"];
const HOSTNAME_KEYS = ["hostname", "fqdn", "preserve_hostname"];

/** The user's cloud-config with ours merged in. Their `runcmd` prepares the host, then it joins. */
export function renderCloudConfig(
  spec: NodeSpec,
  files: Readonly<Record<string, string>>,
  joinScript: string,
): string {
  const route = spec.publicIpv4 ? "" : ROUTE_BOOT_COMMAND;
  if (needsUnit(spec)) {
    const withUnit = { ...files, [JOIN_PENDING]: "", [JOIN_SCRIPT]: joinOnce(joinScript) };
    const text = merge(spec, withUnit, route + JOIN_UNIT_BOOT_COMMAND);
    // What fits only without the unit must go on working. `warnOfNoUnit` says so.
    if (Buffer.byteLength(text) <= MAX_USER_DATA_BYTES) return text;
  }
  return merge(spec, { ...files, [JOIN_SCRIPT]: joinScript }, route);
}

/** Only the user's commands can stop the join, and their files, which may be scripts. */
function needsUnit({ cloudInit = {} }: NodeSpec): boolean {
  return MERGED_LISTS.some((key) => listOf(cloudInit[key]).length > 0);
}

/** Our files and our `bootcmd` come first, so that one of theirs that fails stops none of ours. */
function merge(
  { cloudInit: theirs = {} }: NodeSpec,
  files: Readonly<Record<string, string>>,
  bootCommand: string,
): string {
  const ourFiles = Object.entries(files).map(([path, content]) => ({
    path,
    permissions: "0600",
    content,
  }));
  const bootcmd = [...(bootCommand ? [bootCommand] : []), ...listOf(theirs.bootcmd)];
  return `#cloud-config\n${toYaml({
    ...theirs,
    // These say how to merge the parts of user data. With one part, they can only void it.
    merge_how: undefined,
    merge_type: undefined,
    bootcmd: bootcmd.length > 0 ? bootcmd : undefined,
    write_files: [...ourFiles, ...listOf(theirs.write_files)],
    runcmd: [...listOf(theirs.runcmd), ["sh", JOIN_SCRIPT]],
  })}`;
}

export function warnOfNoUnit(spec: NodeSpec, userData: string): ValidationIssue[] {
  if (!needsUnit(spec) || userData.includes(JOIN_UNIT)) return [];
  const message =
    `leaves no room in ${MAX_USER_DATA_BYTES} bytes of user data for the unit that joins after an ` +
    `exit or a reboot in runcmd. Shorten it by 1200 bytes; ${DOWNLOAD_INSTEAD}`;
  return [{ path: "cloudInit", message }];
}

/** The paths in the user's `write_files`, in order. */
export function userFiles({ cloudInit }: NodeSpec): string[] {
  return listOf(cloudInit?.write_files).map((file) => {
    const path = at(file, "path");
    return typeof path === "string" ? posix.resolve("/", path) : "";
  });
}

/** `ourFiles` maps each file that the distribution writes to the arg that adds to it. */
export function checkCloudInit(
  spec: NodeSpec,
  ourFiles: Readonly<Record<string, string>>,
): ValidationIssue[] {
  const issues = checkObstacles(spec);
  for (const key of HOSTNAME_KEYS) {
    if (spec.cloudInit?.[key]) issues.push(conflict(`cloudInit.${key}`, NAMED_AFTER_SERVER));
  }
  for (const key of MERGED_LISTS) {
    if (!Array.isArray(spec.cloudInit?.[key] ?? [])) {
      issues.push({ path: `cloudInit.${key}`, message: "must be a list" });
    }
  }
  if (!Array.isArray(spec.cloudInit?.write_files)) return issues;

  userFiles(spec).forEach((file, index) => {
    const path = `cloudInit.write_files[${index}]`;
    const instead = OUR_PATHS.includes(file) ? "another path" : ourFiles[file];
    if (file === "") issues.push({ path, message: "must have a path" });
    else if (instead) issues.push(conflict(path, `the package writes ${file}; use ${instead}`));
  });
  return issues;
}

/** Refuses a server that has IPv6 alone, as it could not download from `source`. */
export function checkIpv4(spec: NodeSpec, source: string): ValidationIssue[] {
  if (spec.publicIpv4 || spec.privateNetwork) return [];
  const message =
    `a server with no IPv4 cannot join, since it needs ${source}. ` +
    "Keep the public IPv4, or set cluster.network to a private network with a NAT gateway";
  return [{ path: "cluster.publicIpv4", message }];
}
