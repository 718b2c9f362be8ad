// One group in a stack of its own: its owner's commands, and what the checkers may assume after them.

import type { SimulatedServer } from "../../../src/testing";
import type { ConfigMap } from "../../../src/testing/kubernetes";
import { Killed, VirtualProcess, VirtualStack } from "../../support/virtualStack";
import type { Args } from "../../support/virtualStack";
import { LocationChecker } from "../locationChecker";
import { RebuildChecker } from "../rebuildChecker";
import type { GroupDraw } from "./draw";
import type { Actor } from "./network";
import type { Stage } from "./stage";
import { argsFor, isBad, nameOf, templateIn, templateOf, type Template } from "./templates";

export const predecessorOf = ({ labels }: SimulatedServer) =>
  Number(labels["hcloud-nodegroup/replaces"]);
export const isTrial = ({ labels }: SimulatedServer) =>
  labels["hcloud-nodegroup/origin"] === "trial";

export class Group {
  readonly name: string;
  readonly stack: VirtualStack;
  readonly rebuilds?: RebuildChecker;
  readonly locations?: LocationChecker;
  /** The owner's program is these two. */
  args: Args;
  template: Template;
  /** The args of the last `up` that succeeded, and of those since. Any of them may be in force. */
  inForce: Args[] = [];
  /** The templates that an `up` may have accepted, and has not put aside since. */
  accepted: Template[] = [];
  /** Bounds on the number of slots, which others change without telling. */
  size: { low: number; high: number };
  /** When others have taken a node away, and when they have added one. */
  readonly losses: number[] = [];
  readonly additions: number[] = [];
  /** A person is pausing or resuming it, or has paused it. The pause is certain from `pausedAt`. */
  isPaused = false;
  pausedAt?: number;
  /** From a destroy's first change until the next `up`. */
  isBeingDeleted = false;
  /** Whether the last command was an `up` that got all that it declared. */
  isApplied = false;
  lastUpAt = 0;
  private commands: Promise<unknown> = Promise.resolve();
  /** Since the last `up` that succeeded. */
  private wasDestroyed = false;
  private secretHash?: string;
  private revisions = 0;
  private aim?: string;

  constructor(
    private readonly stage: Stage,
    readonly draw: GroupDraw,
  ) {
    this.name = draw.name;
    this.stack = new VirtualStack(stage.world, draw.name);
    this.args = { ...draw.args, ...this.nextLabels() };
    this.template = { serverType: "cpx32", maxPods: 110, token: this.nextToken() };
    this.size = { low: draw.args.minSize, high: draw.args.minSize };
    if (draw.args.rollingUpdate.strategy === "rebuild") this.rebuilds = this.checkRebuilds();
    if (draw.hasLocations) {
      this.locations = new LocationChecker(stage.world, draw.args, {
        id: () => this.id,
        members: () => this.members(),
        fail: (rule, evidence) => stage.trace.fail(rule, evidence),
      });
    }
    stage.world.kubernetes.onChange(({ object }) => {
      if (object.metadata.name !== `${this.id}.user-data`) return;
      this.secretHash = atob((object as ConfigMap).data!["user-data-hash"]);
    });
  }

  private checkRebuilds() {
    const { world, network, trace } = this.stage;
    return new RebuildChecker(world, {
      members: () => this.stack.members(),
      hasSurge: () => this.args.rollingUpdate.maxSurge !== 0,
      expires: () => this.args.expireAfter !== undefined,
      mayDelete: (server) =>
        this.wasDestroyed ||
        this.limits.mayShrink ||
        this.locations?.hasChanged ||
        this.accepted.some(({ serverType }) => serverType !== server.serverType.name) ||
        (!this.rebuilds!.isRebuilt(server) && (isTrial(server) || predecessorOf(server) > 0)),
      isFlawed: (server) => isBad(templateOf(server)),
      lag: () => network.lag,
      fail: (rule, evidence) => trace.fail(rule, evidence),
    });
  }

  get id() {
    return this.stack.serverGroup?.id;
  }

  /** The loosest limits of any args that may be in force. */
  get limits() {
    const all = (key: string): number[] => this.inForce.map((args) => args[key]);
    const { maxSurge, maxUnavailable } = this.args.rollingUpdate;
    const within = (args: Args, size: number) =>
      Math.min(Math.max(size, args.minSize), args.maxSize);
    return {
      floor: Math.min(...this.inForce.map((args) => within(args, this.size.low))) - maxUnavailable,
      ceiling: Math.min(this.size.high, Math.max(...all("maxSize"))) + maxSurge,
      mayShrink: this.size.high > Math.min(...all("maxSize")),
    };
  }

  /** What the autoscaler has been given, which is what the state holds as accepted. */
  get savedTemplate() {
    const { pool } = this.stack;
    return pool && templateIn(pool.template.offers[0].serverType, pool.userData);
  }

  /** The limits that its autoscaler has been given, if it has one. */
  get scaling() {
    const { minSize = 0, maxSize = 0 } = this.stack.serverGroup?.outputs.settings ?? {};
    return this.stack.pool && maxSize > minSize ? { minSize, maxSize } : undefined;
  }

  /** Whether a controller has all that it needs, however far the last command got. */
  get canBeServed() {
    const works = (template: Template) =>
      !isBad(template) && template.token === this.template.token;
    const isOn = this.inForce.every(({ controller }) => controller);
    return isOn && !this.wasDestroyed && this.hasItsUserData && this.accepted.every(works);
  }

  /** An `up` that ends between the record's write and the Secret's leaves the two at odds. */
  private get hasItsUserData() {
    const { record } = this;
    return record !== undefined && record.template.userDataHash === this.secretHash;
  }

  get record(): Args | undefined {
    const maps = this.stage.world.kubernetes.configMaps();
    const text = maps.find(({ metadata }) => metadata.name === this.id)?.data?.["summary.json"];
    return text && JSON.parse(text);
  }

  /** Without throwaways. */
  members() {
    return this.stack.members().filter((server) => !isTrial(server));
  }

  hasPredecessor(server: SimulatedServer) {
    return this.members().some(({ id }) => id === predecessorOf(server));
  }

  hasSuccessor({ id }: SimulatedServer) {
    return this.members().some((server) => predecessorOf(server) === id);
  }

  nextToken() {
    const token = `join-token-${this.name}${++this.revisions}`;
    this.stage.world.machines.acceptToken(token);
    return token;
  }

  nextTemplate(): Template {
    const { template } = this;
    const serverType = template.serverType === "cpx32" ? "cpx42" : "cpx32";
    const change = this.stage.random.chance(0.3)
      ? { serverType }
      : { maxPods: 110 + ++this.revisions };
    return { ...template, ...change };
  }

  nextLabels(): Args {
    const revision = `r${++this.revisions}`;
    return {
      nodeLabels: { pool: this.name, [`tier-${revision}`]: "yes" },
      taints: [`class=${revision}:PreferNoSchedule`],
      serverLabels: { [`cost-${revision}`]: "yes" },
    };
  }

  /** Runs the program, with a trial of another template if one is given. It returns its failure. */
  up({ killAt, maxPods }: { killAt?: number; maxPods?: number } = {}) {
    return this.command("up", killAt, async (process) => {
      const { args } = this;
      const template = { ...this.template, ...(maxPods && { maxPods }) };
      this.stage.trace.note(
        `  with ${nameOf(template)}, ${args.minSize} to ${args.maxSize} servers`,
      );
      this.aimAt(template);
      this.inForce.push(args);
      this.locations?.runStarts(args);
      this.size.low = Math.min(this.size.low, args.maxSize);
      this.size.high = Math.max(this.size.high, args.minSize);
      this.isBeingDeleted = false;
      // A bad one must wait for the state to say so, which shows any that is handed on too early.
      if (!isBad(template)) this.accepted.push(template);
      try {
        await this.stack.upIn(process, { ...args, ...argsFor(template) });
      } finally {
        this.lastUpAt = this.stage.now;
        if (this.savedTemplate) this.accepted.push(this.savedTemplate);
        this.aimAt(this.savedTemplate ?? template);
      }
      if (nameOf(this.savedTemplate!) !== nameOf(template)) return;
      this.accepted = [template];
      this.inForce = [args];
      this.wasDestroyed = false;
      this.isApplied = !isBad(template);
    });
  }

  /** An `up` aims at its own template, and the controller at the accepted one. */
  private aimAt(template: Template) {
    if (this.aim !== nameOf(template)) this.rebuilds?.templateChanges();
    this.aim = nameOf(template);
  }

  destroy(killAt?: number) {
    return this.command("destroy", killAt, async (process) => {
      this.size.low = 0;
      this.wasDestroyed = true;
      this.stack.pool = undefined;
      // It would rightly keep the last pods, which have nowhere to go.
      this.stage.world.kubernetes.setBudget(this.name, undefined);
      await this.stack.destroyIn(process);
    });
  }

  preview() {
    const args = { ...this.args, ...argsFor(this.template) };
    return this.stack.upIn(this.start("preview"), args, true);
  }

  /** Pulumi locks a stack, so its commands run one after another. */
  private command(
    kind: "up" | "destroy",
    killAt: number | undefined,
    work: (process: VirtualProcess) => Promise<void>,
  ): Promise<Error | undefined> {
    const { trace } = this.stage;
    const run = async () => {
      this.isApplied = false;
      const error = await work(this.start(kind, killAt)).then(
        () => undefined,
        (reason: Error) => reason,
      );
      trace.note(`${kind} of ${this.name} ${error ? `fails: ${error.message}` : "succeeds"}`);
      const { serverGroup, rollout } = this.stack;
      this.rebuilds?.judgeText("the state", JSON.stringify([serverGroup, rollout]));
      const isWorded = /^node group "(?!.*unexpected failure)/s.test(error?.message ?? "");
      if (error && !(error instanceof Killed) && !isWorded) trace.fail("no crash", error.stack!);
      return error;
    };
    const result = this.commands.then(run);
    this.commands = result;
    return result;
  }

  private start(kind: Actor["kind"], killAt?: number) {
    const { stage } = this;
    const { name, clockSkew } = stage.nextProcess(kind);
    stage.trace.note(`${name} of ${this.name} starts`);
    return new VirtualProcess(stage.network.worldOf({ kind, name, group: this.name }), {
      clockSkew,
      kill: stage.killAt(killAt),
      onLog: (level, text) => level === "warn" && stage.trace.note(`${name} warns: ${text}`),
    });
  }
}
