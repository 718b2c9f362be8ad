import { SECOND } from "../clients/clock";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { getPauseIfAllowed, watchPause, type WatchEnd } from "../clients/kubernetes/pause";
import type { Pause } from "../model/pause";
import type { Reporter } from "./events";
import type { TaskGroup } from "./taskGroup";

/** For a user who may not watch ConfigMaps. A lease is renewed as often. */
const POLL_EVERY = 5 * SECOND;

/** Follows whether `hcloud-nodegroup pause` holds a group. */
export class PauseWatch {
  /** As last read. */
  current?: Pause;
  /** What the run's last plan went by. Undefined in a run that no pause concerns, as a deletion. */
  wasPaused?: boolean;
  private readonly reads = { begun: 0, applied: 0 };
  private hasBeenRefused = false;

  /**
   * `onNews` is called, and called again, until a plan has gone by a pause or a resume. With
   * `staysPaused`, the group counts as paused whatever is read.
   */
  constructor(
    private readonly kubernetes: KubernetesClient,
    private readonly groupId: string,
    private readonly tasks: TaskGroup,
    private readonly report: Reporter,
    private staysPaused: boolean,
    private readonly onNews: () => void,
  ) {}

  get isPaused(): boolean {
    return this.staysPaused || this.current !== undefined;
  }

  /** Keeps `current` up to date from here on. */
  follow(wasPaused: boolean): void {
    const isFollowed = this.wasPaused !== undefined;
    this.wasPaused = wasPaused;
    if (!isFollowed && !this.staysPaused) this.tasks.spawn(this.keepUp());
  }

  /** Pauses this run alone, for good. It returns once a plan has gone by that. */
  async impose(): Promise<void> {
    this.staysPaused = true;
    while (!this.wasPaused) {
      this.onNews();
      await this.tasks.sleep(SECOND);
    }
  }

  /** Asks the cluster, and returns whether the group is paused. */
  async read(): Promise<boolean> {
    const count = ++this.reads.begun;
    const pause = await getPauseIfAllowed(this.kubernetes, this.groupId);
    if (pause === "forbidden") {
      if (!this.hasBeenRefused) this.report.warn({ kind: "may not get pause" });
      this.hasBeenRefused = true;
    } else if (count > this.reads.applied) {
      // One read may overtake another.
      [this.current, this.reads.applied] = [pause, count];
    }
    return this.isPaused;
  }

  private async keepUp(): Promise<never> {
    const { kubernetes, groupId, tasks } = this;
    let mayWatch = true;
    for (;;) {
      if ((await this.read()) !== this.wasPaused) {
        this.onNews();
        await tasks.sleep(SECOND);
        continue;
      }
      // A watch would tell again and again of a pause that cannot be read.
      const end: WatchEnd =
        mayWatch && !this.hasBeenRefused
          ? await watchPause(kubernetes, groupId, this.isPaused)
          : "failed";
      mayWatch = end !== "failed";
      if (end !== "changed") await tasks.sleep(POLL_EVERY);
    }
  }
}
