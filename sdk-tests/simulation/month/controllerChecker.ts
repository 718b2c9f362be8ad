// Judges what only a controller is held to: accepted templates, windows, repair and the back-off.

import type { ApiCall, HttpRequest, SimulatedServer } from "../../../src/testing";
import { HOUR, MINUTE, SECOND } from "../../support/group";
import type { DisruptionChecker } from "./disruptionChecker";
import { REPAIR_AFTER } from "./draw";
import { predecessorOf, type Group } from "./group";
import type { History } from "./history";
import type { Actor } from "./network";
import type { Stage } from "./stage";
import { nameOf, templateIn, templateOf } from "./templates";
import { isOpen } from "./windows";

/** How many new servers may fail in one pass of a small group, and be ordered again. */
const FAILURE_LIMIT = 3;
/** How many passes it takes a back-off that doubles to reach an hour. */
const DOUBLINGS = 7;

export class ControllerChecker {
  /** When anybody last worked on the replacement of each server. */
  private readonly begun = new Map<number, number>();
  private readonly resets = new Map<number, number>();
  /** The orders and rebuilds since a new server last joined, or an `up` last ended. */
  private orders: number[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly group: Group,
    private readonly history: History,
    private readonly disruptions: DisruptionChecker,
  ) {
    const { network, world } = stage;
    network.onWrite.push((actor, request) => this.judgeOrder(actor, request));
    network.onWrite.push((_, request) => this.judgeRebuild(request));
    network.onHetznerWrite.push((actor, call) => this.judgeReset(actor, call));
    disruptions.onReplacementCordon.push((server) => this.judgeBeginning(server));
    world.hetzner.onCreate((server) => this.judgeCreate(server));
    world.hetzner.onGone((server) => this.begun.set(predecessorOf(server), stage.now));
    world.kubernetes.onChange(({ kind, type, object }) => {
      const isJoin = kind === "Node" && type === "ADDED";
      if (isJoin && object.metadata.name.startsWith(`${group.id}`)) this.orders = [];
    });
  }

  private get isController() {
    return this.stage.network.sender?.kind === "controller";
  }

  private judgeCreate(server: SimulatedServer) {
    const { group, stage } = this;
    if (!group.stack.members().includes(server)) return;
    const template = nameOf(templateOf(server));
    const predecessor = group.members().find(({ id }) => id === predecessorOf(server));
    const succeeds = predecessor ? `, succeeds ${predecessor.name}` : "";
    stage.trace.note(`  creates ${server.name} (${server.id}, ${template}${succeeds})`);

    this.judgeTemplate(server, template);
    if (predecessor) this.judgeBeginning(predecessor);
  }

  private judgeRebuild({ path, body = "" }: HttpRequest) {
    const server = this.group.members().find(({ id }) => path === `/servers/${id}/actions/rebuild`);
    if (!server) return;
    const template = nameOf(templateIn(server.serverType.name, body));
    this.stage.trace.note(`  rebuilds ${server.name} (${template})`);
    this.judgeTemplate(server, template);
    if (this.isController) this.judgeBackOff();
  }

  private judgeTemplate(server: SimulatedServer, template: string) {
    const { group, stage } = this;
    const accepted = [...group.accepted, group.savedTemplate ?? []].flat().map(nameOf);
    if (this.isController && !accepted.includes(template))
      stage.trace.fail(12, `${server.name} is made from ${template}, and not from ${accepted}`);
  }

  /** Called at each cordon of a live server, and at each order of a successor. */
  private judgeBeginning(server: SimulatedServer) {
    const { group, history, stage } = this;
    const { now, network, trace } = stage;
    const isCordon = stage.world.kubernetes.node(server.name)?.spec?.unschedulable;
    const hasBegun =
      now - (this.begun.get(server.id) ?? 0) < 10 * MINUTE ||
      (isCordon && group.hasSuccessor(server));
    this.begun.set(server.id, now);
    if (!this.isController || hasBegun) return;

    const { window } = group.draw;
    const isPlanned = history.isLive(server) && !history.hasBeenSilent(server);
    const hasWindow = window && group.inForce.every((args) => args.maintenanceWindows);
    if (hasWindow && isPlanned && !isOpen(window, now) && !isOpen(window, now - network.lag))
      trace.fail("maintenance windows", `the replacement of ${server.name} begins outside them`);
    if (network.has("Hetzner down", 10 * MINUTE))
      trace.fail("nothing while blind", `${server.name} is cordoned, and Hetzner cannot be read`);
  }

  /** An order that Hetzner refuses counts too. */
  private judgeOrder(actor: Actor, { path, body = "" }: HttpRequest) {
    const isOrder = path === "/servers" && body.includes(`${this.group.id}`);
    if (actor.kind === "controller" && isOrder) this.judgeBackOff();
  }

  private judgeBackOff() {
    const { group, stage } = this;
    this.orders = [...this.orders.filter((at) => at > group.lastUpAt), stage.now];
    const hours = (stage.now - this.orders[0]) / HOUR;
    const perPass = group.limits.ceiling + FAILURE_LIMIT;
    const recent = this.orders.filter((at) => stage.now - at < 50 * MINUTE).length;
    if (recent > perPass * (hours < 3 ? DOUBLINGS : 1))
      stage.trace.fail("back-off", `${recent} orders in 50 minutes, and none has joined`);
  }

  private judgeReset(actor: Actor, { route, id }: ApiCall) {
    const { group, history, stage } = this;
    const { trace, network, now } = stage;
    const server = group.members().find((each) => each.id === id);
    if (!server || !route.endsWith("/reset")) return;
    const what = `${actor.name} resets ${server.name}`;

    const changedAt = history.changedAt(server);
    if ((this.resets.get(server.id) ?? -Infinity) > changedAt) trace.fail("one reset", what);
    this.resets.set(server.id, now);
    // Timestamps are in whole seconds.
    if (!history.isSilent(server, REPAIR_AFTER - 2 * SECOND) && now - changedAt > network.lag)
      trace.fail("repairAfter", what);
    this.disruptions.judgePause(what);

    // The brake holds no replacement that has begun.
    if (group.hasSuccessor(server)) return;
    const members = group.members();
    const silent = members.filter(
      (each) =>
        history.isSilent(each, network.lag) &&
        !stage.world.kubernetes.node(each.name)?.spec?.unschedulable,
    );
    if (silent.length > Math.ceil(members.length / 5))
      trace.fail("the brake", `${what}, and ${silent.length} of ${members.length} are silent`);
  }
}
