// What stands around a scenario's group: other people's servers, apps, labels and taints.

import { Random } from "../../src/testing";
import type { VirtualStack, World } from "../support/virtualStack";
import type { InvariantChecker } from "./invariantChecker";
import { listedIn } from "./locationChecker";
import { ADOPTEE_LABELS, type Scenario } from "./scenario";
import { APP, POOL } from "./workloadChecker";

export function withPlacementGroups({ hetzner }: World, scenario: Scenario): Scenario {
  const placementGroupIds = ["a", "b"].map((name) => `${hetzner.addPlacementGroup(name).id}`);
  const before = { ...scenario.before, placementGroupIds };
  return { ...scenario, before, after: { ...scenario.after, placementGroupIds } };
}

export class Setting {
  /** Of the app that runs only on the group's nodes. */
  replicas = 0;
  /** The nodes that someone else has put a label and a taint on. */
  theirs: string[] = [];

  constructor(
    private readonly world: World,
    private readonly stack: VirtualStack,
    private readonly checker: InvariantChecker,
    private readonly scenario: Scenario,
  ) {}

  /** They have Nodes, so that most pods always have somewhere to go. One looks like a member. */
  async addBystanders() {
    const { hetzner, machines, kubernetes, clock } = this.world;
    const lookalike = {
      "hcloud/node-group": "sim-workers-other",
      "hcloud-nodegroup/cluster": "sim",
      "hcloud-nodegroup/name": "workers",
    };
    const servers = [
      hetzner.addServer({ name: "control" }),
      hetzner.addServer({ name: "sim-workers-other-1", labels: lookalike }),
    ];
    for (const server of servers) await clock.run(machines.join(server));
    kubernetes.addDaemonSet({ name: "logs", tolerateEverything: true });
    return servers.map(({ name }) => name);
  }

  /** Puts a new group to use. */
  async populate() {
    const { scenario, stack } = this;
    const { kubernetes, clock } = this.world;
    for (let i = 0; i < scenario.extraServers; i++) await clock.run(stack.scaleUp());
    await clock.advance(15_000);
    this.addApps();
    this.theirs = stack.members().map(({ name }) => name);
    for (const name of this.theirs) {
      const theirs = { key: "theirs", effect: "PreferNoSchedule" };
      const taints = [...(kubernetes.node(name)?.spec?.taints ?? []), theirs];
      kubernetes.patchNode(name, { metadata: { labels: { theirs: "yes" } }, spec: { taints } });
    }
    await clock.advance(30_000);
    this.attachVolumes();
  }

  private attachVolumes() {
    const { seed, after, locations } = this.scenario;
    const random = new Random(seed + 16_004);
    const staying = this.stack
      .members()
      .filter(({ location }) => listedIn(after).includes(location));
    for (let i = 0; i < (locations?.volumes ?? 0) && staying.length > 0; i++) {
      const [server] = staying.splice(random.int(0, staying.length - 1), 1);
      this.checker.note(`a volume is attached to ${server.name}`);
      this.checker.locations?.attachVolume(server);
    }
  }

  /** Only where `maxSize` leaves room for it. */
  async addAdoptee() {
    const { hetzner, kubernetes, machines, clock } = this.world;
    const { before, after } = this.scenario;
    if (this.stack.members().length >= Math.min(before.maxSize, after.maxSize)) return;
    const seed = { name: "adoptee", serverType: "cpx32", labels: ADOPTEE_LABELS };
    this.checker.adoptee = hetzner.addServer(seed);
    await clock.run(machines.join(this.checker.adoptee));
    for (let waited = 0; waited < 300 && !kubernetes.isReady(seed.name); waited++)
      await clock.advance(1000);
  }

  /** If the troubled run did not get that far, its owner takes it away. */
  removeUnadopted() {
    const { adoptee } = this.checker;
    if (!adoptee || adoptee.labels["hcloud/node-group"]) return;
    this.world.hetzner.removeServer(adoptee.id);
    this.world.kubernetes.deleteNode(adoptee.name);
    this.checker.adoptee = undefined;
  }

  private addApps() {
    const { kubernetes } = this.world;
    const { budget, after, locations } = this.scenario;
    this.replicas = this.stack.members().length;
    kubernetes.addApp({ name: "web", replicas: 2 + this.replicas, budget });
    kubernetes.addApp({ name: "db", replicas: 1, stateful: true, volume: !locations?.leavesOne });
    kubernetes.addApp({ name: "clingy", replicas: 1, tolerateEverything: true });
    kubernetes.addApp({
      name: APP,
      replicas: this.replicas,
      nodeSelector: POOL,
      tolerations: ["class", "theirs"].map((key) => ({ key, operator: "Exists" })),
      // Such a budget rightly keeps pods that have nowhere to go, as in a shrink.
      budget: after.maxSize >= this.replicas ? { maxUnavailable: 1 } : undefined,
    });
  }
}
