// Plays one month against the real providers and the real controller, and throws a readable trace if
// a rule breaks.

import { DAY, HOUR, MINUTE, SECOND } from "../../support/group";
import { AccessChecker } from "./accessChecker";
import { ControllerChecker } from "./controllerChecker";
import { Controllers, SCHEDULED_EVERY } from "./controllers";
import { DisruptionChecker } from "./disruptionChecker";
import { LENGTH, START, type Happening, type Incident, type Kind, type Month } from "./draw";
import { REPLICAS, whyNotCurrent, whyNotWhole } from "./goals";
import { Group } from "./group";
import { BUDGET, deleteInConsole, HAPPENINGS } from "./happenings";
import { History } from "./history";
import { UNBALANCING } from "./locations";
import { RETRY_LAG } from "./network";
import { Stage } from "./stage";
import { nextEnd } from "./windows";

/** The longest back-off of a launch and that of a rollback, and the longest wait for a window. */
const LAUNCH_BACK_OFF = HOUR;
const ROLLBACK_BACK_OFF = DAY;
const NEXT_WINDOW = DAY;

/** These show on no Node, so the controller learns of them at its next list. */
const UNWATCHED: readonly Kind[] = [
  "the autoscaler adds a server",
  "a local volume is bound",
  "a server is protected",
  "a volume is attached",
];

export async function playMonth(month: Month): Promise<{ trace: string[] }> {
  const game = new Game(month);
  const { world, trace } = game.stage;
  try {
    await world.clock.advance(START - world.clock.now());
    await world.clock.run(game.play(), 2 * LENGTH);
    if (trace.broken.length > 0) throw new Error();
    return { trace: trace.lines };
  } catch (error) {
    const cause = trace.broken[0] ?? (error as Error).stack;
    const replay = `Replay: npm run simulate:seeds -- --month --seed ${month.seed}`;
    throw new Error(
      [`month ${month.seed}: ${cause}`, JSON.stringify(month), ...trace.lines, replay].join("\n"),
    );
  } finally {
    game.controllers.close();
    world.close();
  }
}

class Game {
  readonly stage: Stage;
  readonly controllers: Controllers;
  private readonly groups: Group[];
  private readonly history: History;
  private readonly access: AccessChecker;
  /** Those that wait for the controller's next change to a server or a Node. */
  private readonly awaitingWork: (() => void)[] = [];

  constructor(private readonly month: Month) {
    const stage = (this.stage = new Stage(month));
    this.groups = month.groups.map((draw) => new Group(stage, draw));
    this.history = new History(stage);
    this.access = new AccessChecker(stage, this.groups);
    for (const group of this.groups) {
      const disruptions = new DisruptionChecker(stage, group, this.history);
      new ControllerChecker(stage, group, this.history, disruptions);
    }
    this.controllers = new Controllers(stage, this.groups[0]);
    stage.network.onWrite.push(({ kind }, { path }) => {
      if (kind === "controller" && /\/(servers|nodes)/.test(path))
        this.awaitingWork.splice(0).forEach((wake) => wake());
    });
  }

  async play() {
    const { stage, month } = this;
    const bystanders = await this.addBystanders();
    this.controllers.begin();
    for (const group of this.groups) await this.create(group);
    for (const incident of month.incidents) {
      await this.idleUntil(this.startOf(incident));
      const begunAt = stage.now;
      this.groups[0].locations?.rests();
      await this.undergo(incident);
      await this.recover(incident);
      this.judgeBalance(incident, begunAt);
      if (stage.trace.broken.length > 0) return;
    }
    await this.idleUntil(START + LENGTH);
    await this.destroy();
    await stage.sleep(DAY);
    this.judgeLeftovers(bystanders);
    this.groups[0].rebuilds?.judgeText("a log or an error", stage.trace.lines.join());
  }

  /** One has no label, and one looks like a member. Neither is ever to be touched. */
  private async addBystanders() {
    const { hetzner, machines, kubernetes } = this.stage.world;
    const labels = { "hcloud/node-group": "sim-web-other", "hcloud-nodegroup/cluster": "sim" };
    const servers = [
      hetzner.addServer({ name: "control" }),
      hetzner.addServer({ name: "sim-web-other-1", labels }),
    ];
    for (const server of servers) await machines.join(server);
    kubernetes.addDaemonSet({ name: "logs", tolerateEverything: true });
    return servers.map(({ name }) => name);
  }

  private async create(group: Group) {
    await this.mustSucceed(group.up());
    this.stage.world.kubernetes.addApp({
      name: group.name,
      replicas: REPLICAS,
      nodeSelector: { pool: group.name },
      tolerations: [{ key: "class", operator: "Exists" }],
      budget: BUDGET,
    });
  }

  private startOf({ atMs, beforeWindowEndsMs }: Incident) {
    const { window } = this.month.groups[0];
    const at = Math.max(START + atMs, this.stage.now + HOUR);
    if (!window || beforeWindowEndsMs === undefined) return at;
    return nextEnd(window, at + MINUTE) - beforeWindowEndsMs;
  }

  /** A settled controller writes nothing at all: no lease, no Event and no status. */
  private async idleUntil(at: number) {
    const { stage } = this;
    // A pass that was killed at its very end is finished by the next.
    const isScheduled = this.month.host === "reconcile on a schedule";
    const quietFrom = stage.now + HOUR + (isScheduled ? SCHEDULED_EVERY : 0);
    await stage.sleep(at - stage.now);
    const last = this.access.lastControllerWrite;
    if (last.at > quietFrom && !this.hasExpiry)
      stage.trace.fail("idle is quiet", `${last.what}, at ${new Date(last.at).toISOString()}`);
  }

  private get hasExpiry() {
    return this.groups.some(({ args }) => args.expireAfter);
  }

  private async undergo({ happenings }: Incident) {
    const { stage, controllers } = this;
    const isAlone = happenings.length === 1 && !this.hasExpiry;
    const work = this.nextWork(NEXT_WINDOW);
    const happen = async ({ kind, group: index, afterMs, awaitsWork }: Happening) => {
      if (awaitsWork) await work;
      await stage.sleep(afterMs);
      const group = this.groups[index];
      stage.trace.note(`=== ${group.name}: ${kind}`);
      await HAPPENINGS[kind]({ stage, group, controllers, isAlone });
      stage.trace.note(`=== ${group.name}: ${kind}: over`);
    };
    await Promise.all(happenings.map(happen));
  }

  private nextWork(longestMs: number) {
    const work = new Promise<void>((resolve) => this.awaitingWork.push(resolve));
    return Promise.race([work, this.stage.sleep(longestMs)]);
  }

  /** People do only what the controller must not: end an outage, and run a failed `up` again. */
  private async recover({ happenings }: Incident) {
    const { stage, groups, month } = this;
    await stage.sleep(2 * RETRY_LAG);
    await this.endOutage();
    const isScheduled = month.host === "reconcile on a schedule";
    const looks = isScheduled ? 4 * SCHEDULED_EVERY : (month.stretchMs ?? 5 * MINUTE);
    const needsLook = isScheduled || happenings.some(({ kind }) => UNWATCHED.includes(kind));
    const reachWhole = () =>
      this.reach("whole", whyNotWhole, (needsLook ? looks : 0) + LAUNCH_BACK_OFF + HOUR / 2);

    const unapplied = groups.filter(({ isApplied }) => !isApplied);
    // Nobody may notice a failed `up` for a while, and the controller must cope until then.
    if (unapplied.length > 0 && unapplied.every((group) => group.canBeServed)) await reachWhole();
    for (const group of unapplied) await this.mustSucceed(group.up());
    await reachWhole();
    await this.reach("current", whyNotCurrent, looks + ROLLBACK_BACK_OFF + 2 * NEXT_WINDOW);
    for (const group of groups) {
      const slots = group.members().length;
      group.size = { low: slots, high: slots };
    }
  }

  private judgeBalance({ happenings }: Incident, begunAt: number) {
    const { locations, losses, additions } = this.groups[0];
    const isDisturbed =
      happenings.some(({ kind }) => UNBALANCING.includes(kind)) ||
      [...losses, ...additions].some((at) => at >= begunAt);
    if (!locations || isDisturbed) return;
    const fault = locations.whyUneven();
    if (fault) this.stage.trace.fail("balance", fault);
    locations.judgeMoves(happenings.length === 1 && !this.hasExpiry && locations.hasChanged);
  }

  /** More than one silent node may be above the brake. */
  private async endOutage() {
    const { stage, history } = this;
    const { hetzner, machines } = stage.world;
    const silent = hetzner.servers().filter((server) => history.isSilent(server));
    if (silent.length < 2) return;
    stage.trace.note(`=== a person mends ${silent.map(({ name }) => name)}`);
    for (const server of silent) {
      stage.incurable.delete(server.id);
      hetzner.setPower(server.id, "off");
      hetzner.setPower(server.id, "running");
      await machines.revive(server);
    }
    await stage.sleep(MINUTE);
  }

  private async reach(goal: string, whyNot: typeof whyNotWhole, withinMs: number) {
    const { stage } = this;
    const deadline = stage.now + withinMs;
    for (const group of this.groups) {
      while (whyNot(stage, group) && stage.now < deadline && stage.trace.broken.length === 0)
        await stage.sleep(HOUR / 2);
      const fault = whyNot(stage, group);
      if (fault) stage.trace.fail(`${goal} in bounded time`, `${group.name}: ${fault}`);
      else stage.trace.note(`=== ${group.name} is ${goal}`);
    }
  }

  private async destroy() {
    const { stage, controllers, groups } = this;
    const { isBusy, killAt } = this.month.end;
    if (!this.hasExpiry) await this.judgePreview(groups[0]);
    if (isBusy) {
      deleteInConsole({ stage, controllers, group: groups[0], isAlone: false });
      await this.nextWork(DAY);
      await stage.linger(0, 5 * SECOND);
    }
    const destroy = async (group: Group) => {
      if (killAt && (await group.destroy(killAt))) await stage.linger(MINUTE, DAY);
      await this.mustSucceed(group.destroy());
    };
    await Promise.all(groups.map(destroy));
  }

  private async judgePreview(group: Group) {
    const { plan } = await group.preview();
    if (plan.length > 0) this.stage.trace.fail(6, `a current group's preview says: ${plan}`);
  }

  private judgeLeftovers(bystanders: string[]) {
    const { world, trace } = this.stage;
    const servers = world.hetzner.servers().map(({ name }) => name);
    const nodes = world.kubernetes.nodes().map(({ metadata }) => metadata.name);
    if (`${servers}` !== `${bystanders}`) trace.fail(5, `the servers at the end are ${servers}`);
    if (`${nodes}` !== `${bystanders}`) trace.fail(5, `the Nodes at the end are ${nodes}`);
    const { objects } = this.access;
    if (objects.size > 0) trace.fail(5, `destroy has left ${[...objects]}`);
  }

  private async mustSucceed(command: Promise<Error | undefined>) {
    const error = await command;
    if (error) this.stage.trace.fail(5, `nothing is wrong any more, yet: ${error.message}`);
  }
}
