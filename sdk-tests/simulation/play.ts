// Plays one scenario against the real providers, and throws a readable trace if a promise breaks.

import { expect } from "chai";
import { JOIN_SERVER, JOIN_TOKEN, KubernetesCluster, Random } from "../../src/testing";
import type { SimulatedServer } from "../../src/testing";
import type { Args, Call, ProcessOptions } from "../support/virtualStack";
import { createWorld, Killed, VirtualProcess, VirtualStack } from "../support/virtualStack";
import { InvariantChecker, isFailedCanary } from "./invariantChecker";
import { LocalData } from "./localData";
import { listedIn } from "./locationChecker";
import { UNBALANCING } from "./locationDraw";
import { BAD_SERVER, NEW_TOKEN, type Scenario, type Trouble } from "./scenario";
import { FaultInjector } from "./faultInjector";
import { injectFlaw } from "./flaws";
import { runHealthSource } from "./healthSource";
import { Pauser } from "./pauser";
import { withStrategy } from "./rebuildDraw";
import { Setting, withPlacementGroups } from "./setting";
import { APP } from "./workloadChecker";

const DAY = 86_400_000;

const inTurn = (skews: number[] = [0], turn: number) => skews[turn % skews.length];

/** Returns whether the kill struck, which it does not when the run makes fewer calls. */
export async function play(scenario: Scenario): Promise<{ killed: boolean; trace: string[] }> {
  const game = new Game(scenario);
  try {
    await game.play();
    game.checker.rebuilds?.judgeText("a log or an error", game.checker.trace.join());
    expect(game.checker.broken).to.deep.equal([]);
    return { killed: game.killed, trace: game.checker.trace };
  } catch (error) {
    const cause = game.checker.broken[0] ?? (error as Error).message;
    const replay = `Replay: npm run simulate:seeds -- --seed ${scenario.seed}`;
    throw new Error(
      [
        `seed ${scenario.seed}: ${cause}`,
        JSON.stringify(scenario),
        ...game.checker.trace,
        replay,
      ].join("\n"),
    );
  } finally {
    game.world.close();
  }
}

class Game {
  readonly world;
  readonly stack;
  readonly checker;
  readonly injector;
  readonly pauser;
  killed = false;
  private runs = 0;
  private readonly scenario: Scenario;
  private readonly setting;

  constructor(scenario: Scenario) {
    const random = new Random(scenario.seed + 1);
    const about = (seconds: number) => () => random.int(seconds * 500, seconds * 1500);
    this.world = createWorld({
      seed: scenario.seed,
      hetzner: {
        durations: { create: about(3), shutdown: about(1), delete: about(2), rebuild: about(4) },
      },
      kubernetes: {
        durations: {
          podStart: about(1),
          podStop: about(1),
          volumeDetach: about(1),
          orphanedPods: scenario.rebuild?.orphanedPods,
        },
      },
      machines: {
        durations: { join: about(4), nodeLost: about(5) },
        cloudController: random.chance(0.3) || scenario.before.cluster.externalCloudProvider,
      },
    });
    this.world.hetzner.addNetwork("private");
    this.world.machines.faults.clockSkew = ({ id }) => inTurn(scenario.skews?.kubelets, id);
    this.scenario = scenario.spread ? withPlacementGroups(this.world, scenario) : scenario;
    this.stack = new VirtualStack(this.world);
    this.checker = new InvariantChecker(this.world, this.stack, scenario);
    this.setting = new Setting(this.world, this.stack, this.checker, scenario);
    this.injector = new FaultInjector(this.world, this.stack, this.checker, scenario);
    this.pauser = new Pauser(this.stack, this.checker, scenario);
  }

  async play() {
    const { scenario, stack, world } = this;
    const bystanders = await this.setting.addBystanders();
    if (scenario.before.rollingUpdate.healthChecks)
      runHealthSource(world, this.checker, scenario.seed);
    if (!scenario.firstUp) {
      await this.up(scenario.before);
      await this.setting.populate();
    }
    const old = stack.members();
    this.checker.locations?.rests();
    const sizeBefore = old.length;
    const readyBefore = world.kubernetes.availableReplicas(APP);
    if (scenario.change === "expiry") await world.clock.advance(2 * DAY);
    const after = scenario.firstUp ? scenario.before : this.change();
    if (scenario.mistake && sizeBefore > 0) await this.makeMistake(after);

    if (scenario.adoptee) await this.setting.addAdoptee();
    if (scenario.flaw) injectFlaw(scenario.flaw, world, this.checker, scenario.seed);
    const localData = new LocalData(world, stack, this.checker);
    localData.begin(scenario.seed, scenario.localVolumes);
    this.injector.begin();
    this.pauser.begin();
    await this.troubledUp({
      ...after,
      rollingUpdate: {
        ...after.rollingUpdate,
        ...scenario.brake,
        ...(scenario.rebuild?.replacesIn === "the troubled run" && { strategy: "replace" }),
      },
    });
    localData.clear();
    await this.injector.clear();
    await this.pauser.clear();
    this.setting.removeUnadopted();
    if (scenario.flaw) await this.judgeFlaw(after, readyBefore);

    if (scenario.then !== "destroy") {
      const back = scenario.then === "revert" || this.isBad;
      const args = this.lastArgs(back ? scenario.before : after);
      await this.settle(args);
      const resized =
        back && after.minSize + "-" + after.maxSize !== args.minSize + "-" + args.maxSize;
      const mayHaveGrown = localData.mayHaveGrownGroup || scenario.adoptee;
      if (!this.injector.changedSize && !mayHaveGrown && !resized) {
        const size = Math.min(Math.max(sizeBefore, args.minSize), args.maxSize);
        expect(stack.members().length, "the group kept its size").to.equal(size);
        this.judgeKept(old, Math.min(size, after.maxSize));
      }
      this.judgeBalance(resized);
    }

    await this.destroy();
    expect(
      world.hetzner.servers().map(({ name }) => name),
      "what is still billed",
    ).to.have.members(bystanders);
    expect(
      world.kubernetes.nodes().map(({ metadata }) => metadata.name),
      "Nodes",
    ).to.have.members(bystanders.slice(0, 2));
    expect(world.kubernetes.configMaps(), "ConfigMaps").to.deep.equal([]);
  }

  private get isBad() {
    return this.scenario.change === "bad template" || this.scenario.flaw !== undefined;
  }

  private lastArgs(args: Args) {
    const { replacesIn, thirdTemplate } = this.scenario.rebuild ?? {};
    const last = thirdTemplate ? { ...args, kubeletArgs: { "max-pods": "150" } } : args;
    return replacesIn === "the last run" ? withStrategy(last, "replace") : last;
  }

  /** Nothing asks for another server in place of an old one. */
  private get keepsServers() {
    const { rebuild, change, troubles, flaw } = this.scenario;
    const hasDeaths = troubles.includes("nodes die") || flaw === "dies";
    return rebuild !== undefined && !rebuild.replacesIn && change !== "type" && !hasDeaths;
  }

  /** Even a shrink in mid-roll takes a spare before it takes a server that is to be kept. */
  private judgeKept(old: SimulatedServer[], leastSize: number) {
    if (!this.keepsServers || this.scenario.locations) return;
    const kept = old.filter((server) => this.stack.members().includes(server));
    expect(kept.length, "servers that were kept").to.be.at.least(Math.min(old.length, leastSize));
  }

  private judgeBalance(wasResizedTwice: boolean) {
    const { locations } = this.checker;
    const { troubles, localVolumes, adoptee, flaw, change, rebuild } = this.scenario;
    const isDisturbed = troubles.some((each) => UNBALANCING.includes(each));
    if (!locations || isDisturbed || localVolumes || adoptee || flaw === "dies") return;
    // A removal whose canary has failed was never accepted, so its revert adds no location.
    const { before, after } = this.scenario;
    if (this.isBad && listedIn(before).some((name) => !listedIn(after).includes(name))) return;
    expect(locations.whyUneven(), "balance").to.equal(undefined);
    if (wasResizedTwice) return;
    locations.judgeMoves(this.keepsServers || (change === "none" && !rebuild));
  }

  /** The other locations take the share of one that is sold out, but for its volumes. */
  private isMadeUpFor(trouble: Trouble, args: Args) {
    const { locations } = this.checker;
    const hasOthers = listedIn(args).some((name) => name !== "nbg1");
    return trouble === "sold out" && hasOthers && !locations?.hasHadVolumeIn("nbg1");
  }

  /** A rebuild with no surge orders nothing, so no lack of servers stops it. */
  private troublesFor(args: Args) {
    const { troubles, adoptee, localVolumes } = this.scenario;
    const size = this.stack.members().length;
    const mayReplace = adoptee || !this.keepsServers || this.checker.locations?.hasChanged;
    // If every server is held, a throwaway tries the template.
    const isInPlace = args.rollingUpdate.maxSurge === 0 && !mayReplace && !localVolumes;
    if (!isInPlace || size === 0 || size < args.minSize || args.maxSize === 0) return troubles;
    return troubles.filter((each) => !["sold out", "withdrawn", "quota is full"].includes(each));
  }

  private change(): Args {
    const { change, after } = this.scenario;
    const joining = (server: string, token: string) => ({
      ...after,
      cluster: { ...after.cluster, bootstrap: { k3s: { server, token } } },
    });
    if (change === "marks") {
      for (const server of this.stack.members().slice(1)) {
        server.labels = { ...server.labels, "hcloud-nodegroup/needs-update": "" };
        this.checker.rebuilds?.marks(server);
      }
    }
    if (change === "bad template") return joining(BAD_SERVER, JOIN_TOKEN);
    if (change !== "token") return after;
    this.world.machines.acceptToken(NEW_TOKEN);
    return joining(JOIN_SERVER, NEW_TOKEN);
  }

  /** Promise 7. The state is put back, as the user would put the right credentials back. */
  private async makeMistake(args: Args) {
    const { world, stack } = this;
    const members = stack.members().map(({ id }) => id);
    const saved = structuredClone([stack.serverGroup, stack.rollout, stack.pool] as const);
    this.checker.note(`mistake: ${this.scenario.mistake}`);
    if (this.scenario.mistake === "another project's token") {
      const cluster = { ...args.cluster, hcloudToken: world.hetzner.addForeignToken() };
      const error = await this.up({ ...args, cluster }).catch((failure) => failure);
      expect(error.message).to.include("another project's");
    } else {
      const cluster = new KubernetesCluster({ clock: world.clock, random: world.random.fork() });
      const error = await this.up(args, { cluster }).catch((failure) => failure);
      expect(error.message).to.include("another cluster");
      cluster.close();
    }
    expect(
      stack.members().map(({ id }) => id),
      "members after the mistake",
    ).to.include.members(members);
    [stack.serverGroup, stack.rollout, stack.pool] = saved;
  }

  private async troubledUp(args: Args) {
    const { scenario, stack, world } = this;
    const before = {
      hash: stack.pool?.template.userDataHash,
      ids: stack.members().map(({ id }) => id),
    };
    let calls = 0;
    const kill = ({ request }: Call) => {
      if (scenario.kill?.fromShutdown && calls === 0 && !request.path.endsWith("/shutdown")) return;
      return ++calls === scenario.kill?.call ? scenario.kill.when : undefined;
    };
    const hasTwin = this.injector.has("second run") && stack.serverGroup;
    const runs = [this.startUp(args, { kill }, hasTwin ? 2 : 1)];
    const troubles = this.troublesFor(args);
    if (hasTwin) {
      const twin = Object.assign(
        new VirtualStack(world),
        structuredClone({ serverGroup: stack.serverGroup, rollout: stack.rollout }),
      );
      runs.push(twin.upIn(new VirtualProcess(world, this.nextMachine()), args));
    }

    const results = await world.clock.run(Promise.allSettled(runs), DAY);
    for (const result of results) {
      if (result.status === "fulfilled") continue;
      this.killed ||= result.reason instanceof Killed;
      this.checker.note(`up failed: ${result.reason.message}`);
      expect(result.reason.message)
        .to.match(/^(killed|node group "workers")/)
        .and.not.include("unexpected failure");
      const isTroubled = troubles.some((each) => !this.isMadeUpFor(each, args));
      const excused = this.killed || isTroubled || this.isBad;
      expect(excused, "nothing was wrong, yet up failed").to.equal(true);
    }
    if (scenario.change === "bad template" && !scenario.firstUp)
      this.judgeBadTemplate(args, before);
  }

  /** Promise 10: however often it is tried, a flawed template costs one node's pods at most. */
  private async judgeFlaw(args: Args, readyBefore: number) {
    const { scenario, world } = this;
    if (scenario.then === "up") {
      await this.up(args).catch(({ message }) => this.checker.note(`up failed: ${message}`));
    }
    // By then the cluster has given up the pods of a dead node.
    await world.clock.advance(6 * 60_000);
    const isAlone = scenario.troubles.length === 0 && scenario.flaw !== "dies";
    const { replicas } = this.setting;
    if (!isAlone || args.maxSize < replicas) return;
    const hasEnded = scenario.then === "up" || !this.killed;
    // A rollback cannot give back a node that went first, nor take one that the group lacked.
    const isUndone = args.rollingUpdate.maxSurge !== 0 && args.minSize <= replicas && hasEnded;
    const lost = isUndone ? 0 : this.checker.workloads.mostOnOneNode;
    expect(world.kubernetes.availableReplicas(APP), "Ready pods").to.be.at.least(
      readyBefore - lost,
    );
  }

  /** Promise 4. */
  private judgeBadTemplate(args: Args, before: { hash?: string; ids: number[] }) {
    const { scenario, stack, world } = this;
    const tried = world.machines.all().filter(({ server }) => server.userData.includes(BAD_SERVER));
    const isUndisturbed = scenario.troubles.length === 0 && !this.killed && !scenario.mistake;
    if (args.maxSize > 0) {
      expect(stack.pool?.template.userDataHash, "the autoscaler's template").to.equal(before.hash);
    }
    if (!isUndisturbed || this.pauser.hasStruck || args.maxSize === 0) return;

    expect(tried.length, "canaries").to.equal(1);
    const left = stack
      .members()
      .filter((each) => each !== this.checker.adoptee && !isFailedCanary(each))
      .map(({ id }) => id);
    expect(before.ids).to.include.members(left);
    const lost = args.rollingUpdate.maxSurge === 0 ? 1 : 0;
    const wiped = stack.members().filter((server) => this.checker.rebuilds?.isRebuilt(server));
    expect(wiped.length, "wiped servers").to.be.at.most(lost);
    expect(stack.members().length, "old servers").to.be.at.least(
      Math.min(before.ids.length, args.maxSize) - lost,
    );
  }

  /** Promise 5: with nothing wrong any more, one `up` reaches the end, and the next has nothing to do. */
  private async settle(args: Args) {
    const { stack, world } = this;
    // Servers that will never join are only known as such once they have had their time.
    if (this.scenario.troubles.length > 0) await world.clock.advance(10_000);
    await this.up(args);
    this.checker.judgeEnd(args);
    await world.clock.advance(5000);
    if (stack.members().length > 0)
      expect(world.kubernetes.availableReplicas(APP), "Ready pods").to.equal(this.setting.replicas);
    expect(await stack.preview(args, this.nextMachine()), "the next preview").to.deep.include({
      plan: [],
      changed: false,
    });
    for (const node of this.setting.theirs.flatMap((name) => world.kubernetes.node(name) ?? [])) {
      // They were the old Node's.
      if (this.checker.rebuilds?.hasLostNode(node.metadata.name)) continue;
      expect(node.metadata.labels, "others' labels").to.include({ theirs: "yes" });
      expect(
        node.spec?.taints?.map(({ key }) => key),
        "others' taints",
      ).to.include("theirs");
    }
  }

  private async destroy() {
    this.checker.note("destroy");
    this.checker.destroyStarts();
    this.world.kubernetes.setBudget(APP, undefined);
    await this.stack.destroy({ ...this.nextMachine(), onLog: this.log });
  }

  private up(args: Args, options?: ProcessOptions) {
    return this.world.clock.run(this.startUp(args, options), DAY);
  }

  private async startUp(args: Args, options?: ProcessOptions, runs?: number) {
    this.checker.note("up");
    this.checker.runStarts(args, runs);
    const process = new VirtualProcess(this.world, {
      ...options,
      ...this.nextMachine(),
      onLog: this.log,
      onEvent: (event) => this.checker.rebuilds?.judgeText("an event", JSON.stringify(event)),
    });
    const result = await this.stack.upIn(process, args).finally(() => {
      const { serverGroup, rollout } = this.stack;
      this.checker.rebuilds?.judgeText("the state", JSON.stringify([serverGroup, rollout]));
    });
    if (runs !== 2) this.checker.judgeSuccess();
    return result;
  }

  private nextMachine(): ProcessOptions {
    return { clockSkew: inTurn(this.scenario.skews?.runs, this.runs++) };
  }

  private readonly log = (kind: string, text: string) =>
    this.checker.note(`[${kind}] ${text.replaceAll("\n", " | ")}`);
}
