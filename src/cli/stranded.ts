import { findStranded, type Stranded } from "../explain/stranded";
import type { LocalData } from "../plan/localVolumes";
import { readFreeRoom, takeCensus } from "../reconcile/roomReader";
import type { Cluster } from "./connect";
import type { Selection } from "./select";

/** The pods that will have nowhere to go once the chosen servers are deleted. */
export async function strandedBy(
  { client }: Cluster,
  selections: readonly Selection[],
  lost: readonly LocalData[],
): Promise<Stranded[]> {
  const chosen = selections.flatMap((selection) => selection.chosen);
  const leaving = new Set(chosen.flatMap(({ node }) => node?.metadata.name ?? []));
  if (leaving.size === 0) return [];
  const nodes = selections[0]?.inventory.nodes.all() ?? [];
  const census = await takeCensus(client, leaving);
  const { live, addable } = await readFreeRoom(client, census, { nodes, leaving });
  const lostClaims = new Set(lost.flatMap(({ claims }) => claims));
  return findStranded(census.movers, { rooms: [...live, ...addable], lostClaims });
}
