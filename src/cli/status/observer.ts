import { getGroupRecord, listGroupRecords } from "../../clients/kubernetes/groupRecords";
import { readInstalledController } from "../../clients/kubernetes/installedController";
import { NodeStore } from "../../clients/kubernetes/nodes";
import { NodeGroupError } from "../../model/errors";
import type { GroupRecord } from "../../model/groupRecord";
import type { Node } from "../../model/kubernetes";
import { ownedOn } from "../../plan/nodes";
import type { Holder } from "../../plan/runActivity";
import type { GroupFacts } from "../../plan/verdict";
import { byName, noGroupsIn, type Connection } from "../connect";
import type { Context } from "../context";
import { warnIfLeftover } from "../leftovers";
import { getEach, ifAllowed, NO_LEASES, readRuns } from "../runs";
import { selectGroups } from "../select";
import { HeldDataReader } from "./heldDataReader";
import { ServerReader } from "./serverReader";

const NO_NODES =
  "the kubeconfig may not list nodes, so it is not known whether any is dead or missing.";
const NO_LIST =
  "the kubeconfig may not list configmaps in kube-system, so a group with no Node is found only " +
  "by its id.";
const NO_SERVERS =
  "Only the cluster's view is shown: it lacks the servers that have no Node, and cannot tell " +
  "which servers are off, gone or outdated.";

/** The groups at one moment. */
export interface Snapshot {
  readonly groups: readonly GroupFacts[];
  readonly mayGetLeases: boolean;
  readonly clusterLease?: Holder;
  /** What could not be known, and why, by a key that stays the same for as long as the cause. */
  readonly warnings: ReadonlyMap<string, string>;
  /** By the cluster's clock. */
  readonly at: number;
}

/** Reads all that a verdict needs, and changes nothing. What it may not read, it does without. */
export class Observer {
  private readonly nodes: NodeStore;
  private readonly servers: ServerReader;
  private readonly heldData: HeldDataReader;
  /** The groups that the name stood for at first. One that is deleted later is no error. */
  private chosen?: ReadonlySet<string>;

  constructor(
    context: Context,
    private readonly connection: Connection,
    private readonly name: string | undefined,
    signal: AbortSignal,
  ) {
    this.nodes = new NodeStore(connection.client);
    this.servers = new ServerReader(context, connection.client, this.nodes, signal);
    this.heldData = new HeldDataReader(connection.client);
  }

  async look(): Promise<Snapshot> {
    const { client } = this.connection;
    const warnings = new Map<string, string>();
    const warn = (text: string, key = text): void => void warnings.set(key, text);

    const listed = await ifAllowed(listGroupRecords(client));
    if (!listed) warn(NO_LIST);
    const records = byName(listed ?? (await this.findRecords()));
    const wanted = this.choose(records);
    if (records.length === 0) warn(noGroupsIn(this.connection));

    const ids = wanted.map(({ id }) => id);
    const runs = await readRuns(client, ids);
    if (!runs.mayGetLeases) warn(NO_LEASES);
    const nodes = await this.listNodes();
    if (!nodes) warn(NO_NODES);

    const groups: GroupFacts[] = [];
    for (const record of wanted) {
      const run = runs.of(record.id);
      const membership = nodes && (await this.servers.read(record, run));
      const doubt = this.servers.doubts.get(record.id);
      if (doubt) warn(`${record.id}: ${doubt} ${NO_SERVERS}`);
      if (!membership?.members.length && warnIfLeftover(record, records, nodes ?? [], { warn })) {
        continue;
      }
      const installed = await readInstalledController(client, record);
      const cluster = client.remoteClock.now();
      const now = { own: client.clock.now(), cluster, hetzner: cluster };
      groups.push({
        ...run,
        record,
        nodes,
        membership,
        installed,
        now: membership?.inventory.now() ?? now,
      });
    }
    const { failure } = this.servers;
    if (failure) warn(`${failure.message} ${NO_SERVERS}`, NO_SERVERS);

    const heldData = await this.heldData.read(groups);
    for (const warning of this.heldData.warnings) warn(warning);

    return {
      groups: groups.map((facts) => ({ ...facts, heldData })),
      mayGetLeases: runs.mayGetLeases,
      clusterLease: runs.clusterLease,
      warnings,
      at: client.remoteClock.now(),
    };
  }

  private choose(groups: readonly GroupRecord[]): readonly GroupRecord[] {
    if (this.name === undefined) return groups;
    this.chosen ??= new Set(
      selectGroups({ ...this.connection, groups }, this.name).map(({ id }) => id),
    );
    return groups.filter(({ id }) => this.chosen?.has(id));
  }

  /** Undefined when they may not be listed. */
  private listNodes(): Promise<Node[] | undefined> {
    return ifAllowed(this.nodes.load().then(() => this.nodes.all()));
  }

  /** `pulumi up` needs only to get ConfigMaps, so its kubeconfig finds the groups by their Nodes. */
  private async findRecords(): Promise<GroupRecord[]> {
    const owners = (await this.listNodes())?.map((node) => ownedOn(node)?.group) ?? [];
    const ids = [...owners, this.name?.trim().toLowerCase()].filter(isGroupId);
    const { client } = this.connection;
    const found = await getEach(new Set(ids), (id) => getGroupRecord(client, id));
    if (found.size === 0 && !this.chosen) {
      throw new NodeGroupError(`no group was found: ${NO_LIST} Grant that right, or give an id.`);
    }
    return [...found.values()];
  }
}

const isGroupId = (text: string | undefined): text is string =>
  /^[a-z0-9-]{1,63}$/.test(text ?? "");
