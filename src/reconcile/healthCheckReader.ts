import { KubernetesError, type KubernetesClient } from "../clients/kubernetes/client";
import {
  discoverResource,
  namespaceOf,
  scanObjects,
  type ApiResource,
} from "../clients/kubernetes/resources";
import type { HealthCheck } from "../model/types";
import { judgeCheck, type CheckedObject, type FailedCheck } from "../plan/healthChecks";

/** The status of an error that concerns one resource. One that would meet any request is thrown. */
function refusalOf(error: unknown): number {
  if (error instanceof KubernetesError && error.status && error.status !== 401) return error.status;
  throw error;
}

function kindOf({ apiVersion, kind }: HealthCheck): string {
  return `${apiVersion} ${kind.toLowerCase()}`;
}

function forbidden(check: HealthCheck, resource: ApiResource | undefined): FailedCheck {
  if (!resource) return { kind: "forbidden", check, verb: "get" };
  const group = check.apiVersion.split("/").slice(0, -1);
  const verb = check.name ? "get" : "list";
  const namespace = namespaceOf(resource, check);
  return {
    kind: "forbidden",
    check,
    namespace,
    verb,
    resource: [resource.name, ...group].join("."),
  };
}

/** Reads the objects of `rollingUpdate.healthChecks`. A check that cannot be read does not hold. */
export class HealthCheckReader {
  /** Only kinds that were found: another one may be installed at any moment. */
  private readonly resources = new Map<string, ApiResource>();

  constructor(
    private readonly kubernetes: KubernetesClient,
    private readonly checks: readonly HealthCheck[],
  ) {}

  /** Takes one look, in the order of the checks. Undefined when they all hold. */
  async firstFailure(): Promise<FailedCheck | undefined> {
    for (const check of this.checks) {
      const failure = await this.failureOf(check);
      if (failure) return failure;
    }
    return undefined;
  }

  /** The first check of each kind that the cluster says it does not serve. */
  async unknownKinds(): Promise<HealthCheck[]> {
    const unknown = new Map<string, HealthCheck>();
    for (const check of this.checks) {
      if (unknown.has(kindOf(check))) continue;
      const answer = await this.resourceOf(check).catch(refusalOf);
      if (answer === undefined) unknown.set(kindOf(check), check);
    }
    return [...unknown.values()];
  }

  private async failureOf(check: HealthCheck): Promise<FailedCheck | undefined> {
    let resource: ApiResource | undefined;
    try {
      resource = await this.resourceOf(check);
      return resource ? await this.judge(check, resource) : { kind: "unknown kind", check };
    } catch (error) {
      const status = refusalOf(error);
      if (status === 403) return forbidden(check, resource);
      if (status !== 404) return { kind: "api error", check, status };
      // Its definition was deleted.
      this.resources.delete(kindOf(check));
      return { kind: "unknown kind", check };
    }
  }

  /** Page by page, since a check may match every pod of a large cluster. */
  private async judge(check: HealthCheck, resource: ApiResource): Promise<FailedCheck | undefined> {
    let failure = judgeCheck(check, []);
    await scanObjects<CheckedObject>(this.kubernetes, resource, check, (objects) => {
      if (objects.length > 0 && failure?.kind !== "not met") failure = judgeCheck(check, objects);
    });
    if (failure?.kind !== "no object") return failure;
    return { ...failure, namespace: namespaceOf(resource, check) };
  }

  private async resourceOf(check: HealthCheck): Promise<ApiResource | undefined> {
    const key = kindOf(check);
    const resource = this.resources.get(key) ?? (await discoverResource(this.kubernetes, check));
    if (resource) this.resources.set(key, resource);
    return resource;
  }
}
