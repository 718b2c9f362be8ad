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
