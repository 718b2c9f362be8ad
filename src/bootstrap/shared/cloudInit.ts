import { posix } from "node:path";
import type { ValidationIssue } from "../../model/errors";
import { at, listOf } from "./data";
import { conflict, NAMED_AFTER_SERVER } from "./kubelet";
import type { NodeSpec } from "./nodeSpec";
import { ROUTE_BOOT_COMMAND } from "./shell";
import { toYaml } from "./toYaml";

export const READ_CLOUD_INIT_LOG = "On the server, read /var/log/cloud-init-output.log";
export const DOWNLOAD_INSTEAD = "have the server download large files instead";

const JOIN_SCRIPT = "/etc/hcloud-nodegroup/join.sh";

const MODULE_LIST = "it could switch off the modules that join the cluster; remove it";
const OUR_KEYS: Readonly<Record<string, string>> = {
  hostname: NAMED_AFTER_SERVER,
  fqdn: NAMED_AFTER_SERVER,
  preserve_hostname: NAMED_AFTER_SERVER,
  cloud_init_modules: MODULE_LIST,
  cloud_config_modules: MODULE_LIST,
  cloud_final_modules: MODULE_LIST,
};

/** The user's cloud-config with ours merged in. Their `runcmd` prepares the host, then it joins. */
export function renderCloudConfig(
  spec: NodeSpec,
  files: Readonly<Record<string, string>>,
  joinScript: string,
): string {
  const theirs = spec.cloudInit ?? {};
  const ourFiles = Object.entries({ ...files, [JOIN_SCRIPT]: joinScript }).map(
    ([path, content]) => ({ path, permissions: "0600", content }),
  );
  const bootcmd = [...(spec.publicIpv4 ? [] : [ROUTE_BOOT_COMMAND]), ...listOf(theirs.bootcmd)];
  return `#cloud-config\n${toYaml({
    ...theirs,
    bootcmd: bootcmd.length > 0 ? bootcmd : undefined,
    write_files: [...ourFiles, ...listOf(theirs.write_files)],
    runcmd: [...listOf(theirs.runcmd), ["sh", JOIN_SCRIPT]],
  })}`;
}

/** The paths in the user's `write_files`, in order. */
export function userFiles({ cloudInit }: NodeSpec): string[] {
  return listOf(cloudInit?.write_files).map((file) => {
    const path = at(file, "path");
    return typeof path === "string" ? posix.join("/", path) : "";
  });
}

/** `ourFiles` maps each file that the distribution writes to the arg that adds to it. */
export function checkCloudInit(
  spec: NodeSpec,
  ourFiles: Readonly<Record<string, string>>,
): ValidationIssue[] {
  const issues: ValidationIssue[] = [];
  for (const [key, reason] of Object.entries(OUR_KEYS)) {
    if (spec.cloudInit?.[key]) issues.push(conflict(`cloudInit.${key}`, reason));
  }
  for (const key of ["bootcmd", "write_files", "runcmd"]) {
    if (!Array.isArray(spec.cloudInit?.[key] ?? [])) {
      issues.push({ path: `cloudInit.${key}`, message: "must be a list" });
    }
  }
  if (!Array.isArray(spec.cloudInit?.write_files)) return issues;

  userFiles(spec).forEach((file, index) => {
    const path = `cloudInit.write_files[${index}]`;
    const instead = file === JOIN_SCRIPT ? "another path" : ourFiles[file];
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
