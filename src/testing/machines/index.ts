import { type Agent, readUserData } from "../agents";
import type { Clock } from "../clock";
import type { HetznerCloud, SimulatedServer } from "../hetzner";
import type { Transport } from "../http";
import { delayOf, Timers } from "../timers";
import { readyStatus } from "../kubernetes/objects";
import { attachedName } from "../kubernetes/volumes";
import { Admission } from "./admission";
import { Client } from "./client";
import { NodePassword } from "./nodePassword";
import type { Registration } from "./nodes";
import { Health, healthPatch, initializationPatch, newNode, volumePatch } from "./nodes";
import { runHeartbeats, runPods } from "./podRunner";
import type { Machine, MachineDurations, MachineFaults, MachinesOptions, ServerRef } from "./types";

export type * from "./types";
export type { Registration };
export { JOIN_SERVER, JOIN_TOKEN } from "./admission";
export type { ApiServer } from "./client";

/** What machines run on, and what they join. */
export interface MachineSurroundings {
  readonly clock: Clock;
  readonly hetzner: HetznerCloud;
  /** Any Kubernetes API, with an administrator's rights. */
  readonly kubernetes: Transport;
  /** Whether to start and stop the pods of the Nodes, which a real control plane leaves to kubelets. */
  readonly runPods: boolean;
}

/** What a machine runs. One that was joined by hand has no known `kind`. */
type Install = Registration & Partial<Pick<Agent, "kind">>;

interface Entry extends Machine {
  state: Machine["state"];
  failure?: string;
  /** Set once it has joined. Until it is wiped, it has its own credentials and needs no token. */
  registration?: Install;
  /** Whether it has ever had a Node, which a wipe does not take away. */
  hadNode?: boolean;
  /** How often its disk has been wiped. */
  wipes: number;
  /** Cancels the boot or the loss that is under way. */
  cancel?: () => void;
  /** Its requests go out one after another. */
  work: Promise<void>;
}

/** How soon k3s and RKE2 try again with a node password that was rejected. */
const PASSWORD_RETRY = 5000;

const PLAIN: Registration = {
  labels: {},
  taints: [],
  setsProviderId: true,
  externalCloudProvider: false,
};

/** The machines behind the simulated servers. Each boots from its own user data into a Node. */
export class Machines {
  /** Hooks that make machines misbehave. */
  readonly faults: MachineFaults = {};

  private readonly entries = new Map<number, Entry>();
  private readonly hetzner: HetznerCloud;
  private readonly timers: Timers;
  private readonly admin: Client;
  private readonly admission: Admission;
  private hasCni: boolean;
  private hasCloudController: boolean;

  constructor(
    surroundings: MachineSurroundings,
    private readonly options: MachinesOptions = {},
  ) {
    const { hetzner, kubernetes, clock } = surroundings;
    this.hetzner = hetzner;
    this.timers = new Timers(clock);
    this.admin = new Client(kubernetes, this.timers);
    this.admission = new Admission(options.acceptAnyToken ?? false);
    this.hasCni = options.cni ?? true;
    this.hasCloudController = options.cloudController ?? false;
    hetzner.onPowerOn((server) => this.boot(this.entry(server)));
    hetzner.onPowerOff((server) => this.halt(this.entry(server)));
    hetzner.onWipe((server) => this.wipe(this.entry(server)));
    hetzner.onGone((server) => this.collect(this.entry(server)));
    if (surroundings.runPods) {
      void runPods(this.admin, this.timers, () => this.nodeStates());
      void runHeartbeats(this.admin, this.timers, () => this.nodeStates());
    }
  }

  /** The machine of every server that has run, also of those that are gone. */
  all(): Machine[] {
    return [...this.entries.values()];
  }

  /** The machine of a server, once that has run. */
  get(server: ServerRef): Machine | undefined {
    if (typeof server === "string") return this.all().findLast((m) => m.server.name === server);
    return this.entries.get(typeof server === "number" ? server : server.id);
  }

  /** Lets agents join with this token too. */
  acceptToken(token: string): void {
    this.admission.tokens.add(token);
  }

  /** From now on, no agent joins with this token. Those that have joined stay. */
  revokeToken(token: string): void {
    this.admission.tokens.delete(token);
  }

  /** Lets agents join at this URL or `host:port` too. */
  acceptEndpoint(endpoint: string): void {
    this.admission.addEndpoint(endpoint);
  }

  /** Installs or removes the network plugin. Resolves when the Nodes show it. */
  async setCni(installed: boolean): Promise<void> {
    this.hasCni = installed;
    await Promise.all(this.registered().map((entry) => this.report(entry)));
  }

  /** Starts or stops the cloud controller. Resolves when it has initialized the waiting Nodes. */
  async setCloudController(running: boolean): Promise<void> {
    this.hasCloudController = running;
    await Promise.all(this.registered().map((entry) => this.initialize(entry)));
  }

  /** Registers a running server's Node now, whatever its user data, as if joined by hand. */
  join(server: ServerRef, registration: Partial<Registration> = {}): Promise<void> {
    const entry = this.require(server);
    entry.cancel?.();
    return this.register(entry, { ...PLAIN, ...registration });
  }

  /** Stops the kubelet while the server runs on. Resolves when the Node's condition is Unknown. */
  kill(server: ServerRef): Promise<void> {
    const entry = this.require(server);
    entry.cancel?.();
    if (entry.state !== "off") entry.state = "dead";
    return this.report(entry);
  }

  /** Like `kill`, and the server ignores an ACPI shutdown too. A reset cures both. */
  hang(server: ServerRef): Promise<void> {
    this.hetzner.freeze(this.require(server).server.id);
    return this.kill(server);
  }

  /** Starts a killed kubelet again. Resolves when the Node shows it. */
  async revive(server: ServerRef): Promise<void> {
    const entry = this.require(server);
    if (entry.state === "dead") await this.start(entry);
  }

  /** Attaches a volume to the Node that no drain frees. */
  holdVolume(server: ServerRef): Promise<void> {
    return this.setVolume(this.require(server), true);
  }

  /** Detaches the volume of `holdVolume`. */
  releaseVolume(server: ServerRef): Promise<void> {
    return this.setVolume(this.require(server), false);
  }

  /** Cancels what is under way, so that no timer keeps the process alive. */
  close(): void {
    this.timers.stop();
  }

  private entry(server: SimulatedServer): Entry {
    const entry = this.entries.get(server.id) ?? {
      server,
      state: "off",
      wipes: 0,
      work: Promise.resolve(),
    };
    this.entries.set(server.id, entry);
    return entry;
  }

  private require(server: ServerRef): Entry {
    const machine = this.get(server);
    if (machine) return this.entry(machine.server);
    throw new Error(`server ${typeof server === "object" ? server.name : server} has never run`);
  }

  private registered(): Entry[] {
    return [...this.entries.values()].filter((entry) => entry.hadNode);
  }

  private nodeStates(): Map<string, string> {
    return new Map(this.registered().map((each) => [each.server.name, this.health(each).status]));
  }

  private health({ state }: Entry): Health {
    if (state !== "joined") return Health.lost;
    return this.hasCni ? Health.ready : Health.noCni;
  }

  /** By the clock of whoever reports its health: its kubelet, or else the node controller. */
  private timeOn({ state, server }: Entry): number {
    const skew = state === "joined" ? this.faults.clockSkew?.(server) : undefined;
    return this.timers.now() + (skew ?? 0);
  }

  private after(
    duration: keyof MachineDurations,
    entry: Entry,
    act: () => Promise<void>,
  ): () => void {
    const ms = delayOf(this.options.durations?.[duration] ?? 100, entry.server);
    return this.timers.after(ms, () => void act());
  }

  private enqueue(entry: Entry, step: () => Promise<unknown>): Promise<void> {
    entry.work = entry.work.then(step).then(
      () => undefined,
      (error: Error) => this.fail(entry, error.message),
    );
    return entry.work;
  }

  private fail(entry: Entry, failure: string): void {
    if (entry.state !== "off") entry.state = "failed";
    entry.failure = failure;
  }

  private boot(entry: Entry): void {
    entry.cancel?.();
    if (entry.registration && this.faults.neverRecover?.(entry.server)) {
      entry.cancel = this.after("nodeLost", entry, () => this.report(entry));
      entry.state = "dead";
      return this.hetzner.freeze(entry.server.id);
    }
    entry.state = "booting";
    entry.cancel = this.after("join", entry, () => this.start(entry));
  }

  private async start(entry: Entry): Promise<void> {
    const outcome = entry.registration ?? this.configure(entry.server);
    if ("failure" in outcome) this.fail(entry, outcome.failure);
    else await this.register(entry, outcome);
  }

  private configure(server: SimulatedServer): Install | { failure: string } {
    if (server.unbootable) return { failure: "its disk holds no system" };
    if (this.faults.neverJoin?.(server)) return { failure: "it hangs" };
    const agent = this.faults.readUserData?.(server) ?? readUserData(server.userData);
    if (!agent) {
      const joins = server.userData !== "" && this.options.customUserData !== "fail";
      return joins ? PLAIN : { failure: "its user data starts no agent" };
    }
    const failure = "failure" in agent ? agent.failure : this.admission.refusal(agent);
    return failure === undefined ? agent : { failure };
  }

  private register(entry: Entry, registration: Install): Promise<void> {
    const { server } = entry;
    entry.state = "joined";
    entry.failure = undefined;
    return this.enqueue(entry, async () => {
      // A machine that goes off while the API server is down must not register afterwards.
      const kubelet = this.admin.asNode(server.name);
      const stale = await kubelet.node(server.name);
      if (entry.state !== "joined") return;
      const isFresh = !entry.registration;
      if (isFresh && registration.kind === "kubeadm" && stale && readyStatus(stale) === "True") {
        throw new Error("kubeadm finds a Ready Node of its name in the cluster");
      }
      const password =
        isFresh || !stale
          ? NodePassword.of(this.admin, registration.kind, server, entry.wipes)
          : undefined;
      if (password && !(await password.present())) return this.retry(entry);
      const node = newNode(server, registration, this.health(entry), this.timeOn(entry));
      const { status, body } = await kubelet.send("POST", "/api/v1/nodes", node);
      if (status !== 201 && status !== 409) throw new Error(`its Node is refused: ${body.message}`);
      entry.registration = registration;
      entry.hadNode = true;
      if (status === 409) {
        // A kubelet takes over the status of a Node that exists. Labels, taints and cordon stay.
        const { nodeInfo } = node.status ?? {};
        if (isFresh) await kubelet.editNode(server.name, () => ({ status: { nodeInfo } }));
        await this.patchHealth(entry);
      }
      await password?.tieToNode();
      if (registration.externalCloudProvider) {
        this.after("cloudController", entry, () => this.initialize(entry));
      }
    });
  }

  private retry(entry: Entry): void {
    if (entry.state !== "joined") return;
    this.fail(entry, "its node password is rejected");
    entry.cancel = this.timers.after(PASSWORD_RETRY, () => void this.start(entry));
  }

  private wipe(entry: Entry): void {
    entry.registration = undefined;
    entry.wipes++;
    // The next boot is not the old kubelet's, so it does not call off the loss of the Node.
    entry.cancel = undefined;
  }

  private halt(entry: Entry): void {
    entry.cancel?.();
    entry.state = "off";
    entry.cancel = this.after("nodeLost", entry, () => this.report(entry));
  }

  private report(entry: Entry): Promise<void> {
    return this.enqueue(entry, () => this.patchHealth(entry));
  }

  private async patchHealth(entry: Entry): Promise<void> {
    if (!entry.hadNode) return;
    const { name } = entry.server;
    // A dead kubelet cannot report its own death. The node controller does.
    const client = entry.state === "joined" ? this.admin.asNode(name) : this.admin;
    await client.editNode(name, (node) =>
      healthPatch(node, this.health(entry), this.timeOn(entry)),
    );
  }

  private async initialize(entry: Entry): Promise<void> {
    const { server } = entry;
    if (!this.hasCloudController) return;
    await this.enqueue(entry, () =>
      this.admin.editNode(server.name, (node) => initializationPatch(node, server)),
    );
  }

  private collect(entry: Entry): void {
    this.after("cloudController", entry, async () => {
      if (!this.hasCloudController || !entry.hadNode) return;
      const path = `/api/v1/nodes/${entry.server.name}`;
      await this.enqueue(entry, () => this.admin.send("DELETE", path));
    });
  }

  private setVolume(entry: Entry, attached: boolean): Promise<void> {
    const { name, id } = entry.server;
    return this.enqueue(entry, () =>
      this.admin.editNode(name, (node) => volumePatch(node, attachedName(`held-${id}`), attached)),
    );
  }
}
