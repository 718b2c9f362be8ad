import { z } from "zod";
import { check, type Checked, isRecord, type Misplaced, reading, refuse } from "../check";
import { alternatives } from "../suggest";
import type { Bootstrap, CustomBootstrap, RancherBootstrap } from "../../model/types";
import { UNKNOWN } from "../../model/unknown";
import { readAddress } from "./address";
import { commandFields, discoveryFields } from "./kubeadm";
import { contents, line, optional } from "./scalars";
import { nativeConfig, refusePath } from "./yaml";

type Kind = Bootstrap["kind"];

const KINDS: readonly Kind[] = ["k3s", "rke2", "kubeadm", "talos", "custom"];
const PATH = "cluster.bootstrap";

const config = optional(nativeConfig).transform(
  reading((settings = {}) =>
    "nodeLabels" in settings
      ? refuse("is in the wrong place: set nodeLabels on the group, or on cluster", "nodeLabels")
      : settings,
  ),
);

function rancher(kind: RancherBootstrap["kind"]): z.ZodType<RancherBootstrap> {
  const readServer = (text: string): string => {
    const address = readAddress(text, kind === "rke2" ? 9345 : 6443);
    if (kind === "rke2" && address.endsWith(":6443")) {
      refuse("has port 6443, the Kubernetes API. RKE2 agents register on port 9345");
    }
    return `https://${address}`;
  };
  return z
    .strictObject({
      server: line.transform(reading(readServer)),
      token: line.refine((token) => !/\p{Cc}/u.test(token), "must be a single line of text"),
      config,
    })
    .transform((fields) => ({ kind, ...fields }));
}

const kubeadmByFields = z
  .strictObject({ ...discoveryFields, joinCommand: z.null().optional(), config })
  .transform(({ endpoint, token, caCertHash, config }): Bootstrap => ({
    kind: "kubeadm",
    endpoint,
    token,
    caCertHashes: caCertHash,
    config,
  }));

const kubeadmByCommand = z
  .strictObject({ ...commandFields, config })
  .transform(({ joinCommand, config }): Bootstrap => ({ kind: "kubeadm", ...joinCommand, config }));

const filled = contents.refine((text) => text.trim() !== "", "must not be empty");

const machineConfig = filled.transform(
  reading((text) => {
    refusePath(text);
    return text;
  }),
);

const userDataFunction = z
  .unknown()
  .check((context) => {
    if (typeof context.value === "function") return;
    context.issues.push({ code: "invalid_type", expected: "function", input: context.value });
  })
  .transform((render) => render as CustomBootstrap["userData"]);

function schemaOf(kind: Kind, settings: unknown): z.ZodType<Bootstrap> {
  switch (kind) {
    case "k3s":
    case "rke2":
      return rancher(kind);
    case "kubeadm":
      return isRecord(settings) && settings.joinCommand != null
        ? kubeadmByCommand
        : kubeadmByFields;
    case "talos":
      return z.strictObject({ machineConfig }).transform((fields) => ({ kind, ...fields }));
    case "custom":
      return z
        .strictObject({ userData: z.union([filled, userDataFunction]) })
        .transform((fields) => ({ kind, ...fields }));
  }
}

/** The kind of `cluster.bootstrap`, if it names exactly one. */
export function kindOf(bootstrap: unknown): Kind | undefined {
  const given = KINDS.filter((kind) => isRecord(bootstrap) && bootstrap[kind] != null);
  return given.length === 1 ? given[0] : undefined;
}

const anyKind = z.strictObject(
  Object.fromEntries(KINDS.map((kind) => [kind, z.unknown().optional()])),
);

export function checkBootstrap(bootstrap: unknown, misplaced: Misplaced): Checked<Bootstrap> {
  const { issues } = check(anyKind, bootstrap, PATH, misplaced);
  if (!isRecord(bootstrap)) return { value: UNKNOWN, issues };

  const kind = kindOf(bootstrap);
  if (!kind) {
    const message = `must have exactly one of ${alternatives(KINDS)}, as in { k3s: { server, token } }`;
    return { value: UNKNOWN, issues: [...issues, { path: PATH, message }] };
  }
  const settings = bootstrap[kind];
  const checked = check(schemaOf(kind, settings), settings, `${PATH}.${kind}`, misplaced);
  return issues.length > 0 ? { value: UNKNOWN, issues: [...issues, ...checked.issues] } : checked;
}
