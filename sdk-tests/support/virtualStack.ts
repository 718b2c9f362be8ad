// One node group's stack on a virtual clock. It calls the real providers in the engine's order, with
// no process and no socket, so that a roll of hours takes milliseconds.

import YAML from "yaml";
import type { EngineEvent } from "../../src/automation/engineEvents";
import { autoscalerPool } from "../../src/autoscaler/config";
import { splitIntoPools, type Pool, type Spread } from "../../src/autoscaler/pools";
import type { RenderedUserData } from "../../src/bootstrap";
import { readAsAccepted, templateAsAccepted } from "../../src/components/acceptedGroup";
import { readGroup } from "../../src/components/groupSpec";
import { deletesNodePasswords } from "../../src/plan/reinstall";
import { plain } from "../../src/provider/boundary";
import { ControllerProvider } from "../../src/provider/controller";
import { Host } from "../../src/provider/host";
import { RolloutProvider } from "../../src/provider/rollout";
import { ServerGroupProvider } from "../../src/provider/serverGroup";
import type { CheckedController, RolloutState, ServerGroupState } from "../../src/provider/state";
import { InvalidArgsError } from "../../src/model/errors";
import type { GroupSettings } from "../../src/model/types";
import { UNKNOWN } from "../../src/model/unknown";
import { createSimulator, Random, VirtualClock } from "../../src/testing";
import type { HttpRequest, Simulator, SimulatorOptions, Transport } from "../../src/testing";
import { isInGroup } from "./pools";

export type Args = Record<string, any>;

export interface World extends Simulator {
  readonly clock: VirtualClock;
  /** The `cluster` arg that leads to this world. */
  readonly clusterArgs: Args;
  readonly random: Random;
}

export function createWorld(options: Omit<SimulatorOptions, "clock"> = {}): World {
  const clock = new VirtualClock();
  const simulator = createSimulator({ ...options, clock });
  const kubeconfig = YAML.stringify({
    clusters: [{ name: "sim", cluster: { server: "https://127.0.0.1:6443" } }],
    users: [{ name: "sim", user: { token: simulator.kubernetes.token } }],
    contexts: [{ name: "sim", context: { cluster: "sim", user: "sim" } }],
    "current-context": "sim",
  });
  const { hetzner } = simulator;
  // With no key, every preview warns of root passwords.
  const sshKeys = [hetzner.addSshKey("default").name];
  const clusterArgs = { ...simulator.cluster, kubeconfig, hcloudToken: hetzner.token, sshKeys };
  return { ...simulator, clock, clusterArgs, random: new Random(options.seed).fork() };
}

export class Killed extends Error {}

export interface Call {
  readonly api: "hetzner" | "kubernetes";
  readonly request: HttpRequest;
}

export interface ProcessOptions {
  readonly env?: Record<string, string | undefined>;
  /** By how many milliseconds the machine's clock is ahead of the world's. */
  readonly clockSkew?: number;
  /** The cluster that the kubeconfig leads to, in place of the world's. */
  readonly cluster?: Simulator["kubernetes"];
  /** The code that it installs as a controller. Nothing runs it. */
  readonly bundle?: string;
  /** Asked at each request that changes something, but for leases and Events. */
  readonly kill?: (call: Call) => "before" | "after" | undefined;
  readonly onLog?: (kind: "progress" | "info" | "warn", text: string) => void;
  /** Gets the providers' debug messages as the engine would hand them to a watch. */
  readonly onEvent?: (event: EngineEvent) => void;
}

/** One Pulumi command's provider process. Once killed, it does nothing ever again. */
export class VirtualProcess {
  readonly host: Host;
  readonly serverGroup: ServerGroupProvider;
  readonly rollout: RolloutProvider;
  readonly controller: ControllerProvider;
  readonly log = { progress: [] as string[], info: [] as string[], warn: [] as string[] };
  /** What the real process does when the engine goes away. */
  shutDown?: () => Promise<void>;
  private dead = false;
  private readonly death: Promise<never>;
  private die!: () => void;

  constructor(
    world: World,
    private readonly options: ProcessOptions = {},
  ) {
    this.death = new Promise((_, reject) => (this.die = () => reject(new Killed("killed"))));
    this.death.catch(() => undefined);
    const { clock, random } = world;
    const cluster = options.cluster ?? world.kubernetes;
    const authorization = `Bearer ${cluster.token}`;
    const say = (kind: "progress" | "info" | "warn") => (text: string) => {
      if (text === "" || (kind === "progress" && this.log.progress.at(-1) === text)) return;
      this.log[kind].push(...text.split("\n"));
      options.onLog?.(kind, text);
    };
    let sequence = 0;
    this.host = new Host({
      clock: {
        now: () => clock.now() + (options.clockSkew ?? 0),
        after: (ms, callback) => clock.after(ms, () => this.dead || callback()),
      },
      env: options.env ?? {},
      hetzner: () => this.guard("hetzner", world.hetzner.transport),
      kubernetes: async () =>
        this.guard("kubernetes", (request) =>
          cluster.transport({ ...request, headers: { ...request.headers, authorization } }),
        ),
      log: (urn) => ({
        progress: say("progress"),
        info: say("info"),
        warn: say("warn"),
        debug: (message) =>
          options.onEvent?.({
            sequence: sequence++,
            timestamp: clock.now(),
            diagnosticEvent: { urn, severity: "debug", message },
          }),
        flush: async () => undefined,
      }),
      randomText: (length) => random.string(length),
      setUp: (shutDown) => (this.shutDown = shutDown),
    });
    this.serverGroup = new ServerGroupProvider(this.host);
    this.rollout = new RolloutProvider(this.host);
    this.controller = new ControllerProvider(this.host, () => options.bundle ?? "// the bundle");
  }

  kill() {
    this.dead = true;
    this.die();
  }

  /** Rejects with `Killed` as soon as the process is. */
  race<T>(work: Promise<T>): Promise<T> {
    return Promise.race([work, this.death]);
  }

  private guard(api: Call["api"], transport: Transport): Transport {
    const never = new Promise<never>(() => undefined);
    return async (request) => {
      const mutates = request.method !== "GET" && !/\/leases|\/events$/.test(request.path);
      const when = mutates && !this.dead ? this.options.kill?.({ api, request }) : undefined;
      if (when === "before") this.kill();
      if (this.dead) return never;
      const reply = transport(request);
      if (when === "after") this.kill();
      const response = await reply.catch((error) => (this.dead ? never : Promise.reject(error)));
      return this.dead ? never : response;
    };
  }
}

export interface Result {
  /** Whether any resource was, or would be, created or updated. */
  readonly changed: boolean;
  readonly plan: readonly string[];
  readonly progress: readonly string[];
  readonly info: readonly string[];
  readonly warn: readonly string[];
}

interface Saved<T> {
  id: string;
  inputs: any;
  outputs: T;
}

/** `up`, `preview` and `destroy` drive the clock. Their `…In` forms share a process, or a clock. */
export class VirtualStack {
  serverGroup?: Saved<ServerGroupState>;
  rollout?: Saved<RolloutState>;
  controller?: Saved<CheckedController>;
  /** What an autoscaler has been given. */
  pool?: Pool & Spread;

  constructor(
    readonly world: World,
    readonly name = "workers",
  ) {}

  get groupId(): string {
    return this.serverGroup!.id;
  }

  members() {
    const id = this.serverGroup?.id;
    return this.world.hetzner
      .servers()
      .filter(({ labels, status }) => isInGroup(id, labels) && status !== "deleting");
  }

  /** `args` are a NodeGroup's, over a default cluster, type and location. */
  up(args: Args, options?: ProcessOptions): Promise<Result> {
    return this.world.clock.run(this.upIn(new VirtualProcess(this.world, options), args));
  }

  preview(args: Args, options?: ProcessOptions): Promise<Result> {
    return this.world.clock.run(this.upIn(new VirtualProcess(this.world, options), args, true));
  }

  destroy(options?: ProcessOptions): Promise<VirtualProcess["log"]> {
    return this.world.clock.run(this.destroyIn(new VirtualProcess(this.world, options)));
  }

  /** Adds a server as the autoscaler would, from the last template that it was given. */
  scaleUp(options: { ignoreServerLabels?: boolean; location?: string } = {}) {
    const whole = this.pool!;
    const pools = splitIntoPools(whole, whole).map(autoscalerPool);
    const sizeOf = ({ location }: (typeof pools)[0]) =>
      this.members().filter((server) => server.location === location).length;
    // Unless a pod asks for a location, it grows the smallest pool.
    const pool = options.location
      ? pools.find(({ location }) => location === options.location)!
      : pools.reduce((a, b) => (sizeOf(b) < sizeOf(a) ? b : a));
    return this.world.scaleUp({ ...pool, network: whole.template.networkId }, pool.config, options);
  }

  async upIn(process: VirtualProcess, args: Args, dryRun = false): Promise<Result> {
    const { placementGroupIds = [], firewallId, order, ...given } = args;
    const cluster = { ...this.world.clusterArgs, ...given.cluster };
    const type = given.requirements ? {} : { serverType: "cpx32" };
    const place = given.locations ? {} : { location: "nbg1" };
    const read = readGroup(this.name, { ...type, ...place, ...given, cluster });
    if (read.issues.length > 0) throw new InvalidArgsError(this.name, read.issues);
    const {
      text,
      hash,
      equivalentHashes,
      hashedArgs,
      joinToken,
      forAutoscaler,
      forPools,
      registers,
    } = read.userData as RenderedUserData;
    const common = {
      stateVersion: 1,
      packageDirectory: ".",
      componentUrn: `urn:pulumi:dev::test::hcloud-nodegroup:index:NodeGroup::${this.name}`,
      hcloudToken: cluster.hcloudToken,
      kubeconfig: cluster.kubeconfig,
      userData: text,
      settings: read.settings,
    };

    const own = {
      joinToken,
      userDataHash: hash,
      equivalentHashes,
      userDataHistory: [hashedArgs],
      forAutoscaler: {
        userData: forAutoscaler,
        ...(forPools && { forPools }),
        registers,
        hasSecretSettings: false,
      },
      placementGroupIds,
      firewallId,
      order,
      locationsAsListed: read.parsed.locationsAsListed,
    };
    const first = await this.register(process, "serverGroup", { ...common, ...own }, dryRun);
    const { template, clusterUid = UNKNOWN, canary, accepted } = first.outputs;
    const groupId = this.serverGroup?.id ?? UNKNOWN;
    if (!dryRun) {
      const { settings, userData } = readAsAccepted(read, accepted);
      this.pool = {
        ...(settings as GroupSettings),
        groupId,
        template: templateAsAccepted(template, accepted),
        userData: (userData as RenderedUserData).forAutoscaler,
        userDataIn: (userData as RenderedUserData).forPools,
      };
    }
    const second = await this.register(
      process,
      "rollout",
      { ...common, groupId, template, clusterUid, canary, accepted },
      dryRun,
    );

    let changed = first.changed || second.changed;
    const { controller, rollingUpdate } = read.settings as GroupSettings;
    if (controller?.install) {
      const { userData: _userData, settings: _settings, ...access } = common;
      const { healthChecks = [] } = rollingUpdate;
      const options = read.controllerOptions;
      const rights = deletesNodePasswords(read.settings as GroupSettings) && {
        deletesNodePasswords: true,
      };
      const news = { ...access, groupId, options, healthChecks, ...rights };
      changed = (await this.register(process, "controller", news, dryRun)).changed || changed;
    } else if (this.controller) {
      changed = true;
      if (!dryRun) await this.remove(process, "controller");
    }
    return { changed, plan: second.inputs.plan, ...process.log };
  }

  async destroyIn(process: VirtualProcess) {
    await this.remove(process, "controller");
    this.rollout = undefined;
    await this.remove(process, "serverGroup");
    return process.log;
  }

  private async remove(process: VirtualProcess, kind: "serverGroup" | "controller") {
    const saved: Saved<any> | undefined = this[kind];
    if (saved) await process.race(process[kind].delete(saved.id, saved.outputs));
    this[kind] = undefined;
  }

  private async register(
    process: VirtualProcess,
    kind: "serverGroup" | "rollout" | "controller",
    news: Args,
    dryRun: boolean,
  ) {
    const provider: any = process[kind];
    const saved: Saved<any> | undefined = this[kind];
    const { inputs, failures } = await process.race<any>(
      provider.check(saved?.inputs ?? {}, plain(news)),
    );
    if (failures) throw new Error(failures[0].reason);

    if (saved && !(await provider.diff(saved.id, saved.outputs, inputs)).changes) {
      if (!dryRun) saved.inputs = inputs;
      return { changed: false, inputs, outputs: saved.outputs };
    }
    if (dryRun) return { changed: true, inputs, outputs: inputs };
    const work = saved ? provider.update(saved.id, saved.outputs, inputs) : provider.create(inputs);
    const { id = saved?.id, outs } = await process.race<any>(work);
    this[kind] = { id, inputs, outputs: outs };
    return { changed: true, inputs, outputs: outs };
  }
}
