// All that an installed controller may do in Kubernetes. docs/security.md lists the same.

import { Label } from "../model/keys";
import {
  CLUSTER_LEASE,
  enrollmentName,
  groupLease,
  HOME_NAMESPACE,
  rolloutStatusName,
  userDataName,
} from "../model/objectNames";
import {
  grant,
  labelsOf,
  type InstallationRef,
  type InstalledObject,
  type PolicyRule,
} from "./objects";

function rule(
  apiGroup: string,
  resources: string[],
  verbs: string[],
  resourceNames?: string[],
): PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs, ...(resourceNames && { resourceNames }) };
}

const CORE = "";
const COORDINATION = "coordination.k8s.io";
const HOLD = ["watch", "update", "delete"];

const CLUSTER_RULES = [
  rule(CORE, ["namespaces"], ["get"], [HOME_NAMESPACE]),
  rule(CORE, ["nodes"], ["get", "list", "watch", "patch", "delete"]),
  rule(CORE, ["pods"], ["list", "delete"]),
  rule(CORE, ["pods/eviction"], ["create"]),
  rule(CORE, ["persistentvolumes", "persistentvolumeclaims"], ["list"]),
  rule("policy", ["poddisruptionbudgets"], ["list"]),
  rule("apps", ["deployments", "replicasets", "statefulsets"], ["get"]),
  rule("storage.k8s.io", ["csinodes"], ["get"]),
];

// RBAC can limit neither a `create` nor a list by label to certain names.
const HOME_RULES = [
  rule(CORE, ["configmaps"], ["get", "list", "watch"]),
  rule(CORE, ["events"], ["create"]),
  // Another group's lease says whether that group is being deleted.
  rule(COORDINATION, ["leases"], ["get", "create"]),
  rule(COORDINATION, ["leases"], HOLD, [CLUSTER_LEASE]),
];

function groupRules(groupId: string): PolicyRule[] {
  return [
    rule(CORE, ["configmaps"], ["update"], [groupId, rolloutStatusName(groupId)]),
    rule(CORE, ["secrets"], ["get"], [userDataName(groupId)]),
    rule(COORDINATION, ["leases"], HOLD, [groupLease(groupId)]),
  ];
}

/** Their names come from the servers', and RBAC knows no patterns. It lets nobody read a Secret. */
const NODE_PASSWORDS = rule(CORE, ["secrets"], ["delete"]);

/** The rights that do not depend on which groups it serves. */
export function commonRights(installation: InstallationRef): InstalledObject[] {
  const metadata = { name: installation.name, labels: labelsOf(installation.name) };
  return [
    ...grant(installation, metadata, CLUSTER_RULES),
    ...grant(installation, { ...metadata, namespace: HOME_NAMESPACE }, HOME_RULES),
  ];
}

/** What a health check reads, as the cluster's API names it. */
export interface CheckedResource {
  readonly apiGroup: string;
  readonly resource: string;
  /** Left out for all namespaces, and for a kind that has none. */
  readonly namespace?: string;
  readonly name?: string;
}

/** What makes an installation serve a group, and lets it. */
export function groupObjects(
  installation: InstallationRef,
  groupId: string,
  checked: readonly CheckedResource[],
  deletesNodePasswords = false,
): InstalledObject[] {
  const rulesIn = new Map<string | undefined, PolicyRule[]>([
    [HOME_NAMESPACE, [...groupRules(groupId), ...(deletesNodePasswords ? [NODE_PASSWORDS] : [])]],
  ]);
  for (const { apiGroup, resource, namespace, name } of checked) {
    const read = name
      ? rule(apiGroup, [resource], ["get"], [name])
      : rule(apiGroup, [resource], ["list"]);
    rulesIn.set(namespace, [...(rulesIn.get(namespace) ?? []), read]);
  }

  const labels = labelsOf(installation.name, groupId);
  const name = `${installation.name}-${groupId}`;
  return [
    ...[...rulesIn].flatMap(([namespace, rules]) =>
      grant(installation, { name, namespace, labels }, rules),
    ),
    {
      kind: "ConfigMap",
      metadata: {
        name: enrollmentName(groupId),
        namespace: HOME_NAMESPACE,
        labels: { ...labels, [Label.controller]: installation.name },
      },
      data: { namespace: installation.namespace },
    },
  ];
}
