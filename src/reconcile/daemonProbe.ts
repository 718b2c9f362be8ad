import { SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { podsOn, unscheduledPods } from "../clients/kubernetes/pods";
import { csiDriversOn } from "../clients/kubernetes/workloads";
import type { Node } from "../model/kubernetes";
import { daemonsAmong, isMeantFor, type Daemons } from "../plan/availability";
import { predecessorId, type Member } from "../plan/members";
import { isReady } from "../plan/nodes";
import { isRetiring } from "../plan/phases";
import type { ReconcileContext } from "./context";

const LOOK_EVERY = SECOND;
const LOOKS_AT_ONCE = 10;

/** Finds out which DaemonSets and CSI drivers are up on successors and on their predecessors. */
export class DaemonProbe {
  /** By node name. */
  readonly seen = new Map<string, Daemons>();
  /** By node name. A rebuilt server's Node has the name of its last, and another uid. */
  private readonly firstLooks = new Map<string, { readonly uid?: string; readonly at: number }>();
  private isPolling = false;
  private mayGetCsiNodes = true;

  constructor(private readonly context: ReconcileContext) {}

  /** A successor seems fit until its daemons have been looked at. */
  hasMetSuccessors(members: readonly Member[]): boolean {
    return nodesOf(members.filter(isReadySuccessor)).every((node) => this.hasMet(node));
  }

  /** Looks at the nodes that are new to it. It returns true if there were any. */
  async meet(members: readonly Member[]): Promise<boolean> {
    const successors = members.filter(isReadySuccessor);
    const predecessors = new Set(successors.map(({ server }) => predecessorId(server)));
    // With no surge, a predecessor is gone before its successor is there.
    const others = members.filter((each) => predecessors.has(each.server.id) || isRetiring(each));
    const unseen = nodesOf([...successors, ...others]).filter((node) => !this.hasMet(node));
    await this.look(unseen, false);
    return unseen.length > 0;
  }

  /** Looks again, in the background, at the successors that still lack something. */
  poll(members: readonly Member[]): void {
    const lacking = nodesOf(
      members.filter(({ unfit }) => unfit?.kind === "DaemonSet" || unfit?.kind === "CSI driver"),
    );
    if (this.isPolling || lacking.length === 0) return;
    this.isPolling = true;
    const { tasks } = this.context;
    const again = tasks.sleep(LOOK_EVERY).then(() => this.look(lacking, true));
    tasks.spawn(again.finally(() => (this.isPolling = false)));
  }

  private hasMet({ metadata: { name, uid } }: Node): boolean {
    const first = this.firstLooks.get(name);
    return first !== undefined && first.uid === uid;
  }

  /** A daemon's pod that does not fit its node is among the unscheduled ones. */
  private async look(nodes: readonly Node[], unscheduledToo: boolean): Promise<void> {
    const { kubernetes, clock } = this.context;
    const startedAt = clock.now();
    const unscheduled = unscheduledToo ? await unscheduledPods(kubernetes) : [];
    await forEachLimited(nodes, LOOKS_AT_ONCE, async (each) => {
      const { name: node, uid } = each.metadata;
      const meantForIt = unscheduled.filter((pod) => isMeantFor(pod, node));
      const daemons = daemonsAmong([...(await podsOn(kubernetes, node)), ...meantForIt]);
      const csiDrivers = await this.csiDrivers(node);
      if (!this.hasMet(each)) this.firstLooks.set(node, { uid, at: startedAt });
      const first = this.firstLooks.get(node)?.at ?? startedAt;
      this.seen.set(node, { ...daemons, csiDrivers, watchedMs: startedAt - first });
    });
  }

  private async csiDrivers(node: string): Promise<string[] | undefined> {
    const { kubernetes, report } = this.context;
    const drivers = this.mayGetCsiNodes ? await csiDriversOn(kubernetes, node) : undefined;
    if (!drivers || Array.isArray(drivers)) return drivers;
    if (this.mayGetCsiNodes) report.warn({ kind: "may not get csinodes" });
    this.mayGetCsiNodes = false;
    return undefined;
  }
}

function isReadySuccessor({ node, inherited }: Member): boolean {
  return inherited !== undefined && node !== undefined && isReady(node);
}

function nodesOf(members: readonly Member[]): Node[] {
  return [...new Set(members.flatMap(({ node }) => node ?? []))];
}
