import { explainPod, type Explanation, type GroupFit } from "../explain/explain";
import type { Workload } from "../explain/workload";
import { NodeGroupError } from "../model/errors";
import { firstChoices } from "../model/locations";
import { noGroupsIn, openCluster } from "./connect";
import { ExitCode, UsageError, type ClusterOptions, type Context } from "./context";
import { warnIfLeftover } from "./leftovers";
import { groupShape, type NodeWithCapacity } from "./shapes";
import { paint } from "./terminal";
import { fetchWorkloads, readManifests } from "./workloads";

export interface ExplainOptions extends ClusterOptions {
  readonly filename?: readonly string[];
  readonly output?: "json";
}

// These two are the JSON output, which scripts rely on: add fields, and change none.
interface GroupVerdict extends GroupFit {
  readonly id: string;
  readonly serverType: string;
  readonly location: string;
}

export interface Verdict
  extends Explanation, Pick<Workload, "kind" | "name" | "namespace" | "path"> {
  /** Whether any group fits. */
  readonly fits: boolean;
  readonly groups: readonly GroupVerdict[];
}

/** It asks the cluster alone, so that people with no Hetzner token can use it. */
export async function explain(
  context: Context,
  pod: string | undefined,
  options: ExplainOptions,
): Promise<ExitCode> {
  const { terminal } = context;
  if ((pod === undefined) === (options.filename === undefined)) {
    throw new UsageError("explain takes either a pod's name, or -f and a manifest.");
  }
  const manifests = await readManifests(options.filename ?? [], terminal);
  const cluster = await openCluster(context, options);
  if (cluster.groups.length === 0) throw new NodeGroupError(noGroupsIn(cluster));
  const workloads = pod === undefined ? manifests : await fetchWorkloads(cluster, pod);
  const nodes = await cluster.client.list<NodeWithCapacity>("/api/v1/nodes");
  const daemonSets = await cluster.client.list<object>("/apis/apps/v1/daemonsets");

  const live = cluster.groups.filter(
    (group) => !warnIfLeftover(group, cluster.groups, nodes, terminal),
  );
  // A group with several locations is judged in each.
  const pools = live.flatMap((group) =>
    firstChoices(group.template).map((offer) => ({ group, offer })),
  );
  const shapes = pools.map(({ group, offer }) => groupShape(group, nodes, offer));
  const verdicts = workloads.map((workload): Verdict => {
    const { kind, name, path } = workload;
    const namespace = workload.namespace || cluster.namespace;
    const explanation = explainPod({ ...workload, namespace }, shapes, daemonSets);
    const groups = pools.flatMap(({ group: { id }, offer: { serverType, location } }, index) => {
      const fit = explanation.groups[index];
      return fit ? [{ id, serverType, location, ...fit }] : [];
    });
    const fits = groups.some((group) => group.fits);
    return { kind, name, namespace, path, fits, ...explanation, groups };
  });

  if (options.output === "json") terminal.printJson({ workloads: verdicts });
  else terminal.print(verdicts.map((verdict) => describe(verdict, verdicts)).join("\n\n"));
  return verdicts.every(({ fits }) => fits) ? ExitCode.ok : ExitCode.noFit;
}

function describe(verdict: Verdict, all: readonly Verdict[]): string {
  const title = ({ kind, namespace, name }: Verdict): string =>
    `${kind} ${namespace}/${name || "(unnamed)"}`;
  const hasSiblings = all.some((other) => other !== verdict && title(other) === title(verdict));
  const requests = Object.entries(verdict.requests)
    .filter(([resource]) => resource !== "pods")
    .map(([resource, amount]) => `${amount} ${resource}`);
  return [
    paint("bold", title(verdict) + (hasSiblings ? ` (${verdict.path})` : "")) +
      ` requests ${requests.join(", ") || "no resources"}`,
    ...verdict.groups.flatMap((group) => describeGroup(group, verdict.groups)),
    ...(verdict.notJudged.length > 0 ? ["", `  ${paint("yellow", "Not judged")}`] : []),
    ...verdict.notJudged.map(({ message }) => `    - ${message}`),
  ].join("\n");
}

function describeGroup(group: GroupVerdict, all: readonly GroupVerdict[]): string[] {
  const hasNamesake = all.some((other) => other.id !== group.id && other.name === group.name);
  const answer = group.fits ? paint("green", "fits") : paint("red", "does not fit");
  return [
    "",
    `  ${hasNamesake ? group.id : group.name} (${group.serverType}, ${group.location}): ${answer}`,
    ...group.reasons.flatMap(({ message, fix }) => [`    - ${message}`, `      Fix: ${fix}`]),
    ...group.notes.map((note) => paint("dim", `    Note: ${note}`)),
  ];
}
