import path from "node:path";
import { ensureInstalled, isInstalled, type Package } from "./cache";
import { findOnPath } from "./commands";
import {
  cloudInitValidator,
  conda,
  debian,
  kubernetesPlugin,
  pulumiCodegen,
  pulumiFromSource,
  pulumiRelease,
  pypi,
  yamlHost,
} from "./packages";
import { debianVm } from "./debianVm";
import { sealedVm } from "./sealedVm";

interface Tool {
  /** Where it comes from, in order of preference. */
  readonly from: readonly Package[];
  /** The executable, where it is not named like the tool. */
  readonly executable?: string;
  /** Whether any version will do, so that the one on `PATH` comes first. */
  readonly anyVersion?: boolean;
}

export const KUBERNETES_VERSION = "1.34.3";
export const PULUMI_VERSION = "3.248.0";

const kubernetes = conda("kubernetes-server", KUBERNETES_VERSION);
const kubernetesServer = { from: [kubernetes] };

const TOOLS = {
  pulumi: {
    from: [pulumiRelease(PULUMI_VERSION), conda("pulumi-core", "3.125.0")],
    anyVersion: true,
  },
  "pulumi-recent": {
    from: [pulumiFromSource(PULUMI_VERSION)],
    executable: "pulumi",
  },
  "pulumi-codegen": { from: [pulumiCodegen(PULUMI_VERSION)] },
  "python-pulumi": {
    // With what it takes to build, import and type-check a generated SDK.
    from: [pypi("pulumi", PULUMI_VERSION, "setuptools==80.9.0", "parver==0.5", "mypy==1.18.2")],
    executable: "python",
  },
  "pulumi-language-python": { from: [conda("pulumi-sdk-python", "3.125.0")] },
  "pulumi-resource-kubernetes": {
    from: [kubernetesPlugin("v4.0.0-20260115033456-f47bc2d6f199", "4.24.1")],
  },
  "pulumi-language-yaml": { from: [yamlHost("1.36.0")] },
  etcd: { from: [conda("etcd", "3.4.16")] },
  "kube-apiserver": kubernetesServer,
  "kube-scheduler": kubernetesServer,
  "kube-controller-manager": kubernetesServer,
  kubeadm: kubernetesServer,
  kubectl: { from: [conda("kubernetes-client", KUBERNETES_VERSION)] },
  helm: { from: [conda("kubernetes-helm", "4.2.0")] },
  talosctl: { from: [conda("talosctl", "1.12.6")] },
  shellcheck: { from: [conda("shellcheck", "0.11.0")] },
  "cloud-init": { from: [cloudInitValidator] },
  "sealed-vm": { from: [sealedVm] },
  "debian-12": { from: [debianVm("bookworm", kubernetes, KUBERNETES_VERSION)], executable: "boot" },
  "debian-13": { from: [debianVm("trixie", kubernetes, KUBERNETES_VERSION)], executable: "boot" },
  hcloud: { from: [debian("hcloud-cli")], anyVersion: true },
  tofu: { from: [conda("opentofu", "1.11.5")] },
  "python-hcloud": { from: [pypi("hcloud", "2.27.0")], executable: "python" },
  "node-lts": { from: [conda("nodejs", "26")], executable: "node" },
} satisfies Record<string, Tool>;

export type ToolName = keyof typeof TOOLS;

export const TOOL_NAMES = Object.keys(TOOLS) as ToolName[];

/** Only a benchmark or the boot tests need these, and install them. */
const ON_REQUEST: readonly ToolName[] = ["tofu", "debian-12", "debian-13"];

export const TEST_TOOLS = TOOL_NAMES.filter((name) => !ON_REQUEST.includes(name));

/** The tools that are compiled from source. */
export const GO_TOOLS: readonly ToolName[] = [
  "pulumi-recent",
  "pulumi-codegen",
  "pulumi-language-yaml",
  "pulumi-resource-kubernetes",
];

/** The path of a tool's executable. A missing tool is installed first, into a per-user cache. */
export async function tool(name: ToolName): Promise<string> {
  const { from, executable = name, anyVersion }: Tool = TOOLS[name];
  const onPath = anyVersion ? findOnPath(executable) : undefined;
  if (onPath) return onPath;

  const cached = from.find(isInstalled);
  const failures: string[] = [];
  for (const pkg of cached ? [cached] : from) {
    try {
      return path.join(await ensureInstalled(pkg), "bin", executable);
    } catch (error) {
      failures.push(`- ${pkg.id}: ${(error as Error).message}`);
    }
  }
  const wayOut = anyVersion ? `, or put ${executable} on PATH` : "";
  throw new Error(
    `Could not install ${name}:\n${failures.join("\n")}\nMend that${wayOut}, and run this again.`,
  );
}
