import type { HttpResponse } from "../http";
import type { KubeObject } from "./objects";
import type { Collection, Store } from "./store";

const GROUP_VERSION = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))\/?$/;
const VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"];
const WITHOUT_STATUS = [
  "ConfigMap",
  "CSINode",
  "Event",
  "Lease",
  "Secret",
  "ServiceAccount",
  "Role",
  "RoleBinding",
  "ClusterRole",
  "ClusterRoleBinding",
];

/** A subresource is listed too, under the kind of its parent. */
function resourcesOf({ kind, plural, namespaced }: Collection<KubeObject>): object[] {
  const resource = { name: plural, singularName: kind.toLowerCase(), namespaced, kind };
  const status = { name: `${plural}/status`, singularName: "", verbs: ["get", "patch", "update"] };
  return [
    { ...resource, verbs: VERBS },
    ...(WITHOUT_STATUS.includes(kind) ? [] : [{ ...resource, ...status }]),
  ];
}

/** Answers `/api/v1` and `/apis/<group>/<version>` with their resources, and no other path. */
export function discover(store: Store, path: string): HttpResponse | undefined {
  const [, core, groupVersion = core] = GROUP_VERSION.exec(path) ?? [];
  if (!groupVersion) return undefined;
  const resources = store.served(groupVersion).flatMap(resourcesOf);
  if (resources.length === 0) {
    // No handler of the API server's claims the path, so the answer is no Status.
    const headers = { "content-type": "text/plain; charset=utf-8" };
    return { status: 404, headers, body: ["404 page not found\n"] };
  }
  const body = [JSON.stringify({ kind: "APIResourceList", groupVersion, resources })];
  return { status: 200, headers: { "content-type": "application/json" }, body };
}
