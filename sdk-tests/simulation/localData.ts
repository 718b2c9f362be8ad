// Binds local volumes to members' disks, before a run and during it.

import { Random } from "../../src/testing";
import type { VirtualStack, World } from "../support/virtualStack";
import type { InvariantChecker } from "./invariantChecker";

export class LocalData {
  /** Data on a successor or a throwaway can make it a server of its own, which grows the group. */
  mayHaveGrownGroup = false;
  private readonly pods: string[] = [];
  private readonly timers: (() => void)[] = [];

  constructor(
    private readonly world: World,
    private readonly stack: VirtualStack,
    private readonly checker: InvariantChecker,
  ) {}

  begin(seed: number, volumes = 0) {
    const random = new Random(seed + 2);
    for (let i = 0; i < volumes; i++) {
      if (random.chance(0.4)) this.bind(random);
      else this.timers.push(this.world.clock.after(random.int(0, 40_000), () => this.bind(random)));
    }
  }

  /** As a person does who has moved the data. */
  clear() {
    this.timers.forEach((cancel) => cancel());
    for (const pod of this.pods) this.world.kubernetes.removeClaim(`local-${pod}`);
  }

  /** Only where the scheduler could put a pod. The volume outlasts the pod. */
  private bind(random: Random) {
    const { kubernetes } = this.world;
    const open = this.stack
      .members()
      .filter(
        ({ name }) => kubernetes.isReady(name) && !kubernetes.node(name)?.spec?.unschedulable,
      );
    if (open.length === 0) return;
    const { name: nodeName, labels } = random.pick(open);
    const name = `data-${this.pods.length}`;
    this.checker.note(`a local volume is bound on ${nodeName}`);
    kubernetes.addPod({ name, nodeName, localVolume: true });
    kubernetes.removePod(name);
    this.pods.push(name);
    if (labels["hcloud-nodegroup/replaces"] || labels["hcloud-nodegroup/origin"] === "trial") {
      this.mayHaveGrownGroup = true;
      this.checker.othersAdd();
    }
  }
}
