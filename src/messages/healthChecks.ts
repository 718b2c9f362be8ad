import type { HealthCheck } from "../model/types";
import { wantedCondition, type FailedCheck, type Finding } from "../plan/healthChecks";

const MAX_EXCERPT = 200;

/** An object's own words, which may be long and have several lines. */
function excerpt(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > MAX_EXCERPT ? `${line.slice(0, MAX_EXCERPT)}…` : line;
}

function describeCondition(condition: string, found: Finding): string {
  const { type, status } = wantedCondition(condition);
  if (found.kind === "stale") {
    return (
      `has its condition ${type} from generation ${found.observedGeneration}, ` +
      `and is at generation ${found.generation}`
    );
  }
  if (found.kind !== "other status") return `has no condition ${type}`;
  const why = excerpt([found.reason, found.message].filter(Boolean).join(": "));
  return `has ${type}=${excerpt(found.status)}, not ${status}${why && ` (${why})`}`;
}

/** The wanted value shows only beside the one that was found, and so never for a Secret. */
function describeValue(path: string, wanted: string, found: Finding): string {
  switch (found.kind) {
    case "other value":
      return `has "${excerpt(found.value)}" at ${path}, not "${excerpt(wanted)}"`;
    case "other secret value":
      return `has another value at ${path}`;
    case "several values":
      return `has ${found.count} values at ${path}, where a health check takes one`;
    case "not a scalar":
      return `has an object or a list at ${path}, where a health check takes a single value`;
    default:
      return `has no value at ${path}`;
  }
}

function describeNoObject({ kind, name, selector }: HealthCheck, where: string): string {
  if (selector) return `no ${kind}${where} matches the selector "${selector}"`;
  return `there is no ${kind}${name ? ` named ${name}` : ""}${where}`;
}

function describeKind({ apiVersion, kind }: HealthCheck): string {
  return `kind ${kind} in ${apiVersion}`;
}

/** A clause, such as `Cluster db/pg has Ready=False, not True`. */
export function describeFailedCheck(failed: FailedCheck): string {
  const { check, namespace } = failed;
  const where = namespace ? ` in namespace ${namespace}` : "";
  switch (failed.kind) {
    case "not met": {
      const state =
        "condition" in check
          ? describeCondition(check.condition, failed.found)
          : describeValue(check.jsonPath, check.value, failed.found);
      return `${check.kind} ${failed.object} ${state}`;
    }
    case "no object":
      return describeNoObject(check, where);
    case "unknown kind":
      return `the cluster knows no ${describeKind(check)}`;
    case "forbidden": {
      const user = "the kubeconfig's user may not";
      if (!failed.resource) return `${user} get the API discovery of ${check.apiVersion}`;
      return `${user} ${failed.verb} ${failed.resource}${where}`;
    }
    case "api error":
      return `the Kubernetes API answers ${failed.status} for the ${describeKind(check)}`;
  }
}

export function describeUnknownKind(check: HealthCheck): string {
  return (
    `rollingUpdate.healthChecks names the ${describeKind(check)}, which the cluster does not ` +
    `know. Until it does, the check fails and a roll drains no node. Install the ` +
    `CustomResourceDefinition, or compare the check with kubectl api-resources.`
  );
}
