// Watches every call that the product makes, and holds it to the promises. It reads the simulator's
// own records, and shares no logic with the planner.

import { expect } from "chai";
import type { ApiCall, KubernetesCall, SimulatedServer } from "../../src/testing";
import { isInGroup } from "../support/pools";
import type { Args, VirtualStack, World } from "../support/virtualStack";
import { hasFlawedTemplate } from "./flaws";
import { hasDelays } from "./pauser";
import { LocationChecker } from "./locationChecker";
import { RebuildChecker } from "./rebuildChecker";
import type { Scenario } from "./scenario";
import { APP, WorkloadChecker } from "./workloadChecker";

const ORIGIN = "hcloud-nodegroup/origin";
/** A call is decided, and may then be retried for this long. What happens meanwhile is not its fault. */
const DECISION_LAG = 150_000;

/** How many new servers may fail in one run of a small group, and be ordered again. */
const FAILURE_LIMIT = 3;

const predecessorOf = ({ labels }: SimulatedServer) => Number(labels["hcloud-nodegroup/replaces"]);
const templateIn = ({ serverType, image, kubeletArgs, expireAfter, cluster }: Args) =>
  JSON.stringify([serverType, image, kubeletArgs, expireAfter, cluster?.bootstrap]);
const isTrial = (server: SimulatedServer) => server.labels[ORIGIN] === "trial";
export const isFailedCanary = ({ labels }: SimulatedServer) =>
  "hcloud-nodegroup/failed-canary" in labels;

export class InvariantChecker {
  readonly trace: string[] = [];
  readonly broken: string[] = [];
  readonly workloads: WorkloadChecker;
  readonly rebuilds?: RebuildChecker;
  readonly locations?: LocationChecker;
  /** The one stranger that may be touched. */
  adoptee?: SimulatedServer;
  /** A server that joins before this has the flawed template, but not its flaw. */
  isFlawInjected = false;
  private args: Args = {};
  /** The servers that the runs under way have ordered, and how many runs those are. */
  private ordered: SimulatedServer[] = [];
  /** The servers that those runs have had rebuilt. */
  private rebuilt = new Set<SimulatedServer>();
  private runs = 1;
  private removed = 0;
  /** Bounds on the number of slots, which others change without telling. */
  private size = { low: 0, high: 0 };
  private added = 0;
  private isDestroying = false;
  /** From when on the command's pause must hold. */
  private pausedFrom = Infinity;
  private readonly shutDown = new Set<number>();
  private readonly blows: number[] = [];
  private readonly startedAt: number;

  constructor(
    private readonly world: World,
    private readonly stack: VirtualStack,
    scenario: Scenario,
  ) {
    this.rebuilds = scenario.rebuild && this.checkRebuilds(scenario);
    this.locations =
      scenario.locations &&
      new LocationChecker(world, scenario.before, {
        id: () => stack.serverGroup?.id,
        members: () => this.members(),
        fail: (rule, evidence) => this.fail(rule, evidence),
      });
    this.startedAt = world.clock.now();
    this.workloads = new WorkloadChecker(world, (evidence) => this.fail(10, evidence));
    world.hetzner.onCreate((server) => this.judgeCreate(server));
    world.kubernetes.onChange(({ kind, type, object, previous }: any) => {
      if (kind !== "Node") return;
      const { name, annotations } = object.metadata;
      if (type !== "MODIFIED") this.note(`Node ${name} ${type}`);
      const server = world.hetzner.server(name);
      if (type === "DELETED" && server) this.rebuilds?.judgeNodeDeletion(server);
      const isCordon = object.spec?.unschedulable && !previous?.spec?.unschedulable;
      if (isCordon && annotations?.["hcloud-nodegroup/retiring"] && this.isBeingReplaced(name)) {
        this.workloads.judgeCordon(name);
        this.judgePause(`${name} is cordoned`);
      }
    });
  }

  private checkRebuilds(scenario: Scenario) {
    const { flaw } = scenario;
    const isFlawed = (server: SimulatedServer) => flaw !== undefined && hasFlawedTemplate(server);
    this.world.hetzner.onRebuild((server) => this.judgeRebuild(server));
    // Its old Node has gone by then, so only the next one can make it count as Ready.
    this.world.hetzner.onWipe(({ id }) => this.shutDown.delete(id));
    return new RebuildChecker(this.world, {
      members: () => this.stack.members(),
      hasSurge: () => this.args.rollingUpdate.maxSurge !== 0,
      expires: () => this.args.expireAfter !== undefined,
      mayDelete: (server) =>
        this.args.rollingUpdate.strategy !== "rebuild" ||
        Math.max(this.size.high, this.args.minSize) + this.added > this.args.maxSize ||
        this.locations?.hasChanged ||
        this.isDestroying ||
        server === this.adoptee ||
        server.serverType.name !== (this.args.serverType ?? "cpx32") ||
        (!this.rebuilds!.isRebuilt(server) && (isTrial(server) || predecessorOf(server) > 0)),
      isFlawed,
      // An added server has no predecessor to be held to, so only its pods can show a flaw.
      showsFlaw: (server) =>
        (predecessorOf(server) > 0 || this.rebuilds!.isRebuilt(server)) &&
        this.isFlawInjected &&
        isFlawed(server) &&
        (flaw === "keeps a taint" || flaw === "is under pressure"),
      lag: () => (hasDelays(scenario) ? DECISION_LAG : 3000),
      fail: (rule, evidence) => this.fail(rule, evidence),
    });
  }

  note(text: string) {
    const seconds = ((this.world.clock.now() - this.startedAt) / 1000).toFixed(1);
    this.trace.push(`${seconds.padStart(8)}s  ${text}`);
  }

  runStarts(args: Args, runs = 1) {
    if (args.serverType !== this.args.serverType || args.image !== this.args.image)
      this.workloads.templateChanges();
    if (templateIn(args) !== templateIn(this.args)) this.rebuilds?.templateChanges();
    this.locations?.runStarts(args);
    Object.assign(this, { args, runs, ordered: [], rebuilt: new Set(), removed: 0 });
    const members = this.members();
    const slots = members.filter((server) => !this.hasPredecessor(server)).length;
    const record = this.world.kubernetes
      .configMaps()
      .find(({ metadata }) => metadata.name === this.stack.serverGroup?.id);
    const pending: any[] = JSON.parse(record?.data?.["summary.json"] ?? "{}").owed ?? [];
    const owed = pending.filter(
      ({ serverId, rebuild }) => !rebuild || !members.some(({ id }) => id === serverId),
    ).length;
    const adoptees = this.adoptee && !this.adoptee.labels["hcloud/node-group"] ? 1 : 0;
    this.size = { low: slots, high: slots + owed + adoptees };
    this.added = 0;
    // One that has ignored an earlier run's shutdown is as good as any.
    for (const { id, status } of members) if (status === "running") this.shutDown.delete(id);
  }

  /** The group is being deleted, so it has no floor, and replaces nothing. */
  destroyStarts() {
    this.isDestroying = true;
    this.args = { ...this.args, minSize: 0, maxSize: 0 };
  }

  /** Even with no delay, a step takes a moment from its decision to its first change. */
  pauseBegins(areCallsDelayed: boolean) {
    this.note("pause");
    this.pausedFrom = this.world.clock.now() + (areCallsDelayed ? DECISION_LAG : 100);
  }

  pauseEnds() {
    this.note("resume");
    this.pausedFrom = Infinity;
  }

  private judgePause(what: string) {
    if (this.world.clock.now() > this.pausedFrom) this.fail(6, `${what}, after a pause`);
  }

  /** Nothing lets two writers agree on a count, so this comes on top of what the product creates. */
  othersAdd() {
    this.added++;
  }

  othersRemove() {
    this.size.low--;
    this.removed++;
    this.nodeGoesDown();
  }

  nodeGoesDown() {
    this.blows.push(this.world.clock.now());
  }

  judgeKubernetes({ method, path }: KubernetesCall) {
    if (method === "GET" || path.includes("/leases") || path.endsWith("/events")) return;
    this.note(`${method} ${path.replace(/^\/api\/v1/, "")}`);
    this.judgePod(method, path);
    const name = /\/nodes\/([^/?]+)/.exec(path)?.[1];
    const server = name === undefined ? undefined : this.world.hetzner.server(name);
    if (!server || server.status === "deleting") return;
    if (!this.isMember(server)) this.fail(1, `${name} is no member`);
    if (method === "DELETE" && !this.rebuilds)
      this.fail(7, `the Node ${name} was deleted, but its server exists`);
  }

  private judgePod(method: string, path: string) {
    const name = /\/pods\/([^/?]+)/.exec(path)?.[1];
    const pod = this.world.kubernetes.pods().find(({ metadata }) => metadata.name === name);
    const isReady = pod?.status?.conditions?.some((c) => c.type === "Ready" && c.status === "True");
    if (!pod || !isReady) return;
    const { nodeName = "" } = pod.spec;
    // A pod that outlasts the Node of a server that is off only says that it is Ready.
    const isOff = this.world.machines.get(nodeName)?.state === "off";
    if (isOff && !this.world.kubernetes.node(nodeName)) return;
    if (method === "DELETE") this.fail(3, `the Ready pod ${name} was deleted, not evicted`);
    if (pod.metadata.labels?.app === APP && this.isBeingReplaced(nodeName))
      this.workloads.judgeEviction(nodeName);
  }

  /** Called for each request that Hetzner is about to carry out. */
  judgeHetzner(call: ApiCall) {
    const { method, route, id } = call;
    const server = id === undefined ? undefined : this.world.hetzner.server(id);
    if (method === "GET" || !server || server.status === "deleting") return;
    this.note(`${route.replace("{id}", server.name)}`);
    const isAdoption = server === this.adoptee && method === "PUT";
    if (!this.isMember(server) && !isAdoption) this.fail(1, `${server.name} is no member`);
    if (route.endsWith("poweron")) this.shutDown.delete(server.id);
    this.rebuilds?.judgeHetzner(call, server);
    if (method !== "DELETE" && !/shutdown|rebuild/.test(route)) return;

    this.judgeDrained(server);
    this.judgeLocalVolumes(server);
    if (this.isBeingReplaced(server.name)) this.judgeReplacement(server);
    // A rebuilt canary that has never taken pods is kept, but is no capacity.
    const isUnproved = this.rebuilds?.hasNeverServed(server);
    const wasReady =
      this.isReady(server) && !isTrial(server) && !isFailedCanary(server) && !isUnproved;
    this.shutDown.add(server.id);
    if (!wasReady) return;
    const ready = this.members().filter((each) => this.isReady(each)).length;
    const excused = this.blowsOfLate(DECISION_LAG);
    const floor = this.target(this.size.low) - this.window().unavailable;
    if (ready + excused < floor)
      this.fail(2, `${ready} nodes are left Ready, and the floor is ${floor}`);
  }

  private judgeReplacement(server: SimulatedServer) {
    if (this.args.rollingUpdate.paused) this.fail(6, `${server.name} goes, in a paused group`);
    this.judgePause(`${server.name} goes`);
    const hasSuccessor = this.members().some((each) => predecessorOf(each) === server.id);
    // A spare serves one server after another, and its label names only the first.
    const hasSpare = this.rebuilds && this.window().unavailable === 0 && this.hasReadySpare;
    this.workloads.judgeShutdown(server, !hasSuccessor && !hasSpare);
  }

  private get hasReadySpare() {
    return this.members().some((each) => this.hasPredecessor(each) && this.isReady(each));
  }

  private judgeRebuild(server: SimulatedServer) {
    this.rebuilt.add(server);
    this.judgeBrake();
  }

  private judgeDrained({ id, name }: SimulatedServer) {
    const { machines, kubernetes } = this.world;
    if (machines.get(id)?.state !== "joined" || !kubernetes.node(name)) return;
    const mayStay = /^(logs|clingy)/;
    const pods = kubernetes.pods(name).filter(({ metadata }) => !mayStay.test(metadata.name));
    if (pods.length > 0) this.fail(3, `${name} still has ${pods.map((pod) => pod.metadata.name)}`);
  }

  private judgeLocalVolumes({ name }: SimulatedServer) {
    for (const { spec } of this.world.kubernetes.persistentVolumes()) {
      const [term] = spec.nodeAffinity?.required.nodeSelectorTerms ?? [];
      if (term?.matchExpressions?.[0].values?.includes(name))
        this.fail(11, `${name} has the data of ${spec.claimRef?.name}`);
    }
  }

  private judgeCreate(server: SimulatedServer) {
    const succeeds = server.labels["hcloud-nodegroup/replaces"];
    this.note(
      `created ${server.name} (${server.id}, ${server.labels[ORIGIN] ?? "by others"}${succeeds ? `, succeeds ${succeeds}` : ""})`,
    );
    if (server.labels[ORIGIN] !== "pulumi") return;
    if (this.stack.members().some((each) => isFailedCanary(each) && !each.protected))
      this.fail(4, `${server.name} is ordered while a failed canary is kept`);
    this.judgeOrder(server);
    if (this.hasPredecessor(server)) this.judgePause(`${server.name} is ordered as a surge`);
    const servers = this.members().length;
    const ceiling = this.target(this.size.high) + this.added + this.window().surge;
    if (servers > ceiling)
      this.fail(2, `there are ${servers} servers, and the ceiling is ${ceiling}`);
  }

  /** A run orders one server for each slot, and one for each failure that it tolerates. */
  private judgeOrder(server: SimulatedServer) {
    this.ordered.push(server);
    const planned = this.target(this.size.high) + this.added + this.removed;
    if (this.ordered.length > this.runs * (planned + FAILURE_LIMIT))
      this.fail(4, `${this.ordered.length} servers were ordered, for ${planned} slots`);
    this.judgeBrake();
  }

  private judgeBrake() {
    const { paused, maxReplacements = paused ? 0 : Infinity } = this.args.rollingUpdate;
    const rebuilt = [...this.rebuilt].map(({ id }) => id);
    const replaced = new Set([...this.ordered.map(predecessorOf), ...rebuilt].filter(Boolean)).size;
    if (replaced > this.runs * maxReplacements)
      this.fail(6, `${replaced} servers are replaced, and ${maxReplacements} may be`);
  }

  /** No run succeeds while a server that it has put in place of another is down, but for one that it must leave. */
  judgeSuccess() {
    const left = this.stack.rollout?.outputs.lastRollout.left.map(({ name }) => name) ?? [];
    for (const server of [...this.ordered.filter(predecessorOf), ...this.rebuilt]) {
      const isDown = this.members().includes(server) && !this.isReady(server);
      if (isDown && !left.includes(server.name) && this.blowsOfLate(5000) === 0)
        this.fail(4, `up succeeded, and ${server.name} is not Ready`);
    }
  }

  /** Promises 5 and 9: the group is what `args` ask for, and nothing of a roll is left. */
  judgeEnd(args: Args) {
    const { kubernetes } = this.world;
    const members = this.stack.members();
    const hash = this.stack.serverGroup?.outputs.userDataHash;
    expect(this.locations?.whyMisplaced()).to.equal(undefined);
    expect(members.length, "size").to.be.within(args.minSize, args.maxSize);
    for (const { name, labels, serverType, image, placementGroup } of members) {
      expect(`${placementGroup}`).to.be.oneOf(args.placementGroupIds ?? [`${placementGroup}`]);
      const node = kubernetes.node(name);
      expect(kubernetes.isReady(name), `${name} is Ready`).to.equal(true);
      expect(serverType.name).to.equal(args.serverType ?? "cpx32");
      expect(image.name).to.equal(args.image ?? "ubuntu-24.04");
      expect(labels).to.include({ ...args.serverLabels, "hcloud-nodegroup/user-data-hash": hash });
      expect(labels).to.not.have.any.keys(
        "hcloud-nodegroup/needs-update",
        "hcloud-nodegroup/failed-canary",
        args.serverLabels.cost ? "owner" : "cost",
      );
      expect(labels[ORIGIN]).to.not.equal("trial");

      const declared = Object.entries(node?.metadata.labels ?? {}).filter(([key]) =>
        /^(pool|tier|zone|node-role|node.kubernetes.io\/exclude)/.test(key),
      );
      expect(Object.fromEntries(declared), `labels of ${name}`).to.deep.equal(args.nodeLabels);
      const taints =
        node?.spec?.taints?.filter(({ key }) => !/^theirs$|unschedulable$/.test(key)) ?? [];
      expect(
        taints.map((t) => `${t.key}=${t.value}:${t.effect}`),
        `taints of ${name}`,
      ).to.deep.equal(args.taints);
      expect(node?.spec?.unschedulable ?? false, `${name} is cordoned`).to.equal(false);
      expect(Object.keys(node?.metadata.annotations ?? {}).join()).to.not.match(
        /scale-down|retiring|shield/,
      );
    }
    expect(
      members.filter((each) => this.hasPredecessor(each)),
      "spares",
    ).to.have.length(0);
    const nodes = kubernetes
      .nodes()
      .filter(
        ({ metadata: { name } }) => name.startsWith(this.stack.groupId) || name === "adoptee",
      );
    expect(nodes.length, "Nodes").to.equal(members.length);
  }

  private members() {
    return this.stack.members().filter((server) => !isTrial(server) && !isFailedCanary(server));
  }

  private hasPredecessor(server: SimulatedServer) {
    return this.members().some(({ id }) => id === predecessorOf(server));
  }

  /** A live node that can go for no other reason, such as a shrink or a rollback. */
  private isBeingReplaced(name: string) {
    if (this.isDestroying) return false;
    const server = this.members().find((each) => each.name === name);
    if (!server || !this.isReady(server) || this.hasPredecessor(server)) return false;
    const isOnProbation =
      (predecessorOf(server) || this.rebuilds?.isRebuilt(server)) &&
      server.serverType.name === (this.args.serverType ?? "cpx32") &&
      server.image.name === (this.args.image ?? "ubuntu-24.04");
    return !isOnProbation && !this.mayShrink;
  }

  private get mayShrink() {
    return this.size.high + this.added > this.args.maxSize;
  }

  private blowsOfLate(ms: number) {
    return this.blows.filter((at) => this.world.clock.now() - at < ms).length;
  }

  private isMember({ labels }: SimulatedServer) {
    return isInGroup(this.stack.serverGroup?.id, labels);
  }

  private isReady({ id, name }: SimulatedServer) {
    return !this.shutDown.has(id) && this.world.kubernetes.isReady(name);
  }

  private target(slots: number) {
    return Math.min(Math.max(slots, this.args.minSize), this.args.maxSize);
  }

  private window() {
    const slots = this.target(this.size.high) + this.added;
    const { maxSurge, maxUnavailable } = this.args.rollingUpdate;
    const count = (amount: number | string) =>
      typeof amount === "number" ? amount : (parseInt(amount) * this.target(slots)) / 100;
    return { surge: Math.ceil(count(maxSurge)), unavailable: Math.floor(count(maxUnavailable)) };
  }

  /** A number stands for one of the promises. */
  private fail(rule: number | string, evidence: string) {
    const name = typeof rule === "number" ? `promise ${rule}` : `the rule "${rule}"`;
    const text = `${name} is broken: ${evidence}`;
    this.broken.push(text);
    this.note(`!!! ${text}`);
  }
}
