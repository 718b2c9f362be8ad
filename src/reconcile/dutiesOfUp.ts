import { BackOffKeeper } from "./backOffKeeper";
import type { Duties, Run } from "./controllerDuties";
import { Handover, type HandoverOptions } from "./handover";

/** None in a group without a controller. */
export function dutiesOfUp(run: Run, options: HandoverOptions): Duties {
  if (!run.context.group.settings.controller) return {};
  const handover = new Handover(run, options);
  // What fails with a template on trial says nothing of the one that the controller has.
  const backOff = options.isOnTrial ? undefined : new BackOffKeeper(run, "up");
  return {
    begin: (clusterUid) => handover.begin(clusterUid),
    beforeSteps: backOff && ((plan, steps) => backOff.writesAhead(plan, steps)),
    finish: (clusterUid) => handover.finish(clusterUid),
    failed: backOff && ((error) => backOff.failed(error)),
  };
}
