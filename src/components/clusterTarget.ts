import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { createHash } from "node:crypto";
import { settle } from "./inputs";

/**
 * Where an autoscaler's Kubernetes objects go. Pulumi creates a successor before it deletes what
 * that replaces, so no two of them may share a name: each is auto-named or is `instance`.
 */
export interface ClusterTarget {
  readonly kubernetes: typeof k8s;
  readonly namespace: pulumi.Input<string>;
  /** A name that no other autoscaler of any stack has, and that a retried `up` finds again. */
  readonly instance: Promise<string>;
  readonly options: pulumi.CustomResourceOptions;
}

export interface ClusterTargetArgs {
  readonly kubeconfig: pulumi.Input<string>;
  readonly namespace: pulumi.Input<string>;
  readonly dependsOn: pulumi.Resource[];
}

/** Pulumi names an object after its resource, so that name must be one that Kubernetes takes. */
export function objectName(component: string, part: string): string {
  const words =
    component
      .toLowerCase()
      .slice(0, 200)
      .match(/[a-z0-9]+/g) ?? [];
  return [...words, part].join("-");
}

export function createClusterTarget(
  name: string,
  { kubeconfig, namespace, dependsOn }: ClusterTargetArgs,
  parent: pulumi.Resource,
): ClusterTarget {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- only autoscalers pay for loading it
  const kubernetes = require("@pulumi/kubernetes") as typeof k8s;
  const provider = new kubernetes.Provider(
    name,
    { kubeconfig: pulumi.secret(kubeconfig) },
    { parent },
  );
  // As an Output it would make each child wait for the parent, and so for all of its children.
  const instance = settle(parent.urn).then(
    (urn) =>
      `hcloud-${createHash("sha256")
        .update(urn as string)
        .digest("hex")
        .slice(0, 8)}`,
  );
  return { kubernetes, namespace, instance, options: { parent, provider, dependsOn } };
}
