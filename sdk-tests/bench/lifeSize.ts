// The simulator's pods and Nodes have only the fields that it needs. This gives them the rest.

import type { Transport } from "../../src/testing";

const TIME = "2027-01-01T00:00:00Z";
const times = <T>(count: number, make: (n: number) => T): T[] =>
  Array.from({ length: count }, (_, n) => make(n));
const digest = (seed: string): string => Buffer.from(seed.padEnd(32, "#")).toString("hex", 0, 32);

/** As server-side apply records the fields that a manager has written. */
function fieldSet(value: unknown): object {
  if (Array.isArray(value)) {
    const key = (item: any): string => `k:${JSON.stringify({ name: item.name ?? item.type })}`;
    return Object.fromEntries(value.map((item) => [key(item), { ".": {}, ...fieldSet(item) }]));
  }
  if (typeof value !== "object" || value === null) return {};
  return Object.fromEntries(Object.entries(value).map(([key, v]) => [`f:${key}`, fieldSet(v)]));
}

const managedBy = (manager: string, fields: object) => ({
  manager,
  operation: "Update",
  apiVersion: "v1",
  time: TIME,
  fieldsType: "FieldsV1",
  fieldsV1: fieldSet(fields),
});

const probe = (path: string) => ({
  httpGet: { path, port: 8080, scheme: "HTTP" },
  timeoutSeconds: 1,
  periodSeconds: 10,
  successThreshold: 1,
  failureThreshold: 3,
});
const TOKEN_MOUNT = {
  name: "kube-api-access-x7k2p",
  readOnly: true,
  mountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
};
const CONTAINER = {
  image: "registry.example.com/team/service:v1.42.7",
  ports: [{ name: "http", containerPort: 8080, protocol: "TCP" }],
  env: times(15, (n) => ({ name: `SERVICE_SETTING_${n}`, value: `https://svc-${n}.example.com` })),
  resources: { requests: { cpu: "50m", memory: "64Mi" }, limits: { memory: "128Mi" } },
  volumeMounts: [{ name: "config", mountPath: "/etc/service" }, TOKEN_MOUNT],
  livenessProbe: probe("/healthz"),
  readinessProbe: probe("/readyz"),
  terminationMessagePath: "/dev/termination-log",
  terminationMessagePolicy: "File",
  imagePullPolicy: "IfNotPresent",
  securityContext: { runAsNonRoot: true, allowPrivilegeEscalation: false },
};
const POD_SPEC = {
  volumes: [
    { name: "config", configMap: { name: "service-config", defaultMode: 420 } },
    {
      name: TOKEN_MOUNT.name,
      projected: {
        sources: [
          { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
          { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
        ],
        defaultMode: 420,
      },
    },
  ],
  restartPolicy: "Always",
  dnsPolicy: "ClusterFirst",
  serviceAccountName: "default",
  schedulerName: "default-scheduler",
  enableServiceLinks: true,
  preemptionPolicy: "PreemptLowerPriority",
};
const POD_CONDITIONS = ["PodReadyToStartContainers", "Initialized", "ContainersReady"].map(
  (type) => ({ type, status: "True", lastProbeTime: null, lastTransitionTime: TIME }),
);
const POD_MANAGERS = [
  managedBy("kube-controller-manager", { spec: { ...POD_SPEC, containers: [CONTAINER] } }),
  managedBy("kubelet", { status: { conditions: POD_CONDITIONS } }),
];

function pod({ metadata, spec, status }: any): object {
  const containerStatus = {
    name: "main",
    state: { running: { startedAt: TIME } },
    ready: true,
    restartCount: 0,
    image: CONTAINER.image,
    imageID: `${CONTAINER.image}@sha256:${digest(metadata.labels.app)}`,
    containerID: `containerd://${digest(metadata.uid)}`,
    volumeMounts: CONTAINER.volumeMounts,
  };
  return {
    metadata: {
      ...metadata,
      annotations: { "checksum/config": digest(metadata.labels.app), ...metadata.annotations },
      managedFields: POD_MANAGERS,
    },
    spec: { ...POD_SPEC, ...spec, containers: [{ ...spec.containers[0], ...CONTAINER }] },
    status: {
      containerStatuses: [containerStatus],
      ...status,
      conditions: [...POD_CONDITIONS, ...(status.conditions ?? [])],
    },
  };
}

/** A kubelet reports 50 at most. */
const IMAGES = times(50, (n) => {
  const name = `registry.example.com/team/service-${n}`;
  return { names: [`${name}@sha256:${digest(`${n}`)}`, `${name}:v1.${n}.0`], sizeBytes: 1e8 + n };
});
const PRESSURES = ["MemoryPressure", "DiskPressure", "PIDPressure"].map((type) => ({
  type,
  status: "False",
  lastHeartbeatTime: TIME,
  lastTransitionTime: TIME,
  reason: `KubeletHasNo${type}`,
  message: `kubelet has no ${type}`,
}));
const NODE_ANNOTATIONS = Object.fromEntries(
  times(10, (n) => [`network.example.com/setting-${n}`, digest(`${n}`)]),
);
const NODE_MANAGERS = times(3, (n) =>
  managedBy(`agent-${n}`, { metadata: { annotations: NODE_ANNOTATIONS } }),
);

function node(given: any): object {
  const { metadata, status } = given;
  return {
    ...given,
    metadata: {
      ...metadata,
      annotations: { ...NODE_ANNOTATIONS, ...metadata.annotations },
      managedFields: [...(metadata.managedFields ?? []), ...NODE_MANAGERS],
    },
    status: { ...status, conditions: [...PRESSURES, ...status.conditions], images: IMAGES },
  };
}

/** Answers each list and watch of pods or Nodes with objects of life size. */
export function withLifeSizeObjects(transport: Transport): Transport {
  return async (request) => {
    const response = await transport(request);
    const [, kind] = /\/(pods|nodes)\?/.exec(request.path) ?? [];
    if (!kind || response.status !== 200) return response;
    const grow = kind === "pods" ? pod : node;
    async function* body() {
      for await (const chunk of response.body) {
        for (const line of chunk.split("\n").filter(Boolean)) {
          const json = JSON.parse(line);
          if (json.items) json.items = json.items.map(grow);
          else if (json.object.status?.conditions) json.object = grow(json.object);
          yield `${JSON.stringify(json)}\n`;
        }
      }
    }
    return { ...response, body: body() };
  };
}
