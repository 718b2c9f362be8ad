// Pauses a group at some moment of the troubled run, and resumes it during that run or after it.

import { pause, resume } from "../support/pause";
import type { VirtualStack } from "../support/virtualStack";
import type { InvariantChecker } from "./invariantChecker";
import type { Scenario, Trouble } from "./scenario";

/** With these, a call may arrive long after it was decided. */
const DELAYS: readonly Trouble[] = [
  "slow network",
  "flaky Hetzner",
  "flaky API server",
  "API server restarts",
  "rebuilds get no reply",
];

export const hasDelays = ({ troubles }: Scenario) => troubles.some((each) => DELAYS.includes(each));

export class Pauser {
  /** Whether the group has been paused at any time. */
  hasStruck = false;
  private readonly timers: (() => void)[] = [];
  private pending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly stack: VirtualStack,
    private readonly checker: InvariantChecker,
    private readonly scenario: Scenario,
  ) {}

  begin() {
    if (!this.scenario.pause) return;
    const { afterMs, forMs } = this.scenario.pause;
    this.at(afterMs, () => this.pause());
    if (forMs !== undefined) this.at(afterMs + forMs, () => this.resume());
  }

  /** A group that is about to be destroyed stays paused. */
  async clear() {
    const { clock } = this.stack.world;
    this.timers.forEach((cancel) => cancel());
    await clock.run(this.pending);
    if (this.scenario.then !== "destroy") await clock.run(this.resume());
  }

  private at(ms: number, act: () => Promise<void>) {
    const run = () => (this.pending = this.pending.then(act));
    this.timers.push(this.stack.world.clock.after(ms, run));
  }

  /** Like the command, it knows a group by its record. */
  private async pause() {
    const { stack, checker, scenario } = this;
    const maps = stack.world.kubernetes.configMaps();
    if (!maps.some(({ metadata }) => metadata.name === stack.serverGroup?.id)) return;
    this.hasStruck = true;
    await pause(stack);
    checker.pauseBegins(hasDelays(scenario));
  }

  private async resume() {
    if (!this.hasStruck) return;
    this.checker.pauseEnds();
    await resume(this.stack);
  }
}
