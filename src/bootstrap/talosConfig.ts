// Reading a Talos machine config, and finding and changing things in it.

import { type Document, parseAllDocuments, visit } from "yaml";
import { at, isMapping, type Mapping, overlay } from "./data";
import { Numeral } from "./yaml";

/** Far above any config with its comments, and still quick to parse. */
const MAX_CHARACTERS = 1024 * 1024;
const NUMBER_LIKE = /^[-+]?(0[box][\da-f_]+|(\d[\d_]*(\.[\d_]*)?|\.\d+)(e[-+]?\d+)?)$/i;

export interface MachineConfig {
  /** All documents, in order. */
  readonly documents: readonly Mapping[];
  /** The one among them that holds `machine` and `cluster`. */
  readonly main: Mapping;
}

const NOT_A_CONFIG =
  "is not a machine config; give the contents of the worker.yaml that `talosctl gen config` writes";

/** Parses YAML or JSON, or says what is wrong with it without quoting it. */
export function parseMachineConfig(text: string): MachineConfig | string {
  if (text.length > MAX_CHARACTERS) return "is over 1 MiB, and user data holds 32 KiB";
  if (text.includes("\0")) return "looks like UTF-16; save it as UTF-8";
  const source = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const options = { merge: true, resolveKnownTags: false, logLevel: "silent" } as const;
  const documents: Mapping[] = [];
  for (const document of parseAllDocuments(source, options)) {
    const unknownTags = document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED");
    const [error] = [...document.errors, ...unknownTags];
    if (error) {
      const problem = error.code.toLowerCase().replaceAll("_", " ");
      return `cannot be read as YAML: ${problem} at line ${error.linePos?.[0].line}`;
    }
    const value = toData(document);
    if (value === undefined) return "has a YAML alias that is undefined, circular or too large";
    if (isMapping(value)) documents.push(value);
    else if (value !== null) return NOT_A_CONFIG;
  }
  const [main, ...others] = documents.filter((document) => isMapping(document.machine));
  if (others.length > 0) return "has several documents with `machine`; apply the patches first";
  return main ? { documents, main } : NOT_A_CONFIG;
}

/** Plain data in which numbers keep their spelling, or undefined if its aliases do not resolve. */
function toData(document: Document): unknown {
  // `toJS` would flatten a Numeral through its `toJSON`, so it crosses over as a symbol.
  visit(document, {
    Scalar(role, node) {
      if (role === "key" || node.type !== "PLAIN" || node.tag) return;
      const { source = "", value } = node;
      const survives = typeof value === "number" && String(value) === source;
      if (!survives && NUMBER_LIKE.test(source)) node.value = Symbol(source);
    },
  });
  try {
    return document.toJS({
      reviver: (_key, value) =>
        typeof value === "symbol" ? new Numeral(value.description ?? "") : value,
    });
  } catch {
    return undefined;
  }
}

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

export function inMain({ main }: MachineConfig, ...keys: string[]): Place {
  return { document: main, keys };
}

export function externalSwitch(config: MachineConfig): Place {
  return inMain(config, "cluster", "externalCloudProvider", "enabled");
}

export function read({ document, keys }: Place): unknown {
  return at(document, ...keys);
}

export type Edit = readonly [Place, unknown];

/** A copy of the documents, with each value merged in at its place. */
export function edited({ documents }: MachineConfig, edits: readonly Edit[]): Mapping[] {
  return documents.map((document) =>
    edits
      .filter(([place]) => place.document === document)
      .map(([{ keys }, value]) => keys.reduceRight((inner, key) => ({ [key]: inner }), value))
      .reduce<Mapping>((result, patch) => overlay(result, patch as Mapping), document),
  );
}

export function kubeletImage(
  config: MachineConfig,
): Record<"repository" | "tag" | "variant" | "digest", string> {
  const given = read(placesIn(config).image);
  const image = typeof given === "string" && given ? given : "ghcr.io/siderolabs/kubelet";
  const [, repository = image, tag = "", variant = "", digest = ""] =
    /^([^@]+?)(?::([^:/@]+?)(-fat|-slim)?)?(@.+)?$/.exec(image) ?? [];
  return { repository, tag, variant, digest };
}
