import { Variable } from "../model/keys";
import { sortBy } from "../plan/sortBy";
import type { Activity, Progress, TurnWait } from "../reconcile/events";
import { count, someOf } from "./count";
import { describeFailedCheck } from "./healthChecks";
import { describeDrainObstacle, describeShortfall } from "./obstacles";

/** The progress line. It is empty when there is nothing to say. */
export function describeProgress(progress: Progress): string {
  switch (progress.kind) {
    case "rolling":
      return describeRoll(progress);
    case "deleting": {
      const parts = [`deleting ${count(progress.left, "server")}`, foremost(progress.terminating)];
      const hint = progress.skippable
        ? ` (${Variable.forceDelete}=true skips the wait, and stops every pod)`
        : "";
      return parts.filter(Boolean).join(": ") + hint;
    }
    case "awaiting displaced pods":
      return (
        `deleting ${count(progress.left, "server")}: verifying, ${describeShortfall(progress.shortfall)} ` +
        `(${Variable.forceDelete}=true skips the wait)`
      );
    case "adopting":
      return `adopting ${progress.server}`;
    case "awaiting lease":
    case "awaiting group": {
      const blocked = foremost(progress.blocked ?? []);
      const waiting = `waiting for its turn: ${describeTurnWait(progress)}`;
      return blocked ? `${waiting}; it gave way while ${blocked}` : waiting;
    }
    case "awaiting controller": {
      const { namespace, name } = progress.deployment;
      return `waiting for the Deployment ${namespace}/${name} to have an available pod`;
    }
    case "awaiting autoscaler":
      return `waiting for the autoscaler ${progress.pod} to stop`;
    case "awaiting cluster":
      return `waiting for the API server: ${progress.error.message}`;
    case "awaiting cluster to drain":
      return `waiting for the API server (${Variable.deleteUnreachable}=true goes on without it)`;
  }
}

function describeTurnWait(wait: TurnWait): string {
  if (wait.kind === "awaiting group") {
    return wait.group === undefined
      ? "a group that comes before it may be about to start"
      : `node group "${wait.group}" rolls first`;
  }
  const runner = [wait.runner?.command, wait.runner?.user].filter(Boolean).join(", by ");
  const handover = wait.yields ? ", and hands it over at its next safe point" : "";
  return `${wait.holder} holds the lease ${wait.lease}${runner && ` (${runner})`}${handover}`;
}

/** Such as `replacing 3/8: draining web-x1, waiting for its volumes to detach`. */
function describeRoll(progress: Progress & { kind: "rolling" }): string {
  const {
    replaced,
    toReplace,
    terminating,
    creating,
    joining,
    shortfalls,
    resetting = [],
  } = progress;
  const who = joining.length > 1 ? count(joining.length, "node") : joining[0];
  const doing = [
    foremost(terminating),
    shortfalls[0] && `verifying, ${describeShortfall(shortfalls[0])}`,
    progress.failedCheck &&
      `waiting for a health check, ${describeFailedCheck(progress.failedCheck)}`,
    progress.soaking.length > 0 &&
      `keeping ${count(progress.soaking.length, "drained server")} for soakTime`,
    creating > 0 && `creating ${count(creating, "server")}`,
    who && `waiting for ${who} to join`,
    resetting.length > 0 && `waiting for ${someOf(resetting)} to come back`,
  ]
    .filter(Boolean)
    .join("; ");
  const total = replaced + toReplace;

  if (progress.pause) return doing === "" ? progress.pause : `${progress.pause}: ${doing}`;
  if (doing === "") return "";
  if (progress.isCanary) return `canary: ${doing}`;
  const { stage = "replacing" } = progress;
  if (stage === "removing spares") return `${stage}: ${doing}`;
  return total > 0 ? `${stage} ${Math.min(replaced + 1, total)}/${total}: ${doing}` : doing;
}

/** The activity that most needs a person's attention. */
function foremost(activities: readonly Activity[]): string | undefined {
  const [activity] = sortBy(activities, ({ obstacle }) => [obstacle?.kind !== "budget", !obstacle]);
  if (!activity) return undefined;
  const { phase, name, obstacle } = activity;
  const waiting = obstacle ? `, waiting for ${describeDrainObstacle(obstacle)}` : "";
  const others = activities.length > 1 ? ` (and ${activities.length - 1} more)` : "";
  return `${phase} ${name}${waiting}${others}`;
}
