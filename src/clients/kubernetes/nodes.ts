import { MINUTE, SECOND } from "../clock";
import type { RemoteClock } from "../remoteClock";
import { CodedError } from "../../model/errors";
import { readyCondition, type Node, type NodePatch, type Transition } from "../../model/kubernetes";
import { lastTransition } from "../../plan/time";
import type { KubernetesClient } from "./client";
import { ListWatch } from "./listWatch";

const NODES = "/api/v1/nodes";
const MAX_CONFLICTS = 10;
/** No reply or event that was sent before a deletion arrives later than this. */
const REMEMBERS_DELETIONS_FOR = 10 * MINUTE;

/** A Node lists its images and more, which a thousand times over is worth dropping. */
function trim(node: Node): Node {
  const { metadata, spec, status } = node;
  const { name, uid, resourceVersion, creationTimestamp, labels, annotations } = metadata;
  const conditions = status?.conditions?.filter(
    ({ type, status }) => type === "Ready" || status === "True",
  );
  return {
    metadata: { name, uid, resourceVersion, creationTimestamp, labels, annotations },
    spec,
    status: {
      conditions,
      allocatable: status?.allocatable,
      volumesAttached: status?.volumesAttached,
      nodeInfo: status?.nodeInfo && { kubeletVersion: status.nodeInfo.kubeletVersion },
    },
    transition: { at: lastTransition(node) },
  };
}

function hasSameReadiness(a: Node, b: Node): boolean {
  const [was, is] = [readyCondition(a), readyCondition(b)];
  const isSameCondition =
    was?.status === is?.status && was?.lastTransitionTime === is?.lastTransitionTime;
  return a.metadata.uid === b.metadata.uid && isSameCondition;
}

export async function listNodes(client: KubernetesClient, labelSelector: string): Promise<Node[]> {
  return (await client.list<Node>(NODES, { labelSelector })).map(trim);
}

/** The cluster's Nodes, kept up to date by a watch and by the edits made through it. */
export class NodeStore {
  private loadedAt = -Infinity;
  private nodes = new Map<string, Node>();
  /** When each was deleted, the earliest first. */
  private readonly deletedUids = new Map<string | undefined, number>();
  private readonly source: ListWatch<Node, Node>;

  constructor(private readonly client: KubernetesClient) {
    this.source = new ListWatch(client, NODES, {
      trim,
      replace: (listed) => this.replace(listed),
      store: (node) => this.store(node),
      forget: (node) => this.forget(node),
    });
  }

  /** False while the watch is down, but for the moment after a list. Nothing is decided then. */
  get current(): boolean {
    return this.source.inSync || this.client.clock.now() - this.loadedAt < SECOND;
  }

  /** What the Nodes' timestamps are compared with. */
  get remoteClock(): RemoteClock {
    return this.client.remoteClock;
  }

  all(): Node[] {
    return [...this.nodes.values()];
  }

  get(name: string): Node | undefined {
    return this.nodes.get(name);
  }

  load(): Promise<void> {
    return this.source.load();
  }

  /** Follows changes until the client's signal aborts, or the API server stays away. */
  watch(onChange: () => void, watchSeconds?: number): Promise<never> {
    return this.source.watch(onChange, watchSeconds);
  }

  /** Applies the patch that `decide` returns, deciding again if the Node has changed meanwhile. */
  async edit(name: string, decide: (node: Node) => NodePatch | undefined): Promise<void> {
    const path = `${NODES}/${name}`;
    let node = this.nodes.get(name);
    for (let conflicts = 0; node; conflicts++) {
      const patch = decide(node);
      if (!patch) return;
      if (conflicts === MAX_CONFLICTS) {
        throw new CodedError(
          "edit-undone",
          `node ${name} could not be patched: something keeps changing it.`,
        );
      }
      const { resourceVersion } = node.metadata;
      const body = { ...patch, metadata: { ...patch.metadata, resourceVersion } };
      const reply = await this.client.call({ method: "PATCH", path, body, expect: [404, 409] });
      if (reply.status < 300) return this.store(trim(reply.json as Node));
      const latest: Node | undefined = await this.client.get<Node>(path);
      if (latest) this.store(trim(latest));
      else this.forget(node);
      node = latest;
    }
  }

  /** It returns false if that is not allowed. A Node of that name that exists is left as it is. */
  async create({ metadata, spec }: Node): Promise<boolean> {
    const body = { apiVersion: "v1", kind: "Node", metadata, spec };
    const reply = await this.client.call({ method: "POST", path: NODES, body, expect: [403, 409] });
    if (reply.status === 409) await this.reload(metadata.name);
    if (reply.status < 300) this.store(trim(reply.json as Node));
    return reply.status !== 403;
  }

  /** Asks the API, which may be ahead of the watch. It returns even a Node that is being deleted. */
  async reload(name: string): Promise<Node | undefined> {
    const node = await this.client.get<Node>(`${NODES}/${name}`);
    if (node) this.store(trim(node));
    return node;
  }

  async delete(node: Node): Promise<void> {
    const { name, uid } = node.metadata;
    const body = { preconditions: { uid } };
    await this.client.call({
      method: "DELETE",
      path: `${NODES}/${name}`,
      body,
      expect: [404, 409],
    });
    this.forget(node);
  }

  private replace(listed: readonly Node[]): void {
    const names = new Set(listed.map((node) => node.metadata.name));
    this.nodes = new Map([...this.nodes].filter(([name]) => names.has(name)));
    listed.forEach((node) => this.store(node));
    this.loadedAt = this.client.clock.now();
  }

  /** The watch can lag behind the reply to an edit, and must not undo it. */
  private store(node: Node): void {
    const { name, uid, resourceVersion } = node.metadata;
    const known = this.nodes.get(name)?.metadata;
    const stale = known?.uid === uid && Number(resourceVersion) <= Number(known?.resourceVersion);
    if (stale || this.deletedUids.has(uid)) return;
    this.nodes.set(name, { ...node, transition: this.transitionOf(node) });
  }

  /** A change is timed once. One that comes after the first list is timed from when it is seen. */
  private transitionOf(node: Node): Transition | undefined {
    const known = this.nodes.get(node.metadata.name);
    if (known && hasSameReadiness(known, node)) return known.transition;
    const isFirstList = this.loadedAt === -Infinity;
    return isFirstList ? node.transition : { ...node.transition, seenAt: this.client.clock.now() };
  }

  private forget({ metadata: { name, uid } }: Node): void {
    const now = this.client.clock.now();
    for (const [earlier, at] of this.deletedUids) {
      if (now - at < REMEMBERS_DELETIONS_FOR) break;
      this.deletedUids.delete(earlier);
    }
    if (!this.deletedUids.has(uid)) this.deletedUids.set(uid, now);
    if (this.nodes.get(name)?.metadata.uid === uid) this.nodes.delete(name);
  }
}
