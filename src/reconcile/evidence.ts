// A failure's code and evidence, from the error that a run ended in.

import { HetznerError } from "../clients/hetzner/errors";
import { CredentialsError, KubernetesError } from "../clients/kubernetes/client";
import { LeaseLostError } from "../clients/kubernetes/lease";
import { CodedError, InvalidArgsError } from "../model/errors";
import { codeOf, type CodedEvidence, type Evidence } from "../model/evidence";
import type { FailedCheck } from "../plan/healthChecks";
import type { Blockage, DrainObstacle, JoinObstacle } from "../plan/obstacles";
import { workloadKey, type Shortfall } from "../plan/workloads";
import { KubeconfigError } from "../validate/kubeconfig/error";
import type { Progress } from "./events";
import { RolloutError, ServersKeptError, type Failure, type Setback } from "./failures";

export function evidenceOf(error: unknown): CodedEvidence {
  return withoutBlanks(classify(error));
}

export function evidenceOfObstacle(obstacle: DrainObstacle): Evidence {
  return {
    obstacle: codeOf(obstacle.kind),
    ...("pod" in obstacle && { pod: obstacle.pod }),
    ...("budget" in obstacle && { budget: obstacle.budget }),
    ...("hooks" in obstacle && { hooks: obstacle.hooks }),
  };
}

/** What holds a roll up, if anything does. A budget comes before all else. */
export function evidenceOfWait(roll: Progress & { kind: "rolling" }): Evidence | undefined {
  const { terminating, shortfalls, failedCheck } = roll;
  const held =
    terminating.find(({ obstacle }) => obstacle?.kind === "budget") ??
    terminating.find(({ obstacle }) => obstacle);
  if (held?.obstacle) {
    const where = held.phase === "draining" ? { node: held.name } : { server: held.name };
    return { ...where, ...evidenceOfObstacle(held.obstacle) };
  }
  if (shortfalls[0]) return ofShortfall(shortfalls[0]);
  return failedCheck && ofFailedCheck(failedCheck);
}

function classify(error: unknown): CodedEvidence {
  if (error instanceof ServersKeptError) {
    const first = classify(error.cause);
    return { ...first, servers: [...new Set([...(first.servers ?? []), ...error.servers])] };
  }
  if (error instanceof RolloutError) {
    return { code: error.failure.code, ...ofFailure(error.failure) };
  }
  if (error instanceof CodedError) return { code: error.code };
  if (error instanceof InvalidArgsError) return { code: "invalid-args" };
  if (error instanceof HetznerError) return { code: "hetzner-error", hetznerCode: error.code };
  if (error instanceof KubernetesError) {
    if (error.unsent) return classify(error.unsent);
    return { code: "kubernetes-error", httpStatus: error.status };
  }
  if (error instanceof CredentialsError || error instanceof KubeconfigError) {
    return { code: "invalid-credentials" };
  }
  if (error instanceof LeaseLostError) {
    return { code: "lease-lost", lease: error.lease, holder: error.holder };
  }
  return { code: "unexpected" };
}

function ofFailure(failure: Failure): Evidence {
  return {
    ...("server" in failure && { server: failure.server }),
    ...("node" in failure && { node: failure.node }),
    ...("kept" in failure && { servers: failure.kept }),
    ...("timeoutMs" in failure && { timeoutMs: failure.timeoutMs }),
    ...causeOf(failure),
  };
}

function causeOf(failure: Failure): Evidence {
  switch (failure.code) {
    case "blocked":
      return ofBlockage(failure.blockage);
    case "not-up":
    case "join-timeout":
    case "canary-failed":
    case "canary-elsewhere":
    case "successor-lost":
      return ofJoinObstacle(failure.obstacle);
    case "too-many-setbacks":
      return ofSetback(failure.setback);
    case "sold-out":
    case "order-refused":
      return {
        offers: failure.shortages.map(({ offer: { serverType, location } }) => ({
          serverType,
          location,
        })),
      };
    case "quota":
      return { hetznerCode: classify(failure.refusal).hetznerCode };
    case "rebuild-failed": {
      const { fault } = failure;
      return {
        obstacle: codeOf(fault.kind),
        ...("code" in fault && { hetznerCode: fault.code }),
        ...("node" in fault && { node: fault.node }),
        ...("timeoutMs" in fault && { timeoutMs: fault.timeoutMs }),
      };
    }
    case "drain-timeout":
      return evidenceOfObstacle(failure.obstacle);
    case "hook-timeout":
      return { hooks: failure.hooks };
    case "workload-timeout":
    case "evacuation-timeout":
      return ofShortfall(failure.shortfall);
    case "pods-stranded": {
      const { cause, workload, pods } = failure.stranded;
      return { obstacle: codeOf(cause.kind), workload: workloadKey(workload), pod: pods[0] };
    }
    case "health-check-timeout":
      return ofFailedCheck(failure.failed);
    case "cluster-unreachable":
      return { httpStatus: classify(failure.error).httpStatus };
    case "autoscaler-running":
      return { pod: failure.pod };
    default:
      return {};
  }
}

function ofBlockage(blockage: Blockage): Evidence {
  return {
    obstacle: codeOf(blockage.kind),
    ...("servers" in blockage && { servers: blockage.servers }),
  };
}

function ofJoinObstacle(obstacle: JoinObstacle): Evidence {
  const unfit = obstacle.kind === "unfit" ? obstacle.unfit : undefined;
  return {
    obstacle: codeOf(obstacle.kind),
    ...("node" in obstacle && { node: obstacle.node }),
    ...(unfit?.kind === "DaemonSet" && {
      workload: `DaemonSet ${unfit.daemonSet}`,
      pod: unfit.pod?.pod,
    }),
  };
}

function ofSetback(setback: Setback): Evidence {
  if (setback.kind === "join timeout") {
    return { timeoutMs: setback.timeoutMs, ...ofJoinObstacle(setback.obstacle) };
  }
  return {
    obstacle: codeOf(setback.kind),
    ...(setback.kind === "create failed" && { hetznerCode: setback.code }),
  };
}

function ofShortfall({ workload, pod }: Shortfall): Evidence {
  return { obstacle: pod && codeOf(pod.state), workload: workloadKey(workload), pod: pod?.pod };
}

function ofFailedCheck(failed: FailedCheck): Evidence {
  const { kind } = failed.check;
  const object = failed.kind === "not met" ? `${kind} ${failed.object}` : kind;
  return { obstacle: codeOf(failed.kind), object };
}

function withoutBlanks(evidence: CodedEvidence): CodedEvidence {
  const isBlank = (value: unknown): boolean =>
    value === undefined || (Array.isArray(value) && value.length === 0);
  const entries = Object.entries(evidence).filter(([, value]) => !isBlank(value));
  return { ...Object.fromEntries(entries), code: evidence.code };
}
