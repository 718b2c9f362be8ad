// Keeps the month's controller running, as a kubelet, systemd or cron would, and kills it on demand.

import type { News } from "../../../src/controller/observer";
import type { Node } from "../../../src/testing/kubernetes";
import { readyStatus } from "../../../src/testing/kubernetes/objects";
import { HOUR, SECOND } from "../../support/group";
import { VirtualController } from "../../support/virtualController";
import { Killed, type ProcessOptions } from "../../support/virtualStack";
import type { Group } from "./group";
import type { Stage } from "./stage";

export const SCHEDULED_EVERY = 12 * HOUR;

/** One process after another, for as long as it is wanted. */
interface Replica {
  readonly installation?: string;
  isWanted: boolean;
  process?: VirtualController;
  node?: string;
}

export class Controllers {
  private readonly replicas = new Set<Replica>();
  private kill?: ProcessOptions["kill"];

  constructor(
    private readonly stage: Stage,
    private readonly firstGroup: Group,
  ) {}

  begin() {
    if (this.stage.month.host !== "installed") return void this.add();
    this.stage.world.kubernetes.onChange(({ kind, type, object }) => {
      const { name } = object.metadata;
      if (kind === "Deployment" && type === "ADDED") this.add(name);
      for (const replica of this.replicas) {
        if (kind === "Deployment" && type === "DELETED" && replica.installation === name)
          this.remove(replica);
        if (kind === "Node" && replica.node === name)
          this.followNode(replica, type, object as Node);
      }
    });
  }

  /** Kills it at one of its next changes or, if it makes none, while it is idle. */
  async crash(times: number) {
    const { stage } = this;
    for (let left = times; left > 0; left--) {
      const processes = [...this.replicas].flatMap(({ process }) => process ?? []);
      this.kill = stage.killAt(stage.random.int(1, 8));
      await Promise.race([
        Promise.allSettled(processes.map(({ ended }) => ended)),
        stage.sleep(HOUR),
      ]);
      this.kill = undefined;
      for (const process of processes) process.kill();
      await stage.sleep(20 * SECOND);
    }
  }

  restart() {
    for (const { process } of this.replicas) void process?.stop();
  }

  /** As when a pod on a node that is cut off runs on beside its successor. */
  async runSecond(ms: number) {
    const [first] = this.replicas;
    const second = this.add(first?.installation);
    await this.stage.sleep(ms);
    this.remove(second);
  }

  close() {
    for (const replica of this.replicas) {
      replica.isWanted = false;
      replica.process?.kill();
    }
  }

  private add(installation?: string) {
    const replica = { installation, isWanted: true };
    this.replicas.add(replica);
    void this.supervise(replica);
    return replica;
  }

  private remove(replica: Replica) {
    replica.isWanted = false;
    this.replicas.delete(replica);
    this.stage.world.clock.after(0, () => void replica.process?.stop());
  }

  /** Its pod is evicted from a node that is drained, and dies with one that dies. */
  private followNode(replica: Replica, type: string, node: Node) {
    const isLost = type === "DELETED" || readyStatus(node) !== "True";
    if (!isLost && !node.spec?.unschedulable) return;
    const { process } = replica;
    replica.node = undefined;
    this.stage.world.clock.after(
      SECOND / 2,
      () => void (isLost ? process?.kill() : process?.stop()),
    );
  }

  private async supervise(replica: Replica) {
    const { stage } = this;
    const watch = stage.month.host !== "reconcile on a schedule";
    await stage.linger(SECOND, 15 * SECOND);
    while (replica.isWanted) {
      await this.run(replica, watch);
      await (watch ? stage.linger(SECOND, 15 * SECOND) : stage.sleep(SCHEDULED_EVERY));
    }
  }

  private async run(replica: Replica, watch: boolean) {
    const { network, month, trace } = this.stage;
    const { name, clockSkew } = this.stage.nextProcess("controller");
    const { stretchMs } = month;
    replica.node = month.runsOnMember ? this.findNode() : undefined;
    if (watch) trace.note(`${name} starts${replica.node ? ` on ${replica.node}` : ""}`);
    replica.process = new VirtualController(network.worldOf({ kind: "controller", name }), {
      watch,
      clockSkew,
      installation: replica.installation,
      ownNode: replica.node,
      ...(stretchMs && { timing: { resyncMs: stretchMs, watchSeconds: stretchMs / SECOND } }),
      kill: (call) => this.kill?.(call),
      observe: (news) => this.note(name, news),
    });
    try {
      await replica.process.ended;
      if (watch) trace.note(`${name} has stopped`);
    } catch (error) {
      trace.note(`${name} ends: ${(error as Error).message}`);
      // A single pass fails when it cannot read. One that watches outlasts everything.
      if (watch && !(error instanceof Killed)) trace.fail("no crash", `${(error as Error).stack}`);
    }
    replica.process = undefined;
  }

  private findNode() {
    const { kubernetes } = this.stage.world;
    const names = this.firstGroup.members().map(({ name }) => name);
    const isOpen = (name: string) =>
      kubernetes.isReady(name) && !kubernetes.node(name)?.spec?.unschedulable;
    return names.find(isOpen) ?? "control";
  }

  /** Only for the reader of a trace. No checker believes what the controller says. */
  private note(name: string, news: News) {
    const say = (detail: unknown) => {
      const text = JSON.stringify(detail, (_, value) =>
        value instanceof Error ? value.message : value,
      );
      this.stage.trace.note(`${name}: ${news.kind}: ${text?.slice(0, 400)}`);
    };
    if (news.kind === "pass began") say(news.tasks);
    if (news.kind === "pass ended") say({ ...news.outcome, result: undefined });
    if (news.kind === "cannot read" || news.kind === "look failed") say(news.error);
    if (news.kind === "not served") say(news.why);
    if (news.kind === "warning") say(news.warning.kind);
  }
}
