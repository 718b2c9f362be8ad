// Programs that must compile against the installed package, and mistakes that must not.

import * as pulumi from "@pulumi/pulumi";
import { ClusterAutoscaler, NodeGroup } from "pulumi-hcloud-nodegroup";
import type {
  MultiLocationNodeGroupArgs,
  NodeGroupArgs,
  ReasonKind,
} from "pulumi-hcloud-nodegroup";
import { watchNodeGroups } from "pulumi-hcloud-nodegroup/automation";
import { startSimulator } from "pulumi-hcloud-nodegroup/testing";

declare const kubeconfig: pulumi.Output<string>;
declare const token: pulumi.Output<string>;

// No annotation and no `as const`: TypeScript widens every word in these.
const cluster = {
  name: "prod",
  kubeconfig,
  kubernetesVersion: "1.34.3",
  bootstrap: { k3s: { server: "https://10.0.0.2:6443", token } },
  network: "prod",
  nodeLabels: { team: "platform" },
};
const shared = {
  cluster,
  location: "nbg1",
  maxSize: 5,
  placementGroup: "spread",
  requirements: [{ key: "cpu", operator: "Gt", values: [4] }],
  taints: [{ key: "class", effect: "NoSchedule" }],
  firewallRules: [{ direction: "in", protocol: "icmp", sourceIps: ["10.0.0.0/8"] }],
};

const workers = new NodeGroup("workers", {
  cluster,
  serverType: "cpx32",
  location: "nbg1",
  minSize: 2,
  maxSize: 5,
  nodeLabels: { "node-role.kubernetes.io/worker": "true" },
  taints: ["class=limited:NoSchedule"],
  autoscaler: true,
});
export const firstServer: pulumi.Output<string> = workers.servers[0].name;

const general = new NodeGroup("general", shared);
const builders = new NodeGroup("builders", {
  ...shared,
  cluster: { ...cluster, kubernetesVersion: pulumi.output("1.34.4") },
});
new ClusterAutoscaler("autoscaler", {
  cluster,
  nodeGroups: [general, builders],
  flags: { v: 4, "scale-down-enabled": false, "balancing-ignore-label": ["team", token] },
});

void startSimulator().then(({ cluster }) => new NodeGroup("simulated", { ...shared, cluster }));

// Since 0.1.0, NodeGroupArgs is an interface, and it always has a location.
interface TeamArgs extends NodeGroupArgs {
  readonly team: string;
}
export class TeamGroup extends NodeGroup {
  readonly location: pulumi.Input<string>;

  constructor({ team, ...args }: TeamArgs) {
    super(team, args);
    this.location = args.location;
  }
}

// A table of the kinds of 0.1.0 is complete.
export const isDrift: Record<ReasonKind, boolean> = {
  "user data": true,
  "server type": true,
  location: true,
  image: true,
  "public IPv4": true,
  "public IPv6": true,
  network: true,
  "placement group": true,
  taint: true,
  marked: false,
  expired: false,
  unhealthy: false,
  "never joined": false,
  interrupted: false,
};

const everywhere: MultiLocationNodeGroupArgs = {
  cluster,
  serverType: "cpx32",
  locations: ["nbg1", pulumi.output("fsn1")],
};
new NodeGroup("everywhere", everywhere);
new NodeGroup("widened", { ...shared, location: undefined, locations: ["nbg1", "fsn1"] });

declare const stack: pulumi.automation.Stack;
const watch = watchNodeGroups();
void stack.up({ onEvent: watch.onEvent });
export const budget = watch.failures.find(({ code }) => code === "drain-timeout")?.budget;

// @ts-expect-error -- there is no such code
watch.failures.find(({ code }) => code === "drain-timed-out");
// @ts-expect-error -- a size decides which children exist, so it cannot be an Output
new NodeGroup("late", { ...shared, size: pulumi.output(2) });
// @ts-expect-error -- it needs location or locations
new NodeGroup("nowhere", { cluster, serverType: "cpx32" });
// @ts-expect-error -- the arg is nodeLabels
new NodeGroup("misspelt", { cluster, location: "nbg1", labels: {} });
