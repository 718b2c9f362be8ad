import type { Servers } from "../clients/hetzner/servers";
import { MINUTE, type Clock } from "../clients/clock";
import type { NodeStore } from "../clients/kubernetes/nodes";
import type { RemoteClock } from "../clients/remoteClock";
import type { Observation } from "../plan/assess";
import { isFailedCanary } from "../plan/members";
import { cameFrom, isReady, nodeFinder, knownServerId } from "../plan/nodes";
import type { Now } from "../plan/time";
import type { Server } from "../model/hetzner";
import type { Node } from "../model/kubernetes";
import { isMemberOf, memberSelector } from "../model/pools";
import type { Labels } from "../model/types";

/** A deleted server can stay listed for a while. One listed for longer has survived. */
const LINGERS_FOR = MINUTE;

/** A group's servers and the cluster's Nodes, as last seen or last changed. */
export class Inventory {
  listedAt = 0;
  lastDeletedAt = -Infinity;
  /** Servers that the last list showed on their way out. They may still be billed. */
  lingering = 0;
  private members = new Map<number, Server>();
  /** When each deleted server was deleted, by id and by name. */
  private readonly deleted = new Map<number | string, number>();
  private readonly changedDuringList = new Set<number>();
  /** For Nodes with no member, whether their server is gone. Otherwise it has left the group. */
  private readonly verdicts = new Map<string, boolean>();

  constructor(
    readonly groupId: string,
    private readonly hetzner: Servers,
    readonly nodes: NodeStore,
    private readonly clock: Clock,
    private readonly hetznerClock: RemoteClock,
  ) {}

  now(): Now {
    const { clock, hetznerClock, nodes } = this;
    return { own: clock.now(), hetzner: hetznerClock.now(), cluster: nodes.remoteClock.now() };
  }

  servers(): Server[] {
    return [...this.members.values()];
  }

  observe(): Observation {
    return { servers: this.servers(), nodes: this.nodes.all(), now: this.now() };
  }

  /** Whether the cluster is not the saved one, and no member has shown that it belongs to it. */
  isForeign(savedUid: string | undefined, liveUid: string): boolean {
    return savedUid !== undefined && savedUid !== liveUid && this.mayBeForeign;
  }

  /** Whether there are members, and none has a Ready Node in this cluster. */
  get mayBeForeign(): boolean {
    // A canary that has failed here does not show that the others belong here.
    const servers = this.servers().filter((server) => !isFailedCanary({ server }));
    const nodes = servers.map(nodeFinder(this.nodes.all()));
    return this.members.size > 0 && !nodes.some((node) => node && isReady(node));
  }

  /** Whether Hetzner has shown a member, even one that is on its way out. */
  get hasMembers(): boolean {
    return this.members.size + this.lingering > 0;
  }

  get(id: number): Server | undefined {
    return this.members.get(id);
  }

  has(id: number): boolean {
    return this.members.has(id);
  }

  /** Takes note of a server as Hetzner has just shown it, and returns it if it is a member. */
  note(id: number, server: Server | undefined): Server | undefined {
    this.changedDuringList.add(id);
    const isMember = server && isMemberOf(this.groupId, server) && !this.isGoing(server);
    if (isMember) this.members.set(id, server);
    else this.members.delete(id);
    return isMember ? server : undefined;
  }

  noteDeleted({ id, name }: Server): void {
    this.lastDeletedAt = this.clock.now();
    this.deleted.set(id, this.lastDeletedAt).set(name, this.lastDeletedAt);
    this.note(id, undefined);
  }

  async reload(id: number): Promise<Server | undefined> {
    return this.note(id, await this.hetzner.get(id));
  }

  /** Reads the labels again first, since a write replaces them all, other people's too. */
  async relabel(id: number, edit: (server: Server) => Labels | undefined): Promise<void> {
    const server = await this.hetzner.get(id);
    const labels = server && edit(server);
    this.note(id, labels ? await this.hetzner.setLabels(id, labels) : server);
  }

  async list(): Promise<void> {
    this.changedDuringList.clear();
    const listed = await this.hetzner.list(memberSelector(this.groupId));
    this.listedAt = this.clock.now();
    this.lingering = listed.filter((server) => this.isGoing(server)).length;
    const unlisted = new Set(this.members.keys());
    for (const server of listed) {
      unlisted.delete(server.id);
      if (!this.changedDuringList.has(server.id)) this.note(server.id, server);
    }
    for (const id of unlisted) if (!this.changedDuringList.has(id)) await this.reload(id);
  }

  /**
   * Goes by a list that the caller has made. It takes an unlisted server to be gone, so it is only
   * for a host that looks and does not act.
   */
  takeList(listed: readonly Server[]): void {
    const { members, verdicts, nodes } = this;
    members.clear();
    for (const server of listed) this.note(server.id, server);
    this.changedDuringList.clear();
    this.listedAt = this.clock.now();
    for (const name of verdicts.keys()) if (!nodes.get(name)) verdicts.delete(name);
  }

  /**
   * Looks up the server of each of the group's Nodes that has no member. That finds the servers
   * that the autoscaler has added since the list, and returns the Nodes whose server is gone.
   */
  async findOrphans(): Promise<Node[]> {
    const nodes = this.nodes.all();
    const claimed = new Set(this.servers().map(nodeFinder(nodes)));
    const orphans: Node[] = [];
    for (const node of nodes) {
      if (claimed.has(node) || !cameFrom(node, this.groupId)) continue;
      if (await this.hasLostItsServer(node)) orphans.push(node);
    }
    return orphans;
  }

  private async hasLostItsServer(node: Node): Promise<boolean> {
    const { name } = node.metadata;
    const id = knownServerId(node);
    const known = this.deleted.has(id ?? name) || this.verdicts.get(name);
    if (known !== undefined) return known;

    const server = await (id === undefined ? this.hetzner.find(name) : this.hetzner.get(id));
    // By name, since the Node may have changed during the request.
    const member = server && this.note(server.id, server);
    if (member && nodeFinder(this.nodes.all())(member)?.metadata.name === name) return false;
    const gone = !server || this.isGoing(server);
    this.verdicts.set(name, gone);
    return gone;
  }

  private isGoing({ id, status }: Server): boolean {
    const deletedAt = this.deleted.get(id) ?? -Infinity;
    return status === "deleting" || this.clock.now() - deletedAt < LINGERS_FOR;
  }
}
