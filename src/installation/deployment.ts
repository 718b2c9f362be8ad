// The controller's pod.

import { CONTROL_PLANE_TOLERATIONS } from "../autoscaler/values";
import { parseQuantity } from "../explain/quantity";
import { Annotation, Label } from "../model/keys";
import { labelsOf, selectorLabels, type InstalledObject } from "./objects";
import type { ControllerOptions } from "./options";

export const SCRIPT = "controller.js";
const SCRIPT_FOLDER = "/controller";
const PORT = 8080;

/**
 * Left to itself, V8 sizes the heap by the machine's memory, and lets garbage fill it. Its optimizing
 * compilers take memory too, and a program that mostly waits gains little from them.
 */
export const NODE_FLAGS = [
  "--max-semi-space-size=2",
  "--max-old-space-size=512",
  "--optimize-for-size",
  "--max-opt=1",
] as const;

const REQUESTS = { cpu: "10m", memory: "128Mi" };

const TOLERATIONS = [
  ...CONTROL_PLANE_TOLERATIONS,
  // By default it would stay for five minutes on a dead node, which it is there to repair.
  ...["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"].map((key) => ({
    key,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 15,
  })),
];

const OUTSIDE_GROUPS = {
  preferredDuringSchedulingIgnoredDuringExecution: [
    {
      weight: 100,
      preference: { matchExpressions: [{ key: Label.name, operator: "DoesNotExist" }] },
    },
  ],
};

/** `variables` are the keys of the Secret `name`. The script is in the ConfigMap `name`. */
export function deployment(
  name: string,
  options: ControllerOptions,
  variables: readonly string[],
): InstalledObject {
  const { namespace, priorityClassName = "system-cluster-critical" } = options;
  const metadata = {
    labels: { ...options.podLabels, ...labelsOf(name) },
    annotations: {
      [Annotation.safeToEvict]: "true",
      "prometheus.io/scrape": "true",
      "prometheus.io/port": `${PORT}`,
      ...options.podAnnotations,
    },
  };
  const spec = {
    serviceAccountName: name,
    priorityClassName,
    // The cluster's DNS may have died with the nodes that are to be replaced.
    dnsPolicy: "Default",
    enableServiceLinks: false,
    nodeSelector: options.nodeSelector,
    tolerations: [...options.tolerations, ...TOLERATIONS],
    affinity: { nodeAffinity: OUTSIDE_GROUPS, ...options.affinity },
    imagePullSecrets: options.imagePullSecrets.map((secret) => ({ name: secret })),
    containers: [container(name, options, variables)],
    volumes: [{ name: "script", configMap: { name } }],
  };
  return {
    kind: "Deployment",
    metadata: { name, namespace, labels: labelsOf(name) },
    spec: {
      replicas: 1,
      selector: { matchLabels: selectorLabels(name) },
      template: { metadata, spec },
    },
  };
}

function container(
  installation: string,
  { image, resources }: ControllerOptions,
  variables: readonly string[],
): object {
  const probe = (path: string): object => ({ httpGet: { path, port: "http" }, timeoutSeconds: 5 });
  return {
    name: "controller",
    image,
    command: ["node", ...NODE_FLAGS, `${SCRIPT_FOLDER}/${SCRIPT}`],
    env: [
      { name: "HCLOUD_NODEGROUP_INSTALLATION", value: installation },
      { name: "HCLOUD_NODEGROUP_LISTEN", value: `:${PORT}` },
      { name: "NODE_NAME", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } },
      { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ...variables.map((key) => ({
        name: key,
        valueFrom: { secretKeyRef: { name: installation, key } },
      })),
    ],
    ports: [{ name: "http", containerPort: PORT }],
    livenessProbe: { ...probe("/healthz"), periodSeconds: 20, failureThreshold: 6 },
    readinessProbe: probe("/readyz"),
    resources: { ...resources, requests: requestsWithin(resources) },
    volumeMounts: [{ name: "script", mountPath: SCRIPT_FOLDER, readOnly: true }],
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    },
  };
}

/** The API server refuses a request above its limit, so ours give way to a lower one. */
function requestsWithin({ requests, limits = {} }: ControllerOptions["resources"]): object {
  const ours = Object.entries(REQUESTS).map(([resource, request]) => {
    const limit = limits[resource as keyof typeof REQUESTS];
    const isLower = limit !== undefined && parseQuantity(limit) < parseQuantity(request);
    return [resource, isLower ? limit : request] as const;
  });
  return { ...Object.fromEntries(ours), ...requests };
}
