import { forEachLimited } from "../clients/concurrency";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { getGroupRecord } from "../clients/kubernetes/groupRecords";
import { scanPods } from "../clients/kubernetes/pods";
import { Census } from "../explain/census";
import { isIn, isOfType, roomOn, roomOnNewNodes, takesPods, type Room } from "../explain/room";
import type { GroupRecord } from "../model/groupRecord";
import type { Node, Pod } from "../model/kubernetes";
import { firstChoices } from "../model/locations";
import { isPoolOf, locationOfPool, poolIdIn } from "../model/pools";
import { cameFrom, isReady, ownedOn } from "../plan/nodes";

const READS_AT_ONCE = 10;

/** Lists the cluster's pods once, whatever the number of nodes that are `leaving`. */
export async function takeCensus(
  kubernetes: KubernetesClient,
  leaving: ReadonlySet<string>,
  onPod?: (pod: Pod) => void,
): Promise<Census> {
  const census = new Census(leaving);
  await scanPods(kubernetes, (pod) => {
    census.count(pod);
    onPod?.(pod);
  });
  return census;
}

export interface Surroundings {
  /** All of the cluster's. */
  readonly nodes: readonly Node[];
  /** The names of those that are about to go. */
  readonly leaving: ReadonlySet<string>;
  /** The ids of the groups whose growth does not count. */
  readonly fixedGroups?: ReadonlySet<string>;
}

export interface FreeRoom {
  /** On the nodes that stay. */
  readonly live: readonly Room[];
  /** On the nodes that a running autoscaler can add. */
  readonly addable: readonly Room[];
}

export async function readFreeRoom(
  kubernetes: KubernetesClient,
  census: Census,
  { nodes, leaving, fixedGroups }: Surroundings,
): Promise<FreeRoom> {
  const staying = nodes.filter(({ metadata }) => !leaving.has(metadata.name));
  const open = staying.filter(takesPods);
  const isFixed = (poolId: string): boolean =>
    [...(fixedGroups ?? [])].some((id) => isPoolOf(id, poolId));
  const pools = new Map([...census.pools].filter(([id]) => !isFixed(id)));
  // Only a group's record tells a startup taint from one that stays.
  const tainted = open.filter(({ spec }) => spec?.taints?.length);
  const scaled = groupIdsOfPools([...pools.keys()], census.scaledGroups);
  const groups = await readGroups(kubernetes, [...scaled, ...groupIdsOf(tainted)]);

  const live = open.map((node) =>
    roomOn(node, census, groups.get(ownedOn(node)?.group)?.settings.startupTaints),
  );
  const addable = [...groups.values()].flatMap((group) => {
    const peers = nodes.filter((node) => cameFrom(node, group.id));
    const kept = peers.filter(({ metadata }) => !leaving.has(metadata.name));
    return firstChoices(group.template).flatMap((offer) => {
      const own = kept.filter((node) => !group.settings.locations || isIn(node, offer.location));
      const count = (pools.get(poolIdIn(group, offer.location)) ?? 0) - own.length;
      if (count <= 0) return [];
      const model = peers.find((node) => isReady(node) && isOfType(node, offer));
      return [roomOnNewNodes({ group, offer, count, peers, model }, census)];
    });
  });
  return { live, addable };
}

/** A pool's id starts with its group's, unless that was cut. So our autoscaler's pod lists them. */
function groupIdsOfPools(poolIds: readonly string[], listed: readonly string[]): string[] {
  return poolIds.map((poolId) => {
    if (!locationOfPool(poolId)) return poolId;
    const named = listed.find((id) => isGroupId(id) && isPoolOf(id, poolId));
    return named ?? poolId.slice(0, poolId.lastIndexOf("-"));
  });
}

/** An annotation is anyone's to write, and an id goes into a URL. */
const isGroupId = (text: string): boolean => /^[a-z0-9-]+$/.test(text);

export function groupIdsOf(nodes: readonly Node[]): string[] {
  const ids = new Set(nodes.flatMap((node) => ownedOn(node)?.group ?? []));
  return [...ids].filter(isGroupId);
}

export async function readGroups(
  kubernetes: KubernetesClient,
  ids: readonly string[],
): Promise<Map<string | undefined, GroupRecord>> {
  const groups = new Map<string | undefined, GroupRecord>();
  await forEachLimited([...new Set(ids)], READS_AT_ONCE, async (id) => {
    const record = await getGroupRecord(kubernetes, id);
    if (record) groups.set(id, record);
  });
  return groups;
}
