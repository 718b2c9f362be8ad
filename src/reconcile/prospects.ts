import { findStranded } from "../explain/stranded";
import { takesPods } from "../explain/room";
import type { Evictee } from "../plan/evictees";
import { isProtected } from "../plan/members";
import { cameFrom } from "../plan/nodes";
import { sortBy } from "../plan/sortBy";
import type { ReconcileContext } from "./context";
import { currentMembers } from "./drainAndDelete";
import { isBeingDeleted } from "./groupLock";
import { groupIdsOf, readFreeRoom, takeCensus } from "./roomReader";

/** Where the pods of a group that is being deleted can go. */
export class Prospects {
  /** The pods that were on the group's nodes at the last look. */
  pods: readonly Evictee[] = [];
  /** The names of those that have nowhere to go. It only grows, so that each is named once. */
  readonly stranded = new Set<string>();
  /** The names of the nodes of this group, and of others that are being deleted too. */
  leaving: ReadonlySet<string> = new Set();
  /** Whether an autoscaler can add a node. */
  mayGrow = false;
  /** The nodes that the last judgement counted on. */
  private destinations?: readonly string[];
  private readonly doomedGroups: Set<string>;

  constructor(
    private readonly context: ReconcileContext,
    private readonly lostClaims: ReadonlySet<string>,
  ) {
    this.doomedGroups = new Set([context.group.id]);
  }

  /** Judges the pods at first, and again when a node that it counted on is no longer to be had. */
  async update(): Promise<void> {
    const { kubernetes, inventory } = this.context;
    for (const id of groupIdsOf(inventory.nodes.all().filter(takesPods))) {
      if (!this.doomedGroups.has(id) && (await isBeingDeleted(kubernetes, id)))
        this.doomedGroups.add(id);
    }
    const nodes = inventory.nodes.all();
    const members = currentMembers(this.context);
    const doomed = nodes.filter((node) => [...this.doomedGroups].some((id) => cameFrom(node, id)));
    const own = members.flatMap(({ node }) => node ?? []);
    this.leaving = new Set([...own, ...doomed].map(({ metadata }) => metadata.name));

    const open = new Set(nodes.filter(takesPods).map(({ metadata }) => metadata.name));
    if (this.destinations?.every((name) => open.has(name) && !this.leaving.has(name))) return;
    const going = sortBy(
      members.filter((member) => !isProtected(member)),
      ({ server }) => [server.id],
    );
    await this.judge(going.flatMap(({ node }) => node?.metadata.name ?? []));
  }

  /** `queue` is the order in which the nodes are drained, and so in which their pods get room. */
  private async judge(queue: readonly string[]): Promise<void> {
    const { kubernetes, inventory, report } = this.context;
    const census = await takeCensus(kubernetes, new Set(queue));
    const surroundings = {
      nodes: inventory.nodes.all(),
      leaving: this.leaving,
      fixedGroups: this.doomedGroups,
    };
    const { live, addable } = await readFreeRoom(kubernetes, census, surroundings);
    const turn = new Map(queue.map((name, index) => [name, index]));
    const pods = sortBy(census.movers, ({ node }) => [turn.get(node) ?? 0]);

    const unnamed = pods.filter(({ name }) => !this.stranded.has(name));
    const stranded = findStranded(unnamed, {
      rooms: [...live, ...addable],
      lostClaims: this.lostClaims,
    });
    if (stranded.length > 0) report.warn({ kind: "nowhere to go", stranded, stopsRoll: false });
    for (const name of stranded.flatMap((each) => each.pods)) this.stranded.add(name);
    this.pods = pods;
    this.destinations = live.map(({ name }) => name);
    this.mayGrow = addable.length > 0;
  }
}
