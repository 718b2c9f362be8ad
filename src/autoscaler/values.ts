// The values for the upstream chart.

import { isRecord } from "../validate/check";
import { Annotation, Label } from "../model/keys";
import type { Toleration } from "../model/kubernetes";
import type { Template } from "../model/types";
import { extraArgs, flagsFor, priorities, type Flags } from "./flags";
import { onePerGroup, poolId, type ScaledPool } from "./pools";
import { supports } from "./release";
import { SecretKey } from "./secret";

export type Values = Readonly<Record<string, unknown>>;

/** What the values are made from, but for the Secret's name, which the cluster picks. */
export interface ChartSettings {
  readonly release: string;
  readonly pools: readonly ScaledPool[];
  readonly checksum: string;
  readonly endpoint?: string;
  /** The user's, merged over ours. So are `values`. */
  readonly flags: Flags;
  readonly values: Values;
}

export const CHECKSUM_ANNOTATION = "checksum/hcloud-cluster-config";
export const AUTOSCALER_POD_LABEL = "hcloud-nodegroup/autoscaler";

const MOUNT_PATH = "/etc/hcloud";

export const CONTROL_PLANE_TOLERATIONS: readonly Toleration[] = [
  "node-role.kubernetes.io/control-plane",
  "node-role.kubernetes.io/master",
  "node-role.kubernetes.io/etcd",
  "CriticalAddonsOnly",
].map((key) => ({ key, operator: "Exists" }));

export function helmValues(settings: ChartSettings, secretName: string): Values {
  const { release, pools, endpoint } = settings;
  const asFile = supports(release, "configFile");
  const ranks = priorities(pools);
  const groups = onePerGroup(pools);
  const pooled = groups.filter(({ template }) => template.pools).map(({ groupId }) => groupId);
  const ours: Values = {
    cloudProvider: "hetzner",
    // Objects are named `<release>-cluster-autoscaler`, so that two releases never share one.
    nameOverride: "cluster-autoscaler",
    image: { tag: `v${release}` },
    autoscalingGroups: pools.map((pool) => ({
      name: poolId(pool),
      minSize: pool.minSize,
      maxSize: pool.maxSize,
      instanceType: pool.template.offers[0].serverType,
      region: pool.template.offers[0].location,
    })),
    extraArgs: extraArgs(flagsFor(pools, settings.flags)),
    ...(ranks && { expanderPriorities: ranks }),
    extraEnv: {
      ...(pools[0] && serverEnvironment(pools[0].template)),
      // The chart puts double quotes around a value without escaping it.
      ...(endpoint !== undefined && { HCLOUD_ENDPOINT: JSON.stringify(endpoint).slice(1, -1) }),
      ...(asFile && { HCLOUD_CLUSTER_CONFIG_FILE: `${MOUNT_PATH}/${SecretKey.config}` }),
    },
    extraEnvSecrets: {
      HCLOUD_TOKEN: { name: secretName, key: SecretKey.token },
      ...(!asFile && { HCLOUD_CLUSTER_CONFIG: { name: secretName, key: SecretKey.config } }),
    },
    ...(asFile && { extraVolumeSecrets: { hcloud: { name: secretName, mountPath: MOUNT_PATH } } }),
    podAnnotations: {
      [CHECKSUM_ANNOTATION]: settings.checksum,
      ...(pooled.length > 0 && { [Annotation.groups]: pooled.join(",") }),
    },
    additionalLabels: { [AUTOSCALER_POD_LABEL]: "true" },
    // The old pod must stop making servers from the old template even if the new one cannot start.
    updateStrategy: { type: "Recreate" },
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
    tolerations: CONTROL_PLANE_TOLERATIONS,
    affinity: preferOtherNodes(groups.map((pool) => pool.name)),
  };
  return mergeValues(ours, settings.values);
}

/** An affinity for nodes that the autoscaler will not take away. */
export function preferOtherNodes(groupNames: readonly string[]): object {
  const values = groupNames.toSorted();
  const preference = { matchExpressions: [{ key: Label.name, operator: "NotIn", values }] };
  return {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }],
    },
  };
}

/** What the autoscaler has one value of for all pools. The chart wants strings. */
function serverEnvironment(template: Template): Record<string, string> {
  const [sshKeyId] = template.sshKeyIds;
  return {
    ...(template.networkId !== undefined && { HCLOUD_NETWORK: String(template.networkId) }),
    ...(sshKeyId !== undefined && { HCLOUD_SSH_KEY: String(sshKeyId) }),
    HCLOUD_PUBLIC_IPV4: String(template.publicIpv4),
    HCLOUD_PUBLIC_IPV6: String(template.publicIpv6),
  };
}

/** Maps are merged, `null` removes one of our keys, and anything else replaces. */
function mergeValues(base: Values, over: Values): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const old = merged.get(key);
    if (value === null) merged.delete(key);
    else if (isRecord(old) && isRecord(value)) merged.set(key, mergeValues(old, value));
    else if (value !== undefined) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}
