// Reading a Talos machine config, and finding things in it.

import { isScalar, parseAllDocuments, visit } from "yaml";
import { isMapping, type Mapping } from "./data";
import { Numeral } from "./yaml";

/** Far above any config with its comments, and still quick to parse. */
const MAX_CHARACTERS = 1024 * 1024;
const NUMBER_LIKE = /^[-+]?(0[box][\da-f_]+|[\d_]*\.?[\d_]+(e[-+]?\d+)?)$/i;

export interface MachineConfig {
  /** All documents, in order. */
  readonly documents: readonly Mapping[];
  /** The one among them that holds `machine` and `cluster`. */
  readonly main: Mapping;
}

/** Parses YAML or JSON, or says what is wrong with it without quoting it. */
export function parseMachineConfig(text: string): MachineConfig | string {
  if (text.length > MAX_CHARACTERS) return "is over 1 MiB, and user data holds 32 KiB";
  const documents: Mapping[] = [];
  const source = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  for (const document of parseAllDocuments(source, { merge: true, logLevel: "silent" })) {
    const [error] = document.errors;
    if (error) {
      const problem = error.code.toLowerCase().replaceAll("_", " ");
      return `is not valid YAML: ${problem} at line ${error.linePos?.[0].line}`;
    }
    visit(document, {
      Scalar(role, node) {
        if (role === "key" || !isScalar(node) || node.type !== "PLAIN" || node.tag) return;
        const { source: spelling = "", value } = node;
        const survives = typeof value === "number" && String(value) === spelling;
        if (!survives && NUMBER_LIKE.test(spelling)) node.value = numerals.mark(spelling);
      },
    });
    let value: unknown;
    try {
      value = document.toJS({ reviver: numerals.revive });
      JSON.stringify(value);
    } catch {
      return "has a YAML alias that is undefined, circular or expands too far";
    }
    if (isMapping(value)) documents.push(value);
    else if (value !== null) return NOT_A_CONFIG;
  }
  const [main, ...others] = documents.filter((document) => isMapping(document.machine));
  if (others.length > 0) return "has several documents with `machine`; apply the patches first";
  return main ? { documents, main } : NOT_A_CONFIG;
}

const NOT_A_CONFIG =
  "is not a machine config; give the contents of the worker.yaml that `talosctl gen config` writes";

/** `toJS` would flatten a Numeral through its `toJSON`, so it crosses over as a symbol. */
const numerals = {
  mark: (spelling: string): symbol => Symbol(spelling),
  revive: (_key: unknown, value: unknown): unknown =>
    typeof value === "symbol" ? new Numeral(value.description ?? "") : value,
};

export function documentOf({ documents }: MachineConfig, kind: string): Mapping | undefined {
  return documents.find((document) => document.kind === kind);
}

/** A place in a config. It need not exist yet. */
export interface Place {
  readonly document: Mapping;
  readonly keys: readonly string[];
}

export interface Places {
  readonly image: Place;
  readonly flags: Place;
  readonly taints: Place;
  readonly subnets: Place;
}

/** Talos 1.14 moved these to documents of their own, and refuses a config that has both forms. */
export function placesIn(config: MachineConfig): Places {
  const kubelet = documentOf(config, "KubeletConfig");
  const node = documentOf(config, "KubeNodeConfig");
  const under = (document: Mapping | undefined, ...keys: string[]): Place =>
    document
      ? { document, keys }
      : { document: config.main, keys: ["machine", "kubelet", ...keys] };
  return {
    image: under(kubelet, "image"),
    flags: under(kubelet, "extraArgs"),
    taints: under(kubelet, kubelet ? "config" : "extraConfig", "registerWithTaints"),
    subnets: under(node, "nodeIP", "validSubnets"),
  };
}
