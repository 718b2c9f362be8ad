import { SECOND } from "../clients/clock";
import { withLocalVolumes, type LocalVolumes } from "../plan/localVolumes";
import type { Member } from "../plan/members";
import { heldData, needsLocalVolumes, type RolloutPlan } from "../plan/rollout";
import type { Step } from "../plan/steps";
import type { ReconcileContext } from "./context";
import { LocalVolumeReader } from "./localVolumeReader";

/** How long a look clears a step for. It covers the new plan that follows each look. */
const FRESH_FOR = 30 * SECOND;

/** Keeps a run from deleting the data of a local volume, whenever that is bound. */
export class LocalVolumeGuard {
  private readonly reader: LocalVolumeReader;
  private volumes?: LocalVolumes;
  /** The steps that the last look was taken for. */
  private cleared?: { readonly steps: ReadonlySet<string>; readonly at: number };
  private readonly warnedOf = new Set<string>();

  constructor(private readonly context: ReconcileContext) {
    const { kubernetes, report } = context;
    this.reader = new LocalVolumeReader(kubernetes, (warning) => report.warn(warning));
  }

  /** The members, with the volumes that they had at the last look. */
  mark(members: Member[]): Member[] {
    return withLocalVolumes(members, this.volumes);
  }

  /** Takes the first look once a plan needs it. It returns whether the plan is outdated. */
  async prepare(members: readonly Member[], plan: RolloutPlan): Promise<boolean> {
    if (!this.volumes) {
      if (!needsLocalVolumes(this.context.group.settings, plan)) return false;
      this.volumes = await this.reader.read(members);
      return true;
    }

    for (const data of heldData(plan).filter(({ server }) => !this.warnedOf.has(server))) {
      this.warnedOf.add(data.server);
      this.context.report.warn({ kind: "local volumes held", ...data });
    }
    return false;
  }

  /**
   * Each drain and each shutdown needs a look of its own. It returns true if it had to take one,
   * and the steps must then be planned again.
   */
  async looksAgain(members: readonly Member[], steps: readonly Step[]): Promise<boolean> {
    const { clock, group, tasks } = this.context;
    if (group.settings.rollingUpdate.deleteLocalVolumes) return false;
    const wanted = steps.flatMap((step) =>
      "member" in step ? [`${step.kind} ${step.member.server.id}`] : [],
    );
    const { cleared } = this;
    this.cleared = undefined;
    const isCleared = (step: string): boolean =>
      cleared !== undefined && cleared.steps.has(step) && clock.now() - cleared.at < FRESH_FOR;
    if (wanted.every(isCleared)) return false;

    this.volumes = await this.reader.read(members);
    this.cleared = { steps: new Set(wanted), at: clock.now() };
    tasks.wake();
    return true;
  }
}
