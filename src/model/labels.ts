import type { Labels, Taint } from "./types";

/** The one label merge: later layers win, and keys come out sorted so that renders are stable. */
export function mergeLabels(...layers: readonly (Labels | undefined)[]): Record<string, string> {
  const merged = new Map(layers.flatMap((layer) => Object.entries(layer ?? {})));
  return Object.fromEntries([...merged].sort(([a], [b]) => (a < b ? -1 : 1)));
}

const KUBELET_LABELS: ReadonlySet<string> = new Set([
  "kubernetes.io/hostname",
  "kubernetes.io/os",
  "kubernetes.io/arch",
  "beta.kubernetes.io/os",
  "beta.kubernetes.io/arch",
  "beta.kubernetes.io/instance-type",
  "topology.kubernetes.io/zone",
  "topology.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region",
]);

/** Whether a kubelet may put this label on its own Node. Asked for any other, it exits. */
export function kubeletMaySet(key: string): boolean {
  const prefix = key.includes("/") ? key.slice(0, key.indexOf("/")) : "";
  const under = (domain: string): boolean => prefix === domain || prefix.endsWith(`.${domain}`);
  if (!under("kubernetes.io") && !under("k8s.io")) return true;
  return under("node.kubernetes.io") || under("kubelet.kubernetes.io") || KUBELET_LABELS.has(key);
}

/** Whether two taints cannot be on one Node, which has one for each key and effect. */
export function sameKeyAndEffect(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

/** One taint for each key and effect, in the order of first mention. The last value wins. */
export function mergeTaints(...layers: readonly (readonly Taint[])[]): Taint[] {
  const merged = new Map(layers.flat().map((taint) => [`${taint.key}:${taint.effect}`, taint]));
  return [...merged.values()];
}

/** `key[=value]:Effect`, as kubectl writes it. */
export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}
