// The one kubeconfig loader, for the args, the provider and the command. It reads no file. As in
// kubectl, only the context in use is judged, with its cluster and its user.

import { z } from "zod";
import { isRecord } from "../check";
import { ALIAS_FAULTS, type Dialect, hintSuffix, keepSpelling, readYamlDocuments } from "../yaml";
import { type Entry, readEntries } from "./entries";
import { KubeconfigError } from "./error";
import {
  type Cluster,
  contextFields,
  type Findings,
  readFields,
  text,
  TOP_LEVEL,
  unknownFields,
  type User,
} from "./fields";

export { EXEC_VERSIONS, isLoopback } from "./entries";
export { KubeconfigError };
export type { Cluster, Exec, User } from "./fields";

export interface KubeconfigFile {
  /** Its path. An arg has none. */
  readonly file?: string;
  readonly data: Readonly<Record<string, unknown>>;
  readonly warnings: readonly string[];
}

/** One context, with its cluster and its user. */
export interface Kubeconfig {
  readonly context: string;
  readonly namespace?: string;
  readonly cluster: Cluster;
  readonly user: User;
  /** Sentences less their full stops. */
  readonly warnings: readonly string[];
}

/** There are contexts, but none is chosen, or not one of them. */
export class ContextError extends KubeconfigError {
  constructor(
    readonly wanted: string | undefined,
    readonly names: readonly string[],
  ) {
    super(
      wanted === undefined
        ? `has ${names.length} contexts and no current-context. Set it to this cluster's`
        : "has a current-context that is not among its contexts",
    );
  }
}

const DIALECT: Dialect = {
  options: { merge: true, uniqueKeys: false },
  unknownTags: "ignore",
  readScalar: keepSpelling,
};

const MAX_FINDINGS = 10;
const NOT_A_KUBECONFIG =
  "is not a kubeconfig with a context. Use what `kubectl config view --minify --flatten` prints";

export function parseKubeconfig(contents: string, file?: string): KubeconfigFile {
  const [first, ...others] = readYamlDocuments(contents, DIALECT);
  const problem = first?.problem;
  if (problem) {
    const cause =
      problem.kind === "alias"
        ? `: ${ALIAS_FAULTS}`
        : ` at line ${problem.line} (${problem.cause})`;
    throw new KubeconfigError(`is not valid YAML or JSON${cause}${hintSuffix(problem)}`);
  }
  const data = first?.value ?? {};
  if (!isRecord(data)) throw new KubeconfigError(NOT_A_KUBECONFIG);
  const warnings = unknownFields(data, TOP_LEVEL, "");
  if (others.some((other) => other.problem ?? other.value)) {
    warnings.push("only the first YAML document is read, as in kubectl");
  }
  return { file, data, warnings };
}

/** Takes the context that is named, else the current one, else the only one. The first file wins. */
export function selectContext(files: readonly KubeconfigFile[], named?: string): Kubeconfig {
  const { faults, ...kubeconfig } = readContext(files, named);
  refuseFaults({ faults });
  return kubeconfig;
}

/** Like `selectContext`, but it returns what is wrong with the values of the cluster and the user. */
export function readContext(
  files: readonly KubeconfigFile[],
  named?: string,
): Kubeconfig & Pick<Findings, "faults"> {
  const names = [...new Set(entriesOf(files, "context").map(({ name }) => name))];
  if (names.length === 0) throw new KubeconfigError(NOT_A_KUBECONFIG);
  const current = files.map(({ data }) => nameOf(data["current-context"])).find(Boolean);
  const name = named ?? current ?? (names.length === 1 ? names[0] : undefined);

  const findings: Findings = { warnings: files.flatMap(({ warnings }) => warnings), faults: [] };
  const entry = name === undefined ? undefined : findEntry(files, "context", name, findings);
  if (!entry) throw new ContextError(name, names);
  const context = readFields(contextFields, entry.data, entry.path, findings);
  refuseFaults(findings);

  const clusterEntry = findEntry(files, "cluster", context.cluster ?? "", findings);
  if (!clusterEntry) {
    throw new KubeconfigError("has no server for the cluster that its context names");
  }
  const userEntry = findEntry(files, "user", context.user ?? "", findings);
  const nobody = { name: "", data: {}, path: "" };
  const { cluster, user } = readEntries(
    { cluster: clusterEntry, user: userEntry ?? nobody },
    findings,
  );
  // Behind plain HTTP is kubectl proxy, which needs no user.
  if (context.user && !userEntry && !cluster.server.startsWith("http:")) {
    throw new KubeconfigError("lacks the user that its context names");
  }
  const { namespace } = context;
  const { warnings, faults } = findings;
  return { context: entry.name, namespace, cluster, user, warnings: atMost(warnings), faults };
}

/** The contents of a kubeconfig that holds this context alone. */
export function minify({ context: name, cluster, user }: Kubeconfig): string {
  return JSON.stringify({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  });
}

type Kind = "context" | "cluster" | "user";

const nameOf = (value: unknown): string => text.safeParse(value).data ?? "";

function entriesOf(files: readonly KubeconfigFile[], kind: Kind): Entry[] {
  return files.flatMap(({ file, data }) => {
    const list = z.array(z.unknown()).safeParse(data[`${kind}s`]).data ?? [];
    return list.flatMap((item, index) =>
      isRecord(item)
        ? { name: nameOf(item.name), data: item[kind], path: `${kind}s[${index}].${kind}`, file }
        : [],
    );
  });
}

function findEntry(
  files: readonly KubeconfigFile[],
  kind: Kind,
  name: string,
  { warnings }: Findings,
): Entry | undefined {
  const [first, second] = entriesOf(files, kind).filter((entry) => entry.name === name);
  if (first && second && first.file === second.file) {
    warnings.push(
      `${second.path} has the name of ${first.path}, which kubectl refuses. The first is used`,
    );
  }
  return first;
}

function refuseFaults({ faults }: Pick<Findings, "faults">): void {
  if (faults.length > 0) throw new KubeconfigError(`cannot be used: ${atMost(faults).join("; ")}`);
}

function atMost(findings: readonly string[]): string[] {
  const more = findings.length - MAX_FINDINGS;
  return [...findings.slice(0, MAX_FINDINGS), ...(more > 0 ? [`there are ${more} more`] : [])];
}
