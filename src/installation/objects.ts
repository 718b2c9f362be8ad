// What the objects of an installed controller have in common.

import { Label } from "../model/keys";
import type { ObjectMeta } from "../model/kubernetes";
import type { Labels } from "../model/types";

const RBAC = "rbac.authorization.k8s.io";

/**
 * In the order in which they are created. They are deleted in reverse, so a binding says which
 * namespace to look in for as long as anything may be left there.
 */
export const KINDS = {
  ClusterRole: { apiVersion: `${RBAC}/v1`, resource: "clusterroles" },
  Role: { apiVersion: `${RBAC}/v1`, resource: "roles" },
  ClusterRoleBinding: { apiVersion: `${RBAC}/v1`, resource: "clusterrolebindings" },
  RoleBinding: { apiVersion: `${RBAC}/v1`, resource: "rolebindings" },
  ServiceAccount: { apiVersion: "v1", resource: "serviceaccounts" },
  Secret: { apiVersion: "v1", resource: "secrets" },
  ConfigMap: { apiVersion: "v1", resource: "configmaps" },
  Deployment: { apiVersion: "apps/v1", resource: "deployments" },
} as const;

export type Kind = keyof typeof KINDS;

export interface PolicyRule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
}

export interface InstalledObject {
  readonly kind: Kind;
  readonly metadata: ObjectMeta;
  readonly rules?: readonly PolicyRule[];
  readonly subjects?: readonly { kind: string; name: string; namespace?: string }[];
  readonly [field: string]: unknown;
}

/** One Deployment, with all that it needs. Its ServiceAccount has the same name. */
export interface InstallationRef {
  readonly name: string;
  readonly namespace: string;
}

const APP = "hcloud-nodegroup-controller";
const APP_LABEL = "app.kubernetes.io/name";
export const INSTANCE_LABEL = "app.kubernetes.io/instance";
const MANAGER_LABEL = "app.kubernetes.io/managed-by";
const MANAGER = "pulumi-hcloud-nodegroup";

/** Finds what any release has installed, and nothing that a user has: never change it. */
export const INSTALLED = `${APP_LABEL}=${APP},${MANAGER_LABEL}=${MANAGER}`;

export function selectorLabels(installation: string): Labels {
  return { [APP_LABEL]: APP, [INSTANCE_LABEL]: installation };
}

/** With a group's id, for what the installation has for that group alone. */
export function labelsOf(installation: string, groupId?: string): Labels {
  return {
    ...selectorLabels(installation),
    [MANAGER_LABEL]: MANAGER,
    ...(groupId && { [Label.group]: groupId }),
  };
}

/** A role and its binding to the installation's ServiceAccount: cluster-wide, if in no namespace. */
export function grant(
  { name, namespace }: InstallationRef,
  metadata: ObjectMeta,
  rules: readonly PolicyRule[],
): InstalledObject[] {
  const kind = metadata.namespace ? "Role" : "ClusterRole";
  return [
    { kind, metadata, rules },
    {
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [{ kind: "ServiceAccount", name, namespace }],
    },
  ];
}
