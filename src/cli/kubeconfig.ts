// Finds and merges kubeconfig files by kubectl's rules. The client library's own loader refuses a
// name that two files share, and falls back on localhost:8080 when there is no file.

import { existsSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { NodeGroupError } from "../model/errors";
import { alternatives } from "../validate/suggest";
import { type Dialect, hintSuffix, keepSpelling, readYamlDocuments } from "../validate/yaml";
import type { ClusterOptions, Context } from "./context";
import { readTextFile } from "./files";

export interface Kubeconfig {
  /** Only the chosen context with its cluster and user, and no relative path. */
  readonly contents: string;
  readonly context: string;
  readonly namespace: string;
}

const KUBECONFIG_YAML: Dialect = {
  options: { merge: true },
  unknownTags: "ignore",
  strictSpacing: true,
  readScalar: keepSpelling,
};

const text = z.union([z.string(), z.number()]).transform(String);
const optional = text.nullish();

function fileSchema(folder: string): z.ZodType<KubeconfigFile> {
  const file = optional.transform((name) => name && path.resolve(folder, name));
  const command = text.transform((name) =>
    /[\\/]/.test(name) ? path.resolve(folder, name) : name,
  );
  const cluster = z.looseObject({ server: optional, "certificate-authority": file });
  const user = z.looseObject({
    token: optional,
    tokenFile: file,
    "client-certificate": file,
    "client-key": file,
    exec: z.looseObject({ command }).nullish(),
  });
  const context = z.object({ cluster: optional, user: optional, namespace: optional });
  return z.object({
    "current-context": optional,
    contexts: z.array(z.object({ name: text, context })).nullish(),
    clusters: z.array(z.object({ name: text, cluster })).nullish(),
    users: z.array(z.object({ name: text, user: user.nullish() })).nullish(),
  });
}

type Maybe<T> = T | null | undefined;

interface KubeconfigFile {
  "current-context"?: Maybe<string>;
  contexts?: Maybe<
    { name: string; context: Partial<Record<"cluster" | "user" | "namespace", Maybe<string>>> }[]
  >;
  clusters?: Maybe<{ name: string; cluster: { server?: Maybe<string> } }[]>;
  users?: Maybe<
    { name: string; user?: Maybe<{ token?: Maybe<string>; tokenFile?: Maybe<string> }> }[]
  >;
}

export async function loadKubeconfig(
  where: Pick<Context, "env" | "home">,
  options: ClusterOptions,
): Promise<Kubeconfig> {
  const paths = kubeconfigPaths(where, options);
  const files = await Promise.all(paths.map(readKubeconfigFile));
  const kubeconfigError = (problem: string): NodeGroupError =>
    new NodeGroupError(`the kubeconfig ${paths.join(path.delimiter)} ${problem}`);

  // Where files disagree, the first wins.
  const contexts = files.flatMap((file) => file.contexts ?? []);
  const names = [...new Set(contexts.map(({ name }) => name))];
  if (names.length === 0) throw kubeconfigError("has no context.");
  const name =
    options.context ??
    files.map((file) => file["current-context"]).find(Boolean) ??
    (names.length === 1 ? names[0] : undefined);
  const context = contexts.find((entry) => entry.name === name)?.context;
  if (name === undefined || !context) {
    const lack = name === undefined ? "no current-context" : `no context ${JSON.stringify(name)}`;
    throw kubeconfigError(`has ${lack}. Pass --context with ${alternatives(names)}.`);
  }

  const { cluster } =
    files.flatMap((file) => file.clusters ?? []).find((entry) => entry.name === context.cluster) ??
    {};
  if (!cluster?.server) {
    throw kubeconfigError(
      `has no server for the cluster "${context.cluster ?? ""}" of the context "${name}".`,
    );
  }
  const account = files
    .flatMap((file) => file.users ?? [])
    .find((entry) => entry.name === context.user);
  if (context.user && !account)
    throw kubeconfigError(`lacks the user "${context.user}" of the context "${name}".`);

  const server = /^https?:\/\//.test(cluster.server) ? cluster.server : `https://${cluster.server}`;
  // The library refuses plain HTTP, as from kubectl proxy, without this.
  const trust = server.startsWith("http:") && { "insecure-skip-tls-verify": true };
  const { token, tokenFile } = account?.user ?? {};
  const user = {
    ...account?.user,
    token: tokenFile ? (await readTextFile(tokenFile)).trim() : token,
  };
  const contents = JSON.stringify({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { ...cluster, server, ...trust } }],
    users: [{ name, user }],
  });
  return {
    contents,
    context: name,
    namespace: options.namespace || context.namespace || "default",
  };
}

function kubeconfigPaths(
  { env, home }: Pick<Context, "env" | "home">,
  { kubeconfig }: ClusterOptions,
): string[] {
  // A shell leaves the tilde in --kubeconfig=~/file.
  const expand = (file: string): string => file.replace(/^~(?=[\\/])/, () => home);
  if (kubeconfig !== undefined) return [expand(kubeconfig)];

  const variable = env.KUBECONFIG?.trim() ?? "";
  if (/\n|^\{/.test(variable)) {
    throw new NodeGroupError("KUBECONFIG holds a kubeconfig's contents. Set it to a file's path.");
  }
  const listed = variable.split(path.delimiter).filter(Boolean).map(expand);
  const candidates = listed.length > 0 ? listed : [path.join(home, ".kube", "config")];
  const found = candidates.filter((file) => existsSync(file));
  if (found.length > 0) return found;
  // A long value is more likely a kubeconfig in base64 than a path.
  const places = candidates.map((file) => (file.length > 200 ? `${file.slice(0, 20)}…` : file));
  throw new NodeGroupError(
    `there is no kubeconfig at ${alternatives(places)}. Pass --kubeconfig, or set KUBECONFIG.`,
  );
}

async function readKubeconfigFile(file: string): Promise<KubeconfigFile> {
  // Like kubectl, it reads the first document alone.
  const [document] = readYamlDocuments(await readTextFile(file), KUBECONFIG_YAML);
  const { value, problem } = document ?? {};
  if (problem) {
    const cause = problem.kind === "alias" ? "" : ` at line ${problem.line} (${problem.cause})`;
    throw new NodeGroupError(
      `the kubeconfig ${file} is not valid YAML or JSON${cause}${hintSuffix(problem)}.`,
    );
  }
  const { data, error } = fileSchema(path.dirname(file)).safeParse(value ?? {});
  if (data) return data;
  const where = z.core.toDotPath(error.issues[0]?.path ?? []);
  throw new NodeGroupError(
    `${file} is not a kubeconfig: ${where ? `${where} is missing or of the wrong type` : "it holds no clusters and contexts"}.`,
  );
}
