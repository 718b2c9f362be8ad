// Removes what a smoke test made. It goes by name and label, so it needs no Pulumi and no state.

import type { Servers } from "../src/clients/hetzner/servers";
import { SECOND, sleep } from "../src/clients/clock";
import type { KubernetesClient } from "../src/clients/kubernetes/client";
import { listNodes } from "../src/clients/kubernetes/nodes";
import { Label } from "../src/model/keys";
import type { ObjectMeta } from "../src/model/kubernetes";

/** One run, and the APIs that it works on. */
export interface Target {
  /** The group's `cluster.name`, which is random. */
  readonly name: string;
  readonly servers: Servers;
  readonly kubernetes: KubernetesClient;
}

export interface Cleanup {
  readonly removed: ReadonlySet<string>;
  /** What may be left, each with the way to remove it. */
  readonly leftovers: readonly string[];
}

const MAX_ROUNDS = 60;
const BOOKKEEPING = {
  ConfigMap: "/api/v1/namespaces/kube-system/configmaps",
  Lease: "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases",
};

export function selectorOf({ name }: Pick<Target, "name">): string {
  return `${Label.cluster}=${name}`;
}

/** Servers go first: they are what is billed, and a running one would register again. */
export async function cleanUp(target: Target): Promise<Cleanup> {
  const removed = new Set<string>();
  const leftovers: string[] = [];
  const selector = selectorOf(target);
  await deleteServers(target, removed).catch(({ message }: Error) =>
    leftovers.push(
      `Servers may be left, and are billed: ${message}\n` +
        `  Delete those that this lists: hcloud server list --selector ${selector}`,
    ),
  );
  await deleteObjects(target, removed).catch(({ message }: Error) =>
    leftovers.push(
      `Objects may be left in the cluster: ${message}\n` +
        `  Run: kubectl delete node --selector ${selector}\n` +
        `  Then delete the ConfigMap and the Lease in kube-system with ${target.name} in their names.`,
    ),
  );
  return { removed, leftovers };
}

/** Ends at the second empty list in a row, since a killed run's last order may still arrive. */
async function deleteServers(target: Target, removed: Set<string>): Promise<void> {
  const { servers, kubernetes } = target;
  for (let round = 1, emptyLists = 0; round <= MAX_ROUNDS; round++) {
    const listed = await servers.list(selectorOf(target));
    emptyLists = listed.length === 0 ? emptyLists + 1 : 0;
    if (emptyLists === 2) return;

    const live = listed.filter(({ status }) => status !== "deleting");
    const deletions = live.map(({ id, name }) =>
      servers.delete(id).then(
        () => void removed.add(`server ${name}`),
        ({ message }: Error) => `${name}: ${message}`,
      ),
    );
    const failures = (await Promise.all(deletions)).filter(Boolean);
    if (failures.length > 0) throw new Error(failures.join(" "));
    await sleep(kubernetes.clock, 2 * SECOND);
  }
  throw new Error("Hetzner still lists them.");
}

async function deleteObjects(target: Target, removed: Set<string>): Promise<void> {
  const { kubernetes } = target;
  const remove = async (kind: string, collection: string, name: string): Promise<void> => {
    await kubernetes.call({ method: "DELETE", path: `${collection}/${name}`, expect: [404] });
    removed.add(`${kind} ${name}`);
  };
  for (const { metadata } of await listNodes(kubernetes, selectorOf(target))) {
    await remove("Node", "/api/v1/nodes", metadata.name);
  }
  for (const [kind, collection] of Object.entries(BOOKKEEPING)) {
    for (const { metadata } of await kubernetes.list<{ metadata: ObjectMeta }>(collection, {})) {
      if (metadata.name.includes(target.name)) await remove(kind, collection, metadata.name);
    }
  }
}
