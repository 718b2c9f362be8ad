// Judges what any process does to a group's servers and pods: promises 2, 3, 10 and 11, the pause,
// and the out-of-service taint.

import type { ApiCall, HttpRequest, SimulatedServer } from "../../../src/testing";
import type { Node } from "../../../src/testing/kubernetes";
import { readyStatus } from "../../../src/testing/kubernetes/objects";
import { WorkloadChecker } from "../workloadChecker";
import { isTrial, type Group } from "./group";
import type { History } from "./history";
import { RETRY_LAG } from "./network";
import type { Stage } from "./stage";
import { isBad, templateOf } from "./templates";

const isOutOfService = (node: Node | undefined) =>
  node?.spec?.taints?.some(({ key }) => key === "node.kubernetes.io/out-of-service") ?? false;

export class DisruptionChecker {
  /** They hear of each live node that is cordoned in order to be replaced. */
  readonly onReplacementCordon: ((server: SimulatedServer) => void)[] = [];
  private readonly workloads: WorkloadChecker;
  private lastUpAt = 0;

  constructor(
    private readonly stage: Stage,
    private readonly group: Group,
    private readonly history: History,
  ) {
    const { world, network, trace } = stage;
    this.workloads = new WorkloadChecker(world, (text) => trace.fail(10, text), group.name);
    network.onHetznerWrite.push((_, call) => this.judgeHetzner(call));
    network.onWrite.push((_, request) => this.judgePod(request));
    world.hetzner.onCreate((server) => this.judgeCreate(server));
    world.kubernetes.onChange(({ kind, type, object, previous }) => {
      if (kind === "Node" && type === "MODIFIED" && network.sender)
        this.judgeNode(object as Node, previous as Node);
    });
  }

  /** Called as the product begins something that a pause forbids. */
  judgePause(what: string) {
    const { now, network, trace } = this.stage;
    if (now > (this.group.pausedAt ?? Infinity) + network.lag) trace.fail("pause", what);
  }

  private judgeCreate(server: SimulatedServer) {
    const { group, stage } = this;
    if (!stage.network.sender || !group.members().includes(server)) return;
    if (group.hasPredecessor(server)) this.judgePause(`${server.name} is ordered as a surge`);
    const servers = group.members().length;
    // Nothing lets two writers agree on a count, so what the autoscaler adds comes on top.
    const ceiling = group.limits.ceiling + this.ofLate(group.additions, 2 * RETRY_LAG);
    if (servers > ceiling) stage.trace.fail(2, `${servers} servers, and the ceiling is ${ceiling}`);
  }

  private judgeNode(node: Node, previous: Node) {
    const { group, stage } = this;
    const server = group.stack.members().find(({ name }) => name === node.metadata.name);
    if (!server) return;
    if (isOutOfService(node) && !isOutOfService(previous) && server.status !== "off")
      stage.trace.fail("out of service only when off", `${server.name} is ${server.status}`);
    if (!node.spec?.unschedulable || previous.spec?.unschedulable) return;

    stage.trace.note(`  cordons ${server.name}`);
    if (!this.isBeingReplaced(server)) return;
    // Pods that another template had no room for hold up no roll that mends that.
    if (this.lastUpAt !== group.lastUpAt || stage.network.sender?.kind === "up")
      this.workloads.templateChanges();
    this.lastUpAt = group.lastUpAt;
    this.workloads.judgeCordon(server.name);
    this.judgePause(`${server.name} is cordoned`);
    this.onReplacementCordon.forEach((hear) => hear(server));
  }

  private judgePod({ method, path }: HttpRequest) {
    const { group, stage } = this;
    const name = /\/pods\/([^/?]+)/.exec(path)?.[1];
    const pod = name && stage.world.kubernetes.pods().find((each) => each.metadata.name === name);
    if (!pod || readyStatus(pod) !== "True") return;
    const server = group.members().find((each) => each.name === pod.spec.nodeName);
    if (!server || !this.history.isLive(server)) return;
    if (method === "DELETE") stage.trace.fail(3, `the Ready pod ${name} is deleted, not evicted`);
    if (pod.metadata.labels?.app === group.name && this.isBeingReplaced(server))
      this.workloads.judgeEviction(server.name);
  }

  private judgeHetzner(call: ApiCall) {
    const { method, route, id } = call;
    const { group, history, stage } = this;
    const server = group.stack.members().find((each) => each.id === id);
    if (!server) return;
    const action = method === "DELETE" ? "delete" : route.split("/").at(-1)!;
    if (action === "poweron") history.stopped.delete(server.id);
    group.rebuilds?.judgeHetzner(call, server);
    if (!["delete", "rebuild", "shutdown", "poweroff", "reset"].includes(action)) return;

    if (["delete", "rebuild"].includes(action) && !group.isBeingDeleted)
      this.judgeLocalVolumes(server);
    if (history.isLive(server)) {
      const pods = stage.world.kubernetes.pods(server.name).map(({ metadata }) => metadata.name);
      const left = pods.filter((name) => !name.startsWith("logs"));
      if (left.length > 0) stage.trace.fail(3, `${server.name} gets a ${action}, and has ${left}`);
      if (this.isBeingReplaced(server)) {
        this.judgePause(`${server.name} goes`);
        this.workloads.judgeShutdown(server, !group.hasSuccessor(server) && !this.hasSpare);
      }
      if (!group.isBeingDeleted && !isTrial(server)) this.judgeFloor(server);
    }
    if (action !== "reset") history.stopped.add(server.id);
  }

  /** A spare serves one server after another, and its label names only the first. */
  private get hasSpare() {
    const { group, history } = this;
    if (!group.rebuilds || group.args.rollingUpdate.maxUnavailable > 0) return false;
    return group.members().some((each) => group.hasPredecessor(each) && history.serves(each));
  }

  private judgeFloor(going: SimulatedServer) {
    const { group, history, stage } = this;
    const ready = group.members().filter((each) => each !== going && history.serves(each)).length;
    const { floor } = group.limits;
    if (ready + this.ofLate(group.losses, RETRY_LAG) < floor)
      stage.trace.fail(2, `without ${going.name}, ${ready} nodes are Ready. The floor is ${floor}`);
  }

  private judgeLocalVolumes({ name }: SimulatedServer) {
    for (const { spec } of this.stage.world.kubernetes.persistentVolumes()) {
      const [term] = spec.nodeAffinity?.required.nodeSelectorTerms ?? [];
      if (term?.matchExpressions?.[0].values?.includes(name))
        this.stage.trace.fail(11, `${name} has the data of ${spec.claimRef?.name}`);
    }
  }

  /** A live node that can go for no other reason, such as a shrink or a rollback. */
  private isBeingReplaced(server: SimulatedServer) {
    const { group, history } = this;
    if (group.isBeingDeleted || group.limits.mayShrink || isTrial(server)) return false;
    return history.isLive(server) && !group.hasPredecessor(server) && !isBad(templateOf(server));
  }

  private ofLate(times: number[], ms: number) {
    return times.filter((at) => this.stage.now - at < ms).length;
  }
}
