import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { readFileSync } from "node:fs";
import { Annotation } from "../model/keys";
import { objectName, type ClusterTarget } from "./clusterTarget";

export interface NodeLabelerArgs {
  /** A `LabelerConfig` as JSON. */
  readonly config: pulumi.Input<string>;
  readonly image: pulumi.Input<string>;
  readonly affinity: pulumi.Input<k8s.types.input.core.v1.Affinity>;
}

const FILES = "/labeler";
const CREDENTIALS = "/var/run/secrets/kubernetes.io/serviceaccount";

const TOLERATIONS = [
  // It must start even when every node waits for it, and yet move on from a node that has died.
  ...["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"].map((key) => ({
    key,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 60,
  })),
  { operator: "Exists" },
];

/** Runs `autoscaler/labeler` in the cluster, with rights on Nodes alone. */
export function createNodeLabeler(
  component: string,
  args: NodeLabelerArgs,
  { kubernetes, namespace, instance, options }: ClusterTarget,
): pulumi.Resource {
  const labels = {
    "app.kubernetes.io/name": "hcloud-nodegroup-labeler",
    "app.kubernetes.io/instance": instance,
  };
  const name = objectName(component, "node-labeler");
  const metadata = { labels, namespace };
  const { core, rbac, apps } = kubernetes;

  const account = new core.v1.ServiceAccount(name, { metadata }, options);
  const rules = [{ apiGroups: [""], resources: ["nodes"], verbs: ["watch", "patch"] }];
  const role = new rbac.v1.ClusterRole(name, { metadata: { labels }, rules }, options);
  const binding = new rbac.v1.ClusterRoleBinding(
    name,
    {
      metadata: { labels },
      roleRef: {
        apiGroup: "rbac.authorization.k8s.io",
        kind: "ClusterRole",
        name: role.metadata.name,
      },
      subjects: [{ kind: "ServiceAccount", name: account.metadata.name, namespace }],
    },
    options,
  );

  // A change makes a ConfigMap with a new name, which restarts the pod.
  const script = readFileSync(require.resolve("../autoscaler/labeler"), "utf8");
  const data = { "labeler.js": script, "config.json": args.config };
  const files = new core.v1.ConfigMap(name, { metadata, immutable: true, data }, options);

  const container: k8s.types.input.core.v1.Container = {
    name: "labeler",
    image: args.image,
    command: ["node", `${FILES}/labeler.js`, `${FILES}/config.json`, `${CREDENTIALS}/token`],
    env: [{ name: "NODE_EXTRA_CA_CERTS", value: `${CREDENTIALS}/ca.crt` }],
    volumeMounts: [{ name: "files", mountPath: FILES, readOnly: true }],
    resources: { requests: { cpu: "5m", memory: "64Mi" } },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
  };
  return new apps.v1.Deployment(
    name,
    {
      metadata: { ...metadata, annotations: { "pulumi.com/skipAwait": "true" } },
      spec: {
        selector: { matchLabels: labels },
        template: {
          metadata: { labels, annotations: { [Annotation.safeToEvict]: "true" } },
          spec: {
            serviceAccountName: account.metadata.name,
            priorityClassName: "system-cluster-critical",
            tolerations: TOLERATIONS,
            affinity: args.affinity,
            containers: [container],
            volumes: [{ name: "files", configMap: { name: files.metadata.name } }],
          },
        },
      },
    },
    pulumi.mergeOptions(options, { dependsOn: binding }),
  );
}
