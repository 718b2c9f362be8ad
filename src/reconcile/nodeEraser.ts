import { MINUTE, SECOND } from "../clients/clock";
import { forEachLimited } from "../clients/concurrency";
import { deleteNodePassword } from "../clients/kubernetes/nodePasswords";
import { forceDeletePod, podsOn } from "../clients/kubernetes/pods";
import type { Server } from "../model/hetzner";
import type { Node } from "../model/kubernetes";
import { nodeFinder } from "../plan/nodes";
import { isActive } from "../plan/pods";
import { hasNodePasswords } from "../plan/reinstall";
import type { ReconcileContext } from "./context";
import { RolloutError } from "./failures";

/** The cluster collects a deleted Node's pods after about a minute. */
const PATIENCE = 3 * MINUTE;
const LONGEST_PAUSE = 5 * SECOND;

/**
 * Clears away what the cluster knows of a server's install, since the next has the same name. A
 * kubelet takes over a Node that exists, with its cordon and labels, and its pods still say Ready.
 */
export class NodeEraser {
  private mayDeletePasswords = true;
  private mayDeletePods = true;

  constructor(private readonly context: ReconcileContext) {}

  /** For a server that is off. It returns false if that has a Node other than the `stale` ones. */
  async erase(server: Server, stale: readonly Node[]): Promise<boolean> {
    const { nodes } = this.context.inventory;
    for (const node of stale) await nodes.delete(node);
    for (const node of stale) await this.outlast(server, node);

    // The watch may be yet to tell of a Node that registered as the server went down.
    const hostname = server.name.toLowerCase();
    const names = new Set(stale.map(({ metadata }) => metadata.name));
    if (!names.has(hostname)) await nodes.reload(hostname);
    if (nodeFinder(nodes.all())(server)) return false;

    // A Node that is still there is another machine's.
    for (const name of [...names.add(hostname)].filter((each) => !nodes.get(each))) {
      await this.erasePassword(name);
      await this.erasePods(name);
    }
    return true;
  }

  /** A finalizer keeps a deleted Node. */
  private async outlast(server: Server, { metadata: { name, uid } }: Node): Promise<void> {
    const { nodes } = this.context.inventory;
    if (await this.until(async () => (await nodes.reload(name))?.metadata.uid !== uid)) return;
    const fault = { kind: "Node stays", node: name, timeoutMs: PATIENCE } as const;
    throw new RolloutError({ code: "rebuild-failed", server: server.name, fault });
  }

  /** It normally goes with its Node, but some releases leave it behind. */
  private async erasePassword(node: string): Promise<void> {
    const { kubernetes, group, report } = this.context;
    const { bootstrapKind } = group.settings;
    if (!hasNodePasswords(bootstrapKind) || !this.mayDeletePasswords) return;
    if ((await deleteNodePassword(kubernetes, node, bootstrapKind)) !== "forbidden") return;
    if (this.mayDeletePasswords)
      report.warn({ kind: "may not delete node passwords", bootstrapKind });
    this.mayDeletePasswords = false;
  }

  /** Does at once what the cluster's pod collector does in a minute, or else waits for that. */
  private async erasePods(node: string): Promise<void> {
    const { kubernetes, report } = this.context;
    await forEachLimited(await podsOn(kubernetes, node), 10, async (pod) => {
      if (!this.mayDeletePods || (await forceDeletePod(kubernetes, pod)) !== "forbidden") return;
      if (this.mayDeletePods) report.warn({ kind: "may not delete pods", isForRebuild: true });
      this.mayDeletePods = false;
    });
    if (this.mayDeletePods) return;
    await this.until(async () => !(await podsOn(kubernetes, node)).some(isActive));
  }

  private async until(isDone: () => Promise<boolean>): Promise<boolean> {
    const { clock, tasks } = this.context;
    const startedAt = clock.now();
    while (!(await isDone())) {
      const waited = clock.now() - startedAt;
      if (waited >= PATIENCE) return false;
      await tasks.sleep(Math.min(Math.max(SECOND / 4, waited), LONGEST_PAUSE));
    }
    return true;
  }
}
