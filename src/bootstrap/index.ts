// From a group's spec to the user data of its servers, and the hash that tells when that changed.

import type { ValidationIssue } from "../model/errors";
import { Label, TaintKey } from "../model/keys";
import { kubeletMaySet, mergeLabels } from "../model/labels";
import type { Bootstrap, CustomBootstrap, GroupSpec, Registration } from "../model/types";
import { type MaybeUnknown, isKnown, knownFields, type Unknown, UNKNOWN } from "../model/unknown";
import { checkCustom, CUSTOM_PATH, CustomUserDataError, hashCustom, renderCustom } from "./custom";
import { hashDecisions } from "./hash";
import { k3s } from "./k3s";
import { kubeadmRecipe } from "./kubeadm";
import { checkFlag } from "./kubelet";
import { rancherRecipe } from "./rancher";
import type { NodeSpec, Recipe } from "./recipe";
import { rke2 } from "./rke2";
import { checkTalosArgs, expectsCloudController, TALOS_PATH, talosRecipe } from "./talos";

export { hashUserData } from "./hash";

export interface RenderedUserData {
  /** For the servers that the package creates. */
  readonly text: string;
  /** The same, with a startup taint if the labeler has labels to add. */
  readonly forAutoscaler: string;
  readonly hash: string;
  /** The credential that the hash leaves out. Empty for a custom bootstrap. */
  readonly joinToken: string;
  /** Whether nodes register with their labels, taints and hash. Custom user data may not. */
  readonly registers: boolean;
}

interface Rendering {
  readonly userData?: RenderedUserData;
  readonly issues: readonly ValidationIssue[];
}

const MAX_BYTES = 32_768;

const CUSTOM_INPUTS = ["bootstrap", "nodeLabels", "taints", "kubeletArgs", "cloudInit"] as const;
const INPUTS = [
  ...CUSTOM_INPUTS,
  "kubernetesVersion",
  "network",
  "publicIpv4",
  "publicIpv6",
  "externalCloudProvider",
] as const;

/** The user data is unknown when an input is, or when there are issues. */
export function renderUserData(parsed: MaybeUnknown<GroupSpec>): {
  userData: RenderedUserData | Unknown;
  issues: ValidationIssue[];
} {
  const spec = nodeSpecOf(parsed);
  const bootstrap = parsed.bootstrap === UNKNOWN ? undefined : parsed.bootstrap;
  const rendering = bootstrap ? render(bootstrap, spec) : { issues: [] };
  const issues = [...checkArgs(bootstrap?.kind, spec), ...rendering.issues];
  if (bootstrap && rendering.userData)
    issues.push(...checkSize(rendering.userData, bootstrap, spec));

  const inputs = bootstrap?.kind === "custom" ? CUSTOM_INPUTS : INPUTS;
  const isSettled = issues.length === 0 && knownFields(parsed, inputs) !== undefined;
  return { userData: (isSettled && rendering.userData) || UNKNOWN, issues };
}

/** Whether nodes get the provider id `hcloud://<id>`, or undefined where that cannot be known. */
export function setsProviderId(parsed: MaybeUnknown<GroupSpec>): boolean | undefined {
  const { bootstrap, externalCloudProvider } = parsed;
  if (bootstrap === UNKNOWN || bootstrap.kind === "custom") return undefined;
  if (bootstrap.kind !== "talos") return true;
  // Talos runs no script that could look the id up, so it takes a cloud controller.
  if (externalCloudProvider === UNKNOWN) return undefined;
  return externalCloudProvider || expectsCloudController(bootstrap);
}

const CLOUD_INIT_LOG = "On the server, read /var/log/cloud-init-output.log";
const WHERE_TO_LOOK: Readonly<Record<Bootstrap["kind"], string>> = {
  k3s: `${CLOUD_INIT_LOG} and \`journalctl -u k3s-agent\`.`,
  rke2: `${CLOUD_INIT_LOG} and \`journalctl -u rke2-agent\`, and check that the server's URL has the port 9345.`,
  kubeadm: `${CLOUD_INIT_LOG} and \`journalctl -u kubelet\`, and check that the token has not expired: it lasts 24 hours unless made with \`kubeadm token create --ttl 0\`.`,
  talos:
    "Read the server's console in the Hetzner Console, or run `talosctl -n <ip> dmesg` and `talosctl -n <ip> logs kubelet`.",
  custom: `${CLOUD_INIT_LOG} and the log of the agent that your user data starts.`,
};

/** A sentence for the error about a server that did not join. */
export function whereToLook(kind: Bootstrap["kind"]): string {
  return WHERE_TO_LOOK[kind];
}

/** Stands in for each unknown value with one that adds no issue, so the others can be checked. */
function nodeSpecOf(parsed: MaybeUnknown<GroupSpec>): NodeSpec {
  const known = <T>(value: T | Unknown): T | undefined => (isKnown(value) ? value : undefined);
  return {
    kubernetesVersion: known(parsed.kubernetesVersion),
    privateNetwork: parsed.network !== undefined,
    publicIpv4: known(parsed.publicIpv4) ?? true,
    publicIpv6: known(parsed.publicIpv6) ?? true,
    externalCloudProvider: known(parsed.externalCloudProvider),
    nodeLabels: known(parsed.nodeLabels) ?? {},
    taints: known(parsed.taints) ?? [],
    kubeletArgs: known(parsed.kubeletArgs) ?? {},
    cloudInit: known(parsed.cloudInit),
  };
}

function checkArgs(kind: Bootstrap["kind"] | undefined, spec: NodeSpec): ValidationIssue[] {
  if (kind === "custom") return checkCustom(spec);
  return [
    ...Object.entries(spec.kubeletArgs).flatMap((flag) =>
      checkFlag(`kubeletArgs.${flag[0]}`, flag, spec),
    ),
    ...(kind === "talos" ? checkTalosArgs(spec) : []),
  ];
}

function render(bootstrap: Bootstrap, spec: NodeSpec): Rendering {
  if (bootstrap.kind === "custom") return renderTheirs(bootstrap, spec);
  if (bootstrap.kind === "talos" && !isKnown(bootstrap.machineConfig)) return { issues: [] };

  const recipe = recipeFor(bootstrap, spec);
  if ("path" in recipe) return { issues: [recipe] };
  const { issues, decisions, joinToken } = recipe;
  const hash = hashDecisions(bootstrap.kind, decisions, spec);
  const texts = renderBoth(spec, hash, (registration) => recipe.render(registration));
  return { userData: { ...texts, hash, joinToken, registers: true }, issues };
}

function recipeFor(
  bootstrap: Exclude<Bootstrap, CustomBootstrap>,
  spec: NodeSpec,
): Recipe | ValidationIssue {
  if (bootstrap.kind === "talos") return talosRecipe(bootstrap, spec);
  const config = isKnown(bootstrap.config) ? bootstrap.config : {};
  if (bootstrap.kind === "kubeadm") return kubeadmRecipe({ ...bootstrap, config }, spec);
  return rancherRecipe({ k3s, rke2 }[bootstrap.kind], { ...bootstrap, config }, spec);
}

function renderTheirs(bootstrap: CustomBootstrap, spec: NodeSpec): Rendering {
  try {
    const hash = hashCustom(bootstrap, spec);
    const texts = renderBoth(spec, hash, (registration) => renderCustom(bootstrap, registration));
    const unlabeled = renderCustom(bootstrap, { nodeLabels: {}, taints: [...spec.taints] });
    const registers = texts.text !== unlabeled;
    return { userData: { ...texts, hash, joinToken: "", registers }, issues: [] };
  } catch (error) {
    if (!(error instanceof CustomUserDataError)) throw error;
    return { issues: [{ path: CUSTOM_PATH, message: error.message }] };
  }
}

function renderBoth(
  spec: NodeSpec,
  hash: string,
  renderOne: (registration: Registration) => string,
): Pick<RenderedUserData, "text" | "forAutoscaler"> {
  const labels = Object.entries(spec.nodeLabels);
  const allowed = labels.filter(([key]) => kubeletMaySet(key));
  const nodeLabels = mergeLabels(Object.fromEntries(allowed), { [Label.userDataHash]: hash });
  const text = renderOne({ nodeLabels, taints: [...spec.taints] });
  if (allowed.length === labels.length) return { text, forAutoscaler: text };

  const startup = { key: TaintKey.unlabeled, effect: "NoSchedule" } as const;
  return { text, forAutoscaler: renderOne({ nodeLabels, taints: [...spec.taints, startup] }) };
}

function checkSize(
  userData: RenderedUserData,
  bootstrap: Bootstrap,
  spec: NodeSpec,
): ValidationIssue[] {
  const bytes = Math.max(
    ...[userData.text, userData.forAutoscaler].map((t) => Buffer.byteLength(t)),
  );
  if (bytes <= MAX_BYTES) return [];
  const excess = `makes ${bytes} bytes of user data, and Hetzner takes at most ${MAX_BYTES}`;
  if (bootstrap.kind === "talos") {
    const given = Buffer.byteLength(bootstrap.machineConfig);
    const message = `has ${given} bytes. Without comments it still ${excess}; shorten its files and manifests`;
    return [{ path: TALOS_PATH, message }];
  }
  const message = `${excess}; have the server download large files instead`;
  if (bootstrap.kind === "custom") return [{ path: CUSTOM_PATH, message }];

  const { cloudInit = {}, kubeletArgs, nodeLabels } = spec;
  const configPath = `cluster.bootstrap.${bootstrap.kind}.config`;
  const parts = { cloudInit, kubeletArgs, nodeLabels, [configPath]: bootstrap.config };
  const [largest] = Object.entries(parts).reduce((a, b) =>
    JSON.stringify(b[1]).length > JSON.stringify(a[1]).length ? b : a,
  );
  return [{ path: largest, message }];
}
