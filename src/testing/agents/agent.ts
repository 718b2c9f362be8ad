import { parseAllDocuments } from "yaml";

export interface AgentTaint {
  readonly key: string;
  readonly value?: string;
  readonly effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

/** What a server's user data would start, and the Node that it would register. */
export interface Agent {
  readonly kind: "k3s" | "rke2" | "kubeadm" | "talos";
  readonly endpoint: string;
  readonly token: string;
  /** As the kubelet reports it, such as `v1.34.3+k3s1`. Absent when it is not pinned. */
  readonly version?: string;
  readonly labels: Record<string, string>;
  readonly taints: AgentTaint[];
  /** Whether the kubelet itself is given `hcloud://<id>`. */
  readonly setsProviderId: boolean;
  readonly externalCloudProvider: boolean;
}

/** Why no Node would appear. It never quotes a token. */
export class BootFailure extends Error {}

/** The value under a path of keys in parsed YAML. */
export function dig(root: unknown, ...keys: string[]): unknown {
  let value = root;
  for (const key of keys) value = (value as Record<string, unknown> | null | undefined)?.[key];
  return value ?? undefined;
}

export function asList(value: unknown): unknown[] {
  return value === undefined || value === null ? [] : [value].flat();
}

export function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

/** A value that its reader needs as a string, and that YAML may have made something else. */
export function asText(value: unknown, what: string): string {
  if (typeof value === "string" && value !== "") return value;
  throw new BootFailure(`${what} is ${value ? "not a string" : "missing"}`);
}

const ILLEGAL_IN_YAML = /[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

/** The documents in a file. cloud-init, k3s and kubeadm read YAML 1.1, where `no` is false. */
export function readYaml(text: string, what: string, version: "1.1" | "1.2" = "1.1"): unknown[] {
  const documents = parseAllDocuments(text, { version, logLevel: "silent" });
  try {
    if (!ILLEGAL_IN_YAML.test(text) && documents.every(({ errors }) => errors.length === 0)) {
      return documents.map((document) => document.toJS() as unknown);
    }
  } catch {
    // An alias with no anchor is only found here.
  }
  throw new BootFailure(`${what} is not valid YAML`);
}
