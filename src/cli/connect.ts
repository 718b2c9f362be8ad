import { openProject, type Project } from "../clients/hetzner/project";
import { hetznerAccessIn } from "../clients/hetzner/transport";
import { SECOND } from "../clients/clock";
import type { Transport } from "../clients/http/transport";
import { KubernetesClient } from "../clients/kubernetes/client";
import { listGroupRecords } from "../clients/kubernetes/groupRecords";
import type { GroupRecord } from "../model/groupRecord";
import type { ClusterOptions, Context } from "./context";
import { loadKubeconfig } from "./kubeconfig";

/** A person at a prompt would rather hear of an outage than sit it out. */
const PATIENCE = 2 * SECOND;
const BRIEFLY = { patienceMs: PATIENCE, timeoutMs: 7 * SECOND };

export interface Cluster {
  readonly client: KubernetesClient;
  /** The name of the kubeconfig's context. */
  readonly context: string;
  readonly namespace: string;
  /** The groups that keep a record in it, by name. */
  readonly groups: readonly GroupRecord[];
}

export type Connection = Omit<Cluster, "groups">;

export async function connect(
  context: Context,
  options: ClusterOptions,
): Promise<Connection & { readonly transport: Transport }> {
  const { contents, warnings, ...chosen } = await loadKubeconfig(context, options);
  for (const warning of warnings) context.terminal.warn(warning);
  const transport = await context.kubernetes(contents);
  const client = new KubernetesClient(transport, context.clock, { patienceMs: PATIENCE });
  return { ...chosen, client, transport };
}

export async function openCluster(context: Context, options: ClusterOptions): Promise<Cluster> {
  const connection = await connect(context, options);
  return { ...connection, groups: byName(await listGroupRecords(connection.client)) };
}

export function byName(groups: readonly GroupRecord[]): GroupRecord[] {
  const key = ({ settings, id }: GroupRecord): string => `${settings.name} ${id}`;
  return groups.toSorted((a, b) => key(a).localeCompare(key(b), "en"));
}

export function noGroupsIn({ context }: Connection): string {
  return (
    `the cluster of the context "${context}" has no node group. ` +
    `Check the context, or run pulumi up first.`
  );
}

/** With a `signal`, it is for a command that can do without Hetzner, and gives up within seconds. */
export function openHetzner(
  { env, hetzner, clock, terminal }: Context,
  signal?: AbortSignal,
): Project {
  const { token, endpoint } = hetznerAccessIn(env);
  const direct = hetzner(endpoint);
  if (signal) return openProject(direct, token, clock, { ...BRIEFLY, signal });

  // The client keeps trying for minutes, which would look like a hang.
  let warned = false;
  const transport: Transport = (request) =>
    direct(request).catch((error: unknown) => {
      if (!warned && !request.signal?.aborted) {
        terminal.warn(`${new URL(endpoint).host} cannot be reached. Trying again.`);
        warned = true;
      }
      throw error;
    });
  return openProject(transport, token, clock);
}
