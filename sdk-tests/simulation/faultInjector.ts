// Makes a scenario's troubles happen, and ends them.

import { Random } from "../../src/testing";
import type { HetznerFault, KubernetesFault, SimulatedServer, Transport } from "../../src/testing";
import type { VirtualStack, World } from "../support/virtualStack";
import { FLAWED_IMAGE, hasFlawedTemplate } from "./flaws";
import type { InvariantChecker } from "./invariantChecker";
import { RebuildFaults } from "./rebuildFaults";
import type { Scenario, Trouble } from "./scenario";
import { APP } from "./workloadChecker";

const BROKEN_CONNECTIONS = [
  { kind: "lose-reply" },
  { kind: "lose-reply" },
  { kind: "drop" },
  { kind: "hang" },
  { kind: "gateway", status: 502 },
] as const;
export const HETZNER_FAULTS: readonly HetznerFault[] = [
  ...BROKEN_CONNECTIONS,
  ...["rate_limit_exceeded", "server_error", "locked", "conflict"].map((code) => ({
    kind: "error" as const,
    code,
  })),
];
export const KUBERNETES_FAULTS: readonly KubernetesFault[] = [
  ...BROKEN_CONNECTIONS,
  ...[429, 500, 503].map((status) => ({ kind: "error" as const, status })),
];
const TYPES = ["cpx32", "cpx42"];

export class FaultInjector {
  /** Whether servers have been added or removed behind the product's back. */
  changedSize = false;
  private active = new Set<Trouble>();
  private readonly pending: Promise<unknown>[] = [];
  private readonly timers: (() => void)[] = [];
  private readonly random: Random;
  private readonly randomForEvents: Random;

  constructor(
    private readonly world: World,
    private readonly stack: VirtualStack,
    private readonly checker: InvariantChecker,
    private readonly scenario: Scenario,
  ) {
    const { hetzner, kubernetes, machines } = world;
    const random = (this.random = world.random.fork());
    this.randomForEvents = new Random(scenario.seed);
    const strikes = (trouble: Trouble, chance: number) =>
      this.active.has(trouble) && random.chance(chance);
    const told = <T>(fault: T, what: string) => (
      checker.note(`fault: ${JSON.stringify(fault)} for ${what}`),
      fault
    );

    const rebuilds =
      scenario.rebuild &&
      new RebuildFaults(
        world,
        scenario.rebuild,
        new Random(scenario.seed + 16_002),
        (trouble) => this.has(trouble),
        (text) => checker.note(text),
      );

    for (const api of [hetzner, kubernetes])
      Object.assign(api, { transport: this.between(api.transport) });
    hetzner.faults.request = (call) => {
      if (call.userAgent !== "pulumi-hcloud-nodegroup") return undefined;
      const [first] = stack.members();
      if (first && /^\/servers\?.*&page=2/.test(call.path) && strikes("pages shift", 0.2)) {
        this.active.delete("pages shift");
        checker.note(`fault: ${first.name} vanishes between two pages`);
        this.vanish(first);
      }
      const fault = strikes("flaky Hetzner", 0.15)
        ? told(random.pick(HETZNER_FAULTS), call.route)
        : rebuilds?.faultFor(call);
      if (!fault || fault.kind === "lose-reply") checker.judgeHetzner(call);
      return fault;
    };
    kubernetes.faults.request = (call) => {
      const what = `${call.method} ${call.path}`;
      const dice = this.randomFor(call);
      const fault =
        this.has("flaky API server") && dice.chance(0.06)
          ? told(dice.pick(KUBERNETES_FAULTS), what)
          : undefined;
      if (!fault || fault.kind === "lose-reply") checker.judgeKubernetes(call);
      return fault;
    };
    hetzner.faults.create = ({ name }) =>
      strikes("creates fail after 201", 0.3)
        ? told(random.pick(["off", "vanish"] as const), name)
        : undefined;
    hetzner.faults.ignoreShutdown = ({ name }) =>
      strikes("shutdowns are ignored", 0.3) && Boolean(told("no shutdown", name));
    machines.faults.neverJoin = ({ name }) =>
      strikes("nodes never join", 0.3) && Boolean(told("never joins", name));
  }

  has(trouble: Trouble) {
    return this.active.has(trouble);
  }

  begin() {
    const { hetzner, kubernetes, machines } = this.world;
    const { random } = this;
    this.active = new Set(this.scenario.troubles);
    const withNode = () => this.stack.members().filter(({ name }) => kubernetes.node(name));

    for (const type of TYPES) {
      if (this.has("sold out")) hetzner.setStock(type, "sold-out", "nbg1");
      if (this.has("withdrawn")) this.sometime(() => hetzner.setStock(type, "withdrawn", "nbg1"));
    }
    if (this.has("the image is unavailable")) this.sometime(() => this.setImages("unavailable"));
    if (this.has("quota is full"))
      hetzner.serverLimit = hetzner.servers().length + random.int(0, 1);
    if (this.has("budget blocks")) kubernetes.setBudget(APP, { maxUnavailable: 0 });
    if (this.has("API server restarts")) {
      this.sometime(
        () => (
          this.checker.note("fault: the API server restarts"),
          kubernetes.restart(random.int(1, 30) * 1000)
        ),
      );
      this.sometime(() => kubernetes.endWatches());
    }
    this.strike(
      "delete protection",
      () => this.stack.members(),
      (server) => {
        server.protected = true;
        this.checker.rebuilds?.protects(server);
      },
    );
    this.strike("volumes stick", withNode, (server) => machines.holdVolume(server));
    this.strike("nodes die", withNode, (server) => {
      this.checker.nodeGoesDown();
      return machines.kill(server);
    });
    this.strike(
      "servers vanish",
      () => this.stack.members(),
      (server) => this.vanish(server),
    );
    if (this.has("autoscaler at work"))
      for (let i = 0; i < 3; i++) this.sometime(() => this.autoscale(withNode()));
  }

  /** Ends every trouble, and mends what only a person could. */
  async clear() {
    const { hetzner, kubernetes, machines, clock } = this.world;
    this.active.clear();
    this.timers.forEach((cancel) => cancel());
    hetzner.serverLimit = Infinity;
    this.setImages("available");
    for (const type of TYPES) hetzner.setStock(type, "available", "nbg1");
    if (this.scenario.troubles.includes("budget blocks")) kubernetes.setBudget(APP, undefined);
    await clock.run(Promise.all(this.pending));
    if (this.scenario.troubles.length > 0) await clock.advance(31_000);
    for (const server of this.stack.members()) {
      server.protected = false;
      const isFlawed = this.scenario.flaw && hasFlawedTemplate(server);
      if (machines.get(server)?.state === "dead" && !isFlawed)
        await clock.run(machines.revive(server));
    }
    if (this.scenario.troubles.includes("a person uncordons")) await this.uncordonAll();
    this.checker.note("the troubles are over");
  }

  private setImages(status: "available" | "unavailable") {
    for (const name of ["ubuntu-24.04", FLAWED_IMAGE])
      this.world.hetzner.image(name)!.status = status;
  }

  /** After a failed run, someone puts every node that still runs back to work. */
  private async uncordonAll() {
    const { kubernetes, clock } = this.world;
    const running = this.stack
      .members()
      .filter(({ name, status }) => status === "running" && kubernetes.node(name));
    for (const { name } of running) kubernetes.patchNode(name, { spec: { unschedulable: false } });
    kubernetes.addApp({ name: "late", replicas: 2 * running.length + 2 });
    await clock.advance(5000);
  }

  private autoscale(candidates: SimulatedServer[]) {
    const { settings } = this.stack.serverGroup?.outputs ?? {};
    const size = this.stack.members().length;
    if (!settings) return;
    if (this.random.chance(0.5) && size < settings.maxSize!) {
      this.changedSize = true;
      this.checker.othersAdd();
      return this.stack.scaleUp({ ignoreServerLabels: this.random.chance(0.5) });
    }
    if (size <= settings.minSize || candidates.length === 0) return;
    const server = this.random.pick(candidates);
    this.checker.note(`the autoscaler removes ${server.name}`);
    this.removed();
    return this.world.scaleDown(server).finally(() => this.checker.nodeGoesDown());
  }

  private vanish({ id }: SimulatedServer) {
    this.removed();
    this.world.hetzner.removeServer(id);
  }

  /** Lets calls overtake each other, and makes pages so small that a few servers fill several. */
  private between(transport: Transport): Transport {
    return async (request) => {
      const delay = () =>
        this.has("slow network") &&
        new Promise<void>((resolve) =>
          this.world.clock.after(this.randomFor(request).int(0, 1500), resolve),
        );
      const small =
        this.scenario.troubles.includes("pages shift") && request.path.startsWith("/servers?");
      const path = small ? request.path.replace("per_page=50", "per_page=2") : request.path;
      await delay();
      const response = await transport({ ...request, path });
      await delay();
      return response;
    };
  }

  /** Events meet the same troubles, and a change in their number moves no other call's. */
  private randomFor({ path }: { path: string }) {
    return path.endsWith("/events") ? this.randomForEvents : this.random;
  }

  private removed() {
    this.changedSize = true;
    this.checker.othersRemove();
  }

  private strike(
    trouble: Trouble,
    candidates: () => SimulatedServer[],
    action: (server: SimulatedServer) => unknown,
  ) {
    if (!this.has(trouble)) return;
    this.sometime(() => {
      if (candidates().length === 0) return;
      const server = this.random.pick(candidates());
      this.checker.note(`fault: ${trouble}: ${server.name}`);
      return action(server);
    });
  }

  /** Others' calls fail too, for quota or stock, and that is their affair. */
  private sometime(action: () => unknown) {
    const run = () =>
      this.pending.push(
        Promise.resolve()
          .then(action)
          .catch(() => undefined),
      );
    this.timers.push(this.world.clock.after(this.random.int(0, 40_000), run));
  }
}
