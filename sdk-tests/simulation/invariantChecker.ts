// Watches every call that the product makes, and holds it to the promises. It reads the simulator's
// own records, and shares no logic with the planner.

import { expect } from "chai";
import type { ApiCall, KubernetesCall, SimulatedServer } from "../../src/testing";
import type { Args, VirtualStack, World } from "../support/virtualStack";

const ORIGIN = "hcloud-nodegroup/origin";
/** A call is decided, and may then be retried for this long. What happens meanwhile is not its fault. */
const DECISION_LAG = 150_000;

const isTrial = (server: SimulatedServer) => server.labels[ORIGIN] === "trial";

export class InvariantChecker {
  readonly trace: string[] = [];
  readonly broken: string[] = [];
  private args: Args = {};
  /** Bounds on the number of slots, which others change without telling. */
  private size = { low: 0, high: 0 };
  private added = 0;
  private readonly shutDown = new Set<number>();
  private readonly blows: number[] = [];
  private readonly startedAt: number;

  constructor(
    private readonly world: World,
    private readonly stack: VirtualStack,
  ) {
    this.startedAt = world.clock.now();
    world.hetzner.onCreate((server) => this.judgeCreate(server));
    world.kubernetes.onChange(({ kind, type, object }) => {
      if (kind === "Node" && type !== "MODIFIED") this.note(`Node ${object.metadata.name} ${type}`);
    });
  }

  note(text: string) {
    const seconds = ((this.world.clock.now() - this.startedAt) / 1000).toFixed(1);
    this.trace.push(`${seconds.padStart(8)}s  ${text}`);
  }

  runStarts(args: Args) {
    this.args = args;
    const members = this.members();
    const hasPredecessor = ({ labels }: SimulatedServer) =>
      members.some(({ id }) => `${id}` === labels["hcloud-nodegroup/replaces"]);
    const slots = members.filter((server) => !hasPredecessor(server)).length;
    const summary = this.world.kubernetes
      .configMaps()
      .find(({ metadata }) => metadata.name === this.stack.serverGroup?.id);
    const owed = JSON.parse(summary?.data?.["summary.json"] ?? "{}").owed?.length ?? 0;
    this.size = { low: slots, high: slots + owed };
    this.added = 0;
    // One that has ignored an earlier run's shutdown is as good as any.
    for (const { id, status } of members) if (status === "running") this.shutDown.delete(id);
  }

  /** The group is being deleted, so it has no floor. */
  destroyStarts() {
    this.args = { ...this.args, minSize: 0, maxSize: 0 };
  }

  /** Nothing lets two writers agree on a count, so this comes on top of what the product creates. */
  othersAdd() {
    this.added++;
  }

  othersRemove() {
    this.size.low--;
    this.nodeGoesDown();
  }

  nodeGoesDown() {
    this.blows.push(this.world.clock.now());
  }

  judgeKubernetes({ method, path }: KubernetesCall) {
    if (method === "GET" || path.includes("/leases")) return;
    this.note(`${method} ${path.replace(/^\/api\/v1/, "")}`);
    if (method === "DELETE" && path.includes("/pods/"))
      this.fail(3, "a pod was deleted, not evicted");
    const name = /\/nodes\/([^/?]+)/.exec(path)?.[1];
    const server = name === undefined ? undefined : this.world.hetzner.server(name);
    if (!server || server.status === "deleting") return;
    if (!this.isMember(server)) this.fail(1, `${name} is no member`);
    if (method === "DELETE") this.fail(7, `the Node ${name} was deleted, but its server exists`);
  }

  /** Called for each request that Hetzner is about to carry out. */
  judgeHetzner({ method, route, id }: ApiCall) {
    const server = id === undefined ? undefined : this.world.hetzner.server(id);
    if (method === "GET" || !server || server.status === "deleting") return;
    this.note(`${route.replace("{id}", server.name)}`);
    if (!this.isMember(server)) this.fail(1, `${server.name} is no member`);
    if (route.endsWith("poweron")) this.shutDown.delete(server.id);
    if (method !== "DELETE" && !route.endsWith("shutdown")) return;

    this.judgeDrained(server);
    this.judgeLocalVolumes(server);
    const wasReady = this.isReady(server) && !isTrial(server);
    this.shutDown.add(server.id);
    if (!wasReady) return;
    const ready = this.members().filter((each) => this.isReady(each)).length;
    const excused = this.blows.filter((at) => this.world.clock.now() - at < DECISION_LAG).length;
    const floor = this.target(this.size.low) - this.window().unavailable;
    if (ready + excused < floor)
      this.fail(2, `${ready} nodes are left Ready, and the floor is ${floor}`);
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
    const servers = this.members().length;
    const ceiling = this.target(this.size.high) + this.added + this.window().surge;
    if (servers > ceiling)
      this.fail(2, `there are ${servers} servers, and the ceiling is ${ceiling}`);
  }

  /** Promises 5 and 9: the group is what `args` ask for, and nothing of a roll is left. */
  judgeEnd(args: Args) {
    const { kubernetes } = this.world;
    const members = this.stack.members();
    const hash = this.stack.serverGroup?.outputs.userDataHash;
    expect(members.length, "size").to.be.within(args.minSize, args.maxSize);
    for (const { name, labels, serverType } of members) {
      const node = kubernetes.node(name);
      expect(kubernetes.isReady(name), `${name} is Ready`).to.equal(true);
      expect(serverType.name).to.equal(args.serverType ?? "cpx32");
      expect(labels).to.include({ ...args.serverLabels, "hcloud-nodegroup/user-data-hash": hash });
      expect(labels).to.not.have.any.keys(
        "hcloud-nodegroup/needs-update",
        args.serverLabels.cost ? "owner" : "cost",
      );
      expect(labels[ORIGIN]).to.not.equal("trial");

      const declared = Object.entries(node?.metadata.labels ?? {}).filter(([key]) =>
        /^(tier|zone|node-role|node.kubernetes.io\/exclude)/.test(key),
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
    const nodes = kubernetes
      .nodes()
      .filter(({ metadata }) => metadata.name.startsWith(this.stack.groupId));
    expect(nodes.length, "Nodes").to.equal(members.length);
  }

  private members() {
    return this.stack.members().filter((server) => !isTrial(server));
  }

  private isMember({ labels }: SimulatedServer) {
    return labels["hcloud/node-group"] === this.stack.serverGroup?.id;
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

  private fail(promise: number, evidence: string) {
    const text = `promise ${promise} is broken: ${evidence}`;
    this.broken.push(text);
    this.note(`!!! ${text}`);
  }
}
