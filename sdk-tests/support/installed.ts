// What the installed controllers have in a simulated cluster.

import type { World } from "./virtualStack";

/** Follows the cluster from now on. Objects go by `Kind namespace/name`. */
export function followInstalled({ kubernetes }: Pick<World, "kubernetes">) {
  const objects = new Map<string, any>();
  kubernetes.onChange(({ type, kind, object }) => {
    const { name, namespace = "", labels } = object.metadata;
    if (labels?.["app.kubernetes.io/name"] !== "hcloud-nodegroup-controller") return;
    const key = `${kind} ${namespace}/${name}`;
    if (type === "DELETED") objects.delete(key);
    else objects.set(key, { ...object, kind });
  });
  return {
    keys: () => [...objects.keys()].sort(),
    ofKind: (kind: string) => [...objects.values()].filter((each) => each.kind === kind),
  };
}

export type Installed = ReturnType<typeof followInstalled>;

const OBJECT_PATH =
  /^\/(?:api|apis\/([^/]+))\/v[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(\/[^/]+)?$/;
const VERBS: Record<string, string> = {
  POST: "create",
  PUT: "update",
  PATCH: "patch",
  DELETE: "delete",
};

/** Whether the installed roles allow a request, by the rules of the API server's RBAC authorizer. */
export function isAllowed(installed: Installed, method: string, path: string): boolean {
  const { pathname, searchParams } = new URL(path, "http://kubernetes");
  const match = OBJECT_PATH.exec(pathname);
  // Every user may read the version and the discovery documents.
  if (!match) return method === "GET";
  const [, group = "", namespace, resource, object, subresource = ""] = match;
  const read = object ? "get" : searchParams.has("watch") ? "watch" : "list";
  const name = object ?? /^metadata\.name=(.+)$/.exec(searchParams.get("fieldSelector") ?? "")?.[1];
  const roles = installed.ofKind("Role").filter(({ metadata }) => metadata.namespace === namespace);
  return [...installed.ofKind("ClusterRole"), ...roles]
    .flatMap(({ rules }) => rules)
    .some(
      (rule) =>
        rule.apiGroups.includes(group) &&
        rule.resources.includes(resource + subresource) &&
        rule.verbs.includes(VERBS[method] ?? read) &&
        (rule.resourceNames?.includes(name) ?? true),
    );
}
