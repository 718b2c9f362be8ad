// Where `explain` gets its pods from: manifests, or the cluster.

import { readWorkloads } from "../explain/manifest";
import type { Workload } from "../explain/workload";
import { NodeGroupError } from "../model/errors";
import { alternatives } from "../validate/suggest";
import type { Cluster } from "./connect";
import { UsageError } from "./context";
import { readText, readTextFile } from "./files";
import type { Terminal } from "./terminal";

const KINDS = [
  { kind: "pod", short: "po", api: "/api/v1" },
  { kind: "deployment", short: "deploy", api: "/apis/apps/v1" },
  { kind: "statefulset", short: "sts", api: "/apis/apps/v1" },
  { kind: "daemonset", short: "ds", api: "/apis/apps/v1" },
  { kind: "replicaset", short: "rs", api: "/apis/apps/v1" },
  { kind: "job", short: "job", api: "/apis/batch/v1" },
  { kind: "cronjob", short: "cj", api: "/apis/batch/v1" },
] as const;

const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]*$/;

/** `-` is standard input. */
export async function readManifests(
  files: readonly string[],
  { streams }: Terminal,
): Promise<Workload[]> {
  const workloads: Workload[][] = [];
  for (const file of new Set(files)) {
    const name = file === "-" ? "standard input" : file;
    const text = await (file === "-" ? readText(name, streams.stdin) : readTextFile(file));
    try {
      workloads.push(readWorkloads(text));
    } catch (error) {
      throw error instanceof NodeGroupError
        ? new NodeGroupError(`${name}: ${error.message}`)
        : error;
    }
  }
  return workloads.flat();
}

/** Takes `web-0`, or `kind/name` in any of kubectl's spellings. */
export async function fetchWorkloads(
  { client, namespace }: Cluster,
  reference: string,
): Promise<Workload[]> {
  const [name = "", type = "pod", ...rest] = reference.trim().toLowerCase().split("/").reverse();
  const spelling = type.replace(/\.(apps|batch)$/, "");
  const known = KINDS.find(({ kind, short }) => [kind, `${kind}s`, short].includes(spelling));
  const hint = /\.(ya?ml|json)$/.test(name) ? " For a file, use -f." : "";
  if (!known || rest.length > 0 || !OBJECT_NAME.test(name)) {
    throw new UsageError(
      `"${reference}" is neither a pod's name nor kind/name, with the kind ` +
        `${alternatives(KINDS.map(({ kind }) => kind))}.${hint || " For a namespace, use -n."}`,
    );
  }
  if (!OBJECT_NAME.test(namespace)) throw new UsageError(`"${namespace}" is no namespace's name.`);

  const { api, kind } = known;
  const object = await client.get<object>(`${api}/namespaces/${namespace}/${kind}s/${name}`);
  if (!object) {
    throw new NodeGroupError(
      `there is no ${kind} "${name}" in the namespace "${namespace}".` +
        (hint || " For another namespace, use -n."),
    );
  }
  // A running pod names the node that it is on, and the question is about a new one.
  const { spec } = object as { spec?: object };
  return readWorkloads(JSON.stringify({ ...object, spec: { ...spec, nodeName: undefined } }));
}
