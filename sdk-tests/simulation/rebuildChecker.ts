// Judges what is particular to a rebuild, in a roll and in a month. The other checkers judge a wipe
// as they judge a delete. It reads the simulator's own records, and shares no logic with the planner.

import type { ApiCall, Node, SimulatedServer } from "../../src/testing";
import { readyStatus } from "../../src/testing/kubernetes/objects";
import { DAY } from "../support/group";
import type { World } from "../support/virtualStack";

const RETIRING = "hcloud-nodegroup/retiring";
const ROOT_PASSWORD = "simulated-root-password";

/** What a game knows of its group just now. */
export interface RebuildRules {
  members(): SimulatedServer[];
  hasSurge(): boolean;
  expires(): boolean;
  /** Whether the server may be deleted for a reason that no rebuild mends, such as a shrink. */
  mayDelete(server: SimulatedServer): boolean;
  isFlawed(server: SimulatedServer): boolean;
  /** Whether its Node shows its flaw from the start, so that it proves nothing. */
  showsFlaw?(server: SimulatedServer): boolean;
  /** How old the knowledge behind a request that arrives now may be. */
  lag(): number;
  fail(rule: string, evidence: string): void;
}

/** What is on a server's disk, from its creation or a wipe until the next wipe. */
interface Install {
  readonly template: string;
  readonly at: number;
  readonly isRebuilt: boolean;
  hasServed?: boolean;
  /** The product has told it to stop, and it has not been started since. */
  isStopped?: boolean;
  /** Its Node has gone silent, by no doing of the product's. */
  hasFailed?: boolean;
  /** There is a reason to wipe it that its template does not show. */
  isDue?: boolean;
  /** The templates that had been proved when its rebuild was asked for. */
  proved?: readonly string[];
}

/** By what a server shows, and by none of the product's hashes. A join token is no part of it. */
const templateOf = ({ image, userData, unbootable }: SimulatedServer) =>
  unbootable
    ? "no system"
    : [image.name, /max-pods=\d+/.exec(userData), /https:\/\/10[\d.:]+/.exec(userData)].join(" ");

export class RebuildChecker {
  private readonly installs = new Map<number, Install>();
  private readonly proved = new Set<string>();
  private readonly lostNodes = new Set<string>();
  private readonly protectedAt = new Map<number, number>();

  constructor(
    private readonly world: World,
    private readonly rules: RebuildRules,
  ) {
    const { hetzner, kubernetes } = world;
    const ofMember = (judge: (server: SimulatedServer) => void) => (server: SimulatedServer) =>
      rules.members().includes(server) && judge(server);
    hetzner.onPowerOn((server) => (this.installOf(server).isStopped = false));
    hetzner.onRebuild(ofMember((server) => this.judgeRebuild(server)));
    hetzner.onWipe(ofMember((server) => this.judgeWipe(server)));
    kubernetes.onChange(({ kind, type, object }) => {
      if (kind === "Node" && type !== "DELETED") this.follow(object as Node);
      if (/^(Node|ConfigMap|Event|Lease)$/.test(kind))
        this.judgeText(`the ${kind} ${object.metadata.name}`, JSON.stringify(object));
    });
  }

  isRebuilt(server: SimulatedServer) {
    return this.installOf(server).isRebuilt;
  }

  hasNeverServed(server: SimulatedServer) {
    return this.isRebuilt(server) && this.rules.showsFlaw?.(server);
  }

  installedAt(server: SimulatedServer) {
    return this.installOf(server).at;
  }

  hasLostNode(name: string) {
    return this.lostNodes.has(name);
  }

  /** A mark is good for one wipe. */
  marks(server: SimulatedServer) {
    this.installOf(server).isDue = true;
  }

  protects(server: SimulatedServer) {
    this.protectedAt.set(server.id, this.world.clock.now());
  }

  /** A server that was stopped for a rebuild may get it, even if the template is its own again. */
  templateChanges() {
    for (const [id, install] of this.installs) {
      const node = this.world.kubernetes.node(this.world.hetzner.server(id)?.name ?? "");
      // The next run cannot tell whether the shutdown that a Node announces was ever sent.
      const isAnnounced = node?.metadata.annotations?.[RETIRING]?.includes("stopping");
      install.isDue ||= install.isStopped || isAnnounced;
    }
  }

  judgeText(where: string, text: string) {
    if (text.includes(ROOT_PASSWORD)) this.rules.fail("no root password", `${where} has one`);
  }

  /** Called for each of the product's requests that Hetzner is about to carry out. */
  judgeHetzner({ method, route }: ApiCall, server: SimulatedServer) {
    const { rules, world } = this;
    const install = this.installOf(server);
    const isStop = /shutdown|poweroff/.test(route);
    install.isStopped ||= isStop;
    if (rules.mayDelete(server) || install.hasFailed) return;

    const protectedFor = world.clock.now() - (this.protectedAt.get(server.id) ?? Infinity);
    if (route.endsWith("shutdown") && server.protected && protectedFor > rules.lag())
      rules.fail("rebuild protection", `${server.name} is shut down`);
    if (method === "DELETE" && (install.hasServed || install.isRebuilt))
      rules.fail("the same server", `${server.name} is deleted`);
  }

  /** Called as the product deletes the Node of a server that stays. */
  judgeNodeDeletion({ id, name }: SimulatedServer) {
    this.lostNodes.add(name);
    if (this.world.machines.get(id)?.state === "joined")
      this.rules.fail("only a stale Node goes", `the kubelet of ${name} runs`);
  }

  private judgeRebuild(server: SimulatedServer) {
    const { kubernetes } = this.world;
    const { name } = server;
    this.installOf(server).proved = [...this.proved];
    if (kubernetes.node(name)) this.rules.fail("a fresh Node", `${name} keeps its Node`);
    if (kubernetes.secrets().some(({ metadata }) => metadata.name.startsWith(`${name}.node-pass`)))
      this.rules.fail("a fresh Node", `${name} keeps its node password`);
  }

  private judgeWipe(server: SimulatedServer) {
    const { rules, world } = this;
    const old = this.installOf(server);
    const [template, at] = [templateOf(server), world.clock.now()];
    this.installs.set(server.id, { template, at, isRebuilt: true });
    if (server.unbootable || !old.hasServed || old.hasFailed) return;

    const isAgain = template === old.template;
    if (!isAgain && rules.hasSurge() && !old.proved?.includes(template))
      rules.fail("a spare goes first", `${server.name} is wiped, and none has run ${template}`);
    const hasExpired = rules.expires() && at - old.at > DAY;
    if (isAgain && !old.isDue && !hasExpired && !rules.isFlawed(server))
      rules.fail("no needless wipe", `${server.name} was serving, with ${template}`);
  }

  private follow(node: Node) {
    const { hetzner, kubernetes } = this.world;
    const server = hetzner.server(node.metadata.name);
    if (!server) return;
    const install = this.installOf(server);
    install.hasFailed ||= readyStatus(node) === "Unknown" && !install.isStopped;
    if (!kubernetes.isReady(server.name)) return;
    install.hasServed = true;
    if (!this.rules.showsFlaw?.(server)) this.proved.add(install.template);
  }

  private installOf(server: SimulatedServer): Install {
    const first = { template: templateOf(server), at: server.created, isRebuilt: false };
    if (!this.installs.has(server.id)) this.installs.set(server.id, first);
    return this.installs.get(server.id)!;
  }
}
