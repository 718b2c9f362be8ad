// What is said of installing a controller, and of removing it.

import type { KubernetesError } from "../clients/kubernetes/client";
import { groupOf, installationOf, isEnrollment, type ObjectChange } from "../installation/changes";
import type { InstallationRef, InstalledObject } from "../installation/objects";
import { formatDuration } from "../model/duration";
import { Variable } from "../model/keys";
import { rolloutStatusName } from "../model/objectNames";
import type { HealthCheckTarget } from "../model/types";
import type { NotStarted } from "../reconcile/installer";
import { someOf } from "./count";

const nameOf = ({ kind, metadata: { namespace, name } }: InstalledObject): string =>
  `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

export const INSTALLS_CONTROLLER = "install a controller, or join one that is the same";

export const UNKNOWN_INSTALLATION =
  "what changes for the controller is unknown until its inputs and the cluster can be read";

/** A line for each installation that is made or removed, and one for the group's own part. */
export function describeInstallation(
  { name, namespace }: InstallationRef,
  groupId: string,
  changes: readonly ObjectChange[],
  /** Whether the group is in it already, as far as the state knows. */
  isJoined: boolean,
): string[] {
  const own = changes.filter(({ object }) => installationOf(object) === name);
  const others = changes.map(({ object }) => object).filter((o) => installationOf(o) !== name);
  const controller = `the controller ${namespace}/${name}`;
  const named = (objects: InstalledObject[]): string[] => [...new Set(objects.map(installationOf))];
  const removed = named(others.filter((object) => groupOf(object) !== groupId));
  const left = named(others).filter((each) => !removed.includes(each));

  const objects = someOf([...new Set(own.map(({ object }) => nameOf(object)))]);
  const isNew = own.some(({ object }) => object.kind === "Deployment");
  const joins = !isJoined && (isNew || own.some(({ object }) => isEnrollment(object)));
  const work = joins
    ? `${isNew ? "install" : "join"} ${controller}`
    : `update ${controller}: ${objects}`;
  return [
    ...(own.length > 0 ? [work] : []),
    ...left.map((each) => `leave the controller ${each}`),
    ...removed.map((each) => `remove the controller ${each}, which serves no other group`),
  ];
}

export const restoresStatus = (groupId: string): string =>
  `restore the ConfigMap kube-system/${rolloutStatusName(groupId)}, which the controller may not create`;

export function notStarted(
  { namespace, name }: InstallationRef,
  { stays, timeoutMs }: NotStarted,
): string {
  return (
    `the Deployment ${namespace}/${name} has had no available pod for ${formatDuration(timeoutMs)}. ` +
    `The servers are as declared, and the group stays with the controller ${stays.name}, which ` +
    `runs. Look with kubectl describe deployment,pods -n ${namespace} -l ` +
    `app.kubernetes.io/instance=${name}, correct the cause or the values under controller, then run ` +
    `pulumi up again. To move without waiting, first run kubectl scale deployment ${stays.name} ` +
    `-n ${stays.namespace} --replicas=0`
  );
}

export const SAVED_KUBECONFIG_REFUSED =
  "the kubeconfig that was saved with its controller is refused, so the group's own removes that";

export function unreadableCheck({ apiVersion, kind, namespace }: HealthCheckTarget): string {
  const missing = `that kind${namespace ? ` or the namespace ${namespace}` : ""}`;
  return (
    `the controller gets no right to read the ${kind} (${apiVersion}) of a health check, because ` +
    `the cluster lacks ${missing}. The check fails for it until you run pulumi up with that in place`
  );
}

export function missingNamespace(namespace: string): string {
  return (
    `its controller cannot be installed, because there is no namespace ${namespace}. The servers ` +
    `are as declared. Create the namespace, or change controller.namespace, then run pulumi up again.`
  );
}

export function mayNotPreviewInstallation(error: KubernetesError): string {
  return `what is installed of its controller was not checked, because ${error.message}`;
}

export function installationRefused(error: KubernetesError): string {
  const wayOut =
    error.status === 403
      ? "That takes the rights that the controller gets, and the right to create them: in " +
        "practice, cluster-admin. With controller: { install: false } you can run it yourself."
      : "Correct the values under controller, then run pulumi up again.";
  return (
    `its controller was not installed, because ${error.message} The servers are as declared, and ` +
    `an earlier controller was not removed. ${wayOut}`
  );
}

export function removalFailed(error: KubernetesError): string {
  const wayOut =
    error.status === 403
      ? "Use a kubeconfig with the rights that installed it."
      : `If the cluster is gone for good, set ${Variable.deleteUnreachable}=true.`;
  return `its controller was not removed, because ${error.message} The servers were kept. ${wayOut}`;
}

export function controllerLeftBehind(groupId: string, error: KubernetesError): string {
  return (
    `its controller was not removed from the cluster that it was installed in, because ` +
    `${error.message} If that cluster still runs, delete the ConfigMaps ${groupId} and ` +
    `${groupId}.controller in its kube-system, and revoke the Hetzner token that the controller has`
  );
}
