// For each arg whose doc comment calls some change harmless, values between which any change is.

import type { Registration } from "../../src";
import { JOIN_SERVER, JOIN_TOKEN } from "../../src/testing";
import { TALOS_WORKER } from "./bootstrap";
import type { Args, World } from "./virtualStack";

/** Each sets some of a group's args, or of its `cluster` or its `rollingUpdate`. */
export type Edits = readonly Args[];

/** Whoever plays a CNI lifts the taints with this key. */
export const STARTUP_KEY = "example.com/starting";
export const TOKENS = [JOIN_TOKEN, "second.0123456789abcdef"];

const CA_HASH = `sha256:${"ab".repeat(32)}`;
const k3s = (token: string) => ({ k3s: { server: JOIN_SERVER, token } });
const kubeadm = (token: string) => ({
  kubeadm: { endpoint: "10.0.0.2:6443", token, caCertHash: CA_HASH },
});
const joinCommand = (token: string) => ({
  kubeadm: {
    joinCommand: `kubeadm join 10.0.0.2:6443 --token ${token} --discovery-token-ca-cert-hash ${CA_HASH}`,
  },
});
const talos = (token: string) => ({
  talos: { machineConfig: TALOS_WORKER.replace(/\w{6}\.\w{16}/g, token) },
});
const rke2 = (token: string) => ({ rke2: { server: "https://10.0.0.2", token } });
const script = ({ nodeLabels, taints }: Registration) => {
  const flags = [
    ...Object.entries(nodeLabels).map(([key, value]) => `--node-label ${key}=${value}`),
    ...taints.map(({ key, value = "", effect }) => `--node-taint ${key}=${value}:${effect}`),
  ];
  return `#!/bin/sh
export K3S_URL=${JOIN_SERVER} K3S_TOKEN=${JOIN_TOKEN}
curl -sfL https://get.k3s.io | sh -s - agent --kubelet-arg cloud-provider=external ${flags.join(" ")}
`;
};

/** From a join token to the arg `cluster.bootstrap`. */
export const BOOTSTRAPS = {
  k3s,
  rke2,
  kubeadm,
  joinCommand,
  talos,
  custom: () => ({ custom: { userData: script } }),
};
export type BootstrapName = keyof typeof BOOTSTRAPS;

/** Adds what the edits refer to. */
export function furnish({ hetzner, machines }: World): void {
  const subnets = ["10.0.0.0/24", "10.0.1.0/24"].map((ipRange) => ({
    ipRange,
    networkZone: "eu-central",
  }));
  hetzner.addNetwork("prod", { subnets });
  hetzner.addSnapshot({ labels: { os: "any" } });
  for (const name of ["alice", "bob"]) hetzner.addSshKey(name);
  for (const token of TOKENS) machines.acceptToken(token);
}

/** By `<type>.<arg>`. There are none for an arg that is harmless only with another bootstrap. */
export function harmlessEdits(world: World, bootstrap: BootstrapName): Record<string, Edits> {
  const { kubeconfig, hcloudToken } = world.clusterArgs;
  const only = <T>(names: BootstrapName[], values: T[]) =>
    names.includes(bootstrap) ? values : [];
  const newTokens = (...names: BootstrapName[]) =>
    only(names, TOKENS).map((token) => ({ cluster: { bootstrap: BOOTSTRAPS[bootstrap](token) } }));
  const startupTaints = (value: string) =>
    ["NoSchedule", "NoExecute"].map((effect) => [`${STARTUP_KEY}-${value}=${value}:${effect}`]);
  const labels = [undefined, { team: "web" }, { team: "data", tier: 1 }];
  const nodeLabels = [...labels, { "node-role.kubernetes.io/worker": "true" }];
  const flag = [undefined, true];
  const cpu = { key: "cpu", operator: "Gt", values: [3] };
  // A server of a cheaper type would not fit `serverType` again.
  const sameType = { key: "node.kubernetes.io/instance-type", operator: "In", values: ["cpx32"] };
  const requiring = (first: Args) => ({ serverType: undefined, requirements: [first, sameType] });
  const autoscaled = (autoscaler: unknown) => ({ minSize: 2, maxSize: 4, autoscaler });
  const ssh = { direction: "in", protocol: "tcp", port: 22, sourceIps: ["203.0.113.7"] };
  const outward = { ...ssh, direction: "out", sourceIps: undefined, destinationIps: ["::/0"] };
  const ready = { apiVersion: "v1", kind: "Node", condition: "Ready" };
  const nightly = { schedule: "0 2 * * *", duration: "4h" };
  const tolerant = { key: "class", effect: "NoExecute" };
  const near = (topologyKey: string) => ({
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 1, podAffinityTerm: { topologyKey } },
    ],
  });
  const mirror = "registry.example.com/library/node:24-alpine";
  const atPath = { ...ready, condition: undefined, jsonPath: "{.kind}", value: "Node" };

  return {
    ...vary("NodeGroupArgs", (args) => args, {
      fallbacks: [undefined, [{ location: "fsn1" }], [{ serverType: "cpx42" }]],
      size: [0, 2, 9, 10, 11],
      minSize: [undefined, 0, 3, 12],
      maxSize: [undefined, 3, 9, 25],
      nodeLabels,
      taints: [undefined, ["class=a:NoSchedule"], ["class=b:NoSchedule", "c:PreferNoSchedule"]],
      startupTaints: [undefined, ...startupTaints("own")],
      serverLabels: labels,
      rollingUpdate: [undefined, { maxSurge: 2 }],
      expireAfter: [undefined, "30d"],
      repairAfter: [undefined, "10m", "never"],
      controller: [undefined, true, false, { install: false }],
      maintenanceWindows: [undefined, [], [nightly]],
      firewallRules: [undefined, [], [ssh]],
      adopt: [undefined, "pool=none"],
      skipAwait: flag,
      priority: [undefined, 10],
    }),
    "NodeGroupArgs.autoscaler": [{ autoscaler: false }, autoscaled(true)],
    "MultiLocationNodeGroupArgs.locations": [
      { location: "nbg1", locations: undefined },
      { location: undefined, locations: ["nbg1"] },
    ],
    "NodeGroupArgs.requirements": [
      { serverType: "cpx32", requirements: undefined },
      requiring(cpu),
    ],
    ...vary("RequirementArgs", (part) => requiring({ ...cpu, ...part }), {
      key: ["cpu", "memory"],
      values: [[1], [3]],
    }),
    "RequirementArgs.operator": [requiring(cpu), requiring({ ...cpu, operator: "NotIn" })],
    ...vary("FallbackArgs", (fallback) => ({ fallbacks: [fallback] }), {
      serverType: ["cpx22", "cpx42"],
      location: ["fsn1", "hel1"],
    }),
    ...vary(
      "TaintArgs",
      (part) => ({ taints: [{ key: "class", effect: "NoSchedule", ...part }] }),
      {
        key: ["class", "kind"],
        value: [undefined, "a", 2],
        effect: ["NoSchedule", "PreferNoSchedule"],
      },
    ),
    ...vary("FirewallRuleArgs", (part) => ({ firewallRules: [{ ...ssh, ...part }] }), {
      protocol: ["tcp", "udp"],
      port: [443, "any"],
      sourceIps: [["10.0.0.0/8"], ["::/0"]],
      description: [undefined, "SSH"],
    }),
    "FirewallRuleArgs.direction": [{ firewallRules: [ssh] }, { firewallRules: [outward] }],
    ...vary("FirewallRuleArgs", (part) => ({ firewallRules: [{ ...outward, ...part }] }), {
      destinationIps: [["10.0.0.0/8"], ["::/0"]],
    }),

    ...vary("ClusterArgs", (cluster) => ({ cluster }), {
      name: ["sim", "renamed"],
      kubeconfig: [kubeconfig, `${kubeconfig}preferences: {}\n`],
      kubernetesVersion: only(["custom"], ["1.34.3", "1.34.1"]),
      externalCloudProvider: only(["custom"], [true, false]),
      ipFamilies: only(["custom"], [undefined, ["IPv4", "IPv6"]]),
      subnet: [undefined, "10.0.0.0/24", "10.0.1.0/24"],
      sshKeys: [undefined, ["alice"], ["bob", "alice"]],
      nodeLabels,
      startupTaints: [undefined, ...startupTaints("shared")],
      serverLabels: labels,
      hcloudToken: [undefined, hcloudToken, world.hetzner.addToken()],
    }),
    "ClusterArgs.bootstrap": newTokens("k3s", "rke2", "kubeadm", "joinCommand", "talos"),
    "AgentArgs.token": newTokens("k3s", "rke2"),
    "KubeadmArgs.token": newTokens("kubeadm"),
    "KubeadmArgs.joinCommand": newTokens("joinCommand"),
    "TalosArgs.machineConfig": newTokens("talos"),

    ...vary("RollingUpdateArgs", (rollingUpdate) => ({ rollingUpdate }), {
      strategy: [undefined, "rebuild", "replace"],
      maxSurge: [undefined, 0, 3, "100%"],
      maxUnavailable: [undefined, 1, "50%"],
      joinTimeout: [undefined, "1m", "2h"],
      drainTimeout: [undefined, "1m"],
      minReadyTime: [undefined, "30s"],
      workloadTimeout: [undefined, "5m"],
      soakTime: [undefined, "1m"],
      healthChecks: [undefined, [ready]],
      deleteAfterDrainTimeout: flag,
      deleteLocalVolumes: flag,
      keepFailedCanary: flag,
      maxReplacements: [undefined, 1],
      paused: flag,
      parallel: flag,
      background: flag,
    }),
    ...vary("HealthCheckArgs", (part) => checking({ ...ready, ...part }), {
      apiVersion: ["v1", "apps/v1"],
      kind: ["Node", "Pod"],
      namespace: [undefined, "default"],
      name: [undefined, "db"],
      selector: [undefined, "app=db"],
      condition: ["Ready", "Degraded=False"],
    }),
    ...vary("HealthCheckArgs", (part) => checking({ ...atPath, ...part }), {
      jsonPath: ["{.kind}", "{.status.phase}"],
      value: ["Node", 1],
    }),

    ...vary("ClusterAutoscalerOptions", autoscaled, {
      namespace: [undefined, "scaling"],
      version: ["1.35.1", "1.36.1"],
      flags: [undefined, { "scale-down-unneeded-time": "5m" }],
      chart: [undefined, { path: "chart" }],
      values: [undefined, { replicaCount: 2 }],
      labelerImage: [undefined, mirror],
    }),
    ...vary("RemoteChartArgs", (chart) => autoscaled({ chart }), {
      name: [undefined, "fork"],
      repository: [undefined, "https://charts.example.com"],
      version: [undefined, "9.50.0"],
    }),
    ...vary("LocalChartArgs", (chart) => autoscaled({ chart }), { path: ["chart", "fork"] }),

    ...vary("ControllerArgs", (controller) => ({ controller }), {
      install: [true, false],
      namespace: [undefined, "default"],
      image: [undefined, mirror],
      resources: [undefined, { requests: { cpu: "50m" } }],
      nodeSelector: labels,
      tolerations: [undefined, [tolerant]],
      affinity: [undefined, { podAffinity: near("kubernetes.io/hostname") }],
      priorityClassName: [undefined, ""],
      imagePullSecrets: [undefined, ["mirror"]],
      podLabels: labels,
      podAnnotations: labels,
      env: [undefined, { TZ: "UTC" }],
    }),
    ...vary("ResourcesArgs", (resources) => ({ controller: { resources } }), {
      requests: [undefined, { memory: "200Mi" }],
      limits: [undefined, { memory: "1Gi" }],
    }),
    ...vary(
      "TolerationArgs",
      (part) => ({ controller: { tolerations: [{ ...tolerant, ...part }] } }),
      {
        key: ["class", "kind"],
        operator: ["Equal", "Exists"],
        value: [undefined, "a"],
        effect: [undefined, "NoSchedule"],
        tolerationSeconds: [undefined, 30],
      },
    ),
    ...vary("AffinityArgs", (affinity) => ({ controller: { affinity } }), {
      nodeAffinity: [undefined, {}],
      podAffinity: [undefined, near("topology.kubernetes.io/region")],
      podAntiAffinity: [undefined, near("kubernetes.io/hostname")],
    }),
    ...vary(
      "MaintenanceWindowArgs",
      (part) => ({ maintenanceWindows: [{ ...nightly, ...part }] }),
      {
        schedule: ["@daily", "0 22 * * sat"],
        duration: ["1h", "2d"],
        timeZone: [undefined, "Europe/Berlin"],
      },
    ),
  };
}

const checking = (check: Args) => ({ rollingUpdate: { healthChecks: [check] } });

/** `place` puts a type's args into a group's. */
function vary(type: string, place: (args: Args) => Args, values: Record<string, unknown[]>) {
  const entries = Object.entries(values).map(([arg, all]) => {
    return [`${type}.${arg}`, all.map((value) => place({ [arg]: value }))] as const;
  });
  return Object.fromEntries(entries);
}

/** Makes an edit, and with it the changes to other harmless args that it needs to be accepted. */
export function edited(before: Args, edit: Args): Args {
  const dropsRollingUpdate = "rollingUpdate" in edit && !edit.rollingUpdate;
  const rolling = dropsRollingUpdate ? {} : { ...before.rollingUpdate, ...edit.rollingUpdate };
  if (rolling.maxSurge === 0) Object.assign(rolling, { maxUnavailable: 1, soakTime: undefined });
  if (rolling.background && rolling.maxReplacements) {
    rolling[edit.rollingUpdate.background ? "maxReplacements" : "background"] = undefined;
  }
  const cluster = { ...before.cluster, ...edit.cluster };
  const args: Args = { ...before, ...edit, cluster, rollingUpdate: rolling };

  if ("controller" in edit && !edit.controller) {
    args.maintenanceWindows = rolling.background = undefined;
  }
  if (args.locations && args.fallbacks?.some(({ location }: Args) => location)) {
    Object.assign(
      args,
      edit.locations ? { fallbacks: [] } : { location: "nbg1", locations: undefined },
    );
  }
  if (args.maintenanceWindows || rolling.background) args.controller ||= true;
  if ("size" in edit) args.minSize = args.maxSize = undefined;
  else if ("minSize" in edit || "maxSize" in edit) args.size = undefined;
  if (args.maxSize < args.minSize) args["minSize" in edit ? "maxSize" : "minSize"] = undefined;
  if (args.autoscaler && cluster.subnet)
    args.autoscaler = { version: "1.36.1", ...args.autoscaler };
  const mayScale = args.maxSize <= 4 && cluster.externalCloudProvider;
  return mayScale ? args : { ...args, autoscaler: undefined };
}
