import type * as pulumi from "@pulumi/pulumi";
import type { Registration } from "../../model/types";
import type { TaintArgs } from "./taint";
import type { InputList, NameOrId, Settings, TextMap } from "./values";

/** The cluster that a group joins. It is plain data: a group overrides a part by spreading it. */
export interface ClusterArgs {
  /**
   * The cluster's name. It begins the names of new groups' servers, and is the value of the label
   * `hcloud-nodegroup/cluster`.
   *
   * @replaces no (a group keeps its id)
   */
  readonly name: pulumi.Input<string>;

  /**
   * The contents of a kubeconfig, not its path: what `kubectl config view --minify --flatten`
   * prints. Its current context, or its only one, is used to watch, label and drain nodes.
   *
   * @secret
   * @replaces no
   */
  readonly kubeconfig: pulumi.Input<string>;

  /**
   * The version to install on nodes, in full: `"1.34.3"` or `"v1.34.3+k3s1"`. It also picks the
   * autoscaler's image. Upgrade the control plane first.
   *
   * @replaces yes (or rebuilds them, with that strategy; neither with a custom bootstrap)
   */
  readonly kubernetesVersion: pulumi.Input<string>;

  /**
   * How a server joins the cluster. A plain object with exactly one key.
   *
   * @replaces yes (or rebuilds them, with that strategy; neither for the join token)
   */
  readonly bootstrap: BootstrapArgs;

  /**
   * The private network that servers attach to, by name or id. Groups that share an autoscaler must
   * agree on it.
   *
   * @default none
   * @replaces yes
   */
  readonly network?: NameOrId;

  /**
   * The IP range of the subnet of `network` that new servers join, such as `"10.0.1.0/24"`. Servers
   * that exist keep their address. An autoscaler must be release 1.35 or later.
   *
   * @default the one that Hetzner chooses
   * @replaces no
   */
  readonly subnet?: pulumi.Input<string>;

  /**
   * SSH keys of the Hetzner project, by name or id; at most 100. Servers that the autoscaler
   * creates get only the first. With none, Hetzner mails a root password for each server and sets it
   * expired, which makes `sudo` fail in `cloudInit`.
   *
   * @default none
   * @replaces no (only new servers get them)
   */
  readonly sshKeys?: InputList<string | number>;

  /**
   * Whether servers have a public IPv4 address. With neither public address, they need a `network`
   * that routes to the internet.
   *
   * @default true
   * @replaces yes
   */
  readonly publicIpv4?: pulumi.Input<boolean>;

  /**
   * Whether servers have a public IPv6 address.
   *
   * @default true
   * @replaces yes
   */
  readonly publicIpv6?: pulumi.Input<boolean>;

  /**
   * The IP families of the cluster's pods and Services, the primary one first: `["IPv4", "IPv6"]`
   * for dual stack. A node gets an address of each. Its IPv6 address is the server's public one.
   *
   * @default IPv4 alone with a `network`, else what the distribution finds
   * @replaces yes (except with a custom bootstrap)
   */
  readonly ipFamilies?: InputList<"IPv4" | "IPv6">;

  /**
   * Kubernetes labels for the nodes of every group; at most 200. A group's own value wins. The
   * object must be plain; its values may be Outputs.
   *
   * @default none
   * @replaces no
   */
  readonly nodeLabels?: TextMap;

  /**
   * Startup taints for the nodes of every group, such as a CNI's; at most 200. For the same key and
   * effect, a group's own value wins.
   *
   * @default none
   * @replaces no (nor does moving one here from a group's `taints`)
   */
  readonly startupTaints?: InputList<string | TaintArgs>;

  /**
   * Hetzner labels for the servers of every group; at most 200. A group's own value wins.
   *
   * @default none
   * @replaces no
   */
  readonly serverLabels?: pulumi.Input<TextMap>;

  /**
   * Whether Hetzner's cloud controller manager runs in the cluster. If so, a new node stays tainted
   * until it has been initialised by it.
   *
   * @default false
   * @replaces yes (except with a custom bootstrap)
   */
  readonly externalCloudProvider?: pulumi.Input<boolean>;

  /**
   * A Hetzner Cloud API token that may read and write.
   *
   * @secret
   * @default the token of an `hcloud.Provider` in the options, else the config `hcloud:token`, else
   * `HCLOUD_TOKEN`
   * @replaces no
   */
  readonly hcloudToken?: pulumi.Input<string>;
}

/** How a server joins the cluster. Set exactly one. */
export interface BootstrapArgs {
  /**
   * Install a k3s agent.
   *
   * @replaces yes
   */
  readonly k3s?: pulumi.Input<AgentArgs>;

  /**
   * Install an RKE2 agent.
   *
   * @replaces yes
   */
  readonly rke2?: pulumi.Input<AgentArgs>;

  /**
   * Install containerd and the kubelet, and run `kubeadm join`.
   *
   * @replaces yes
   */
  readonly kubeadm?: pulumi.Input<KubeadmArgs>;

  /**
   * Boot a Talos snapshot, which the group names in `image`.
   *
   * @replaces yes
   */
  readonly talos?: pulumi.Input<TalosArgs>;

  /**
   * Bring your own user data.
   *
   * @replaces yes
   */
  readonly custom?: pulumi.Input<CustomArgs>;
}

/** A k3s or RKE2 agent. */
export interface AgentArgs {
  /**
   * Where agents register, such as `"https://10.0.0.2:6443"`. A missing port is 6443 for k3s and
   * 9345 for RKE2.
   *
   * @replaces yes
   */
  readonly server: pulumi.Input<string>;

  /**
   * The join token. Prefer an agent token, since pods may be able to read a server's user data.
   *
   * @secret
   * @replaces no
   */
  readonly token: pulumi.Input<string>;

  /**
   * More keys for the agent's `config.yaml`.
   *
   * @default none
   * @replaces yes
   */
  readonly config?: Settings;
}

/** A kubeadm worker. Give `joinCommand`, or else `endpoint`, `token` and `caCertHash`. */
export interface KubeadmArgs {
  /**
   * What `kubeadm token create --ttl 0 --print-join-command` prints, line breaks and all.
   *
   * @secret
   * @default none
   * @replaces yes (except for the token in it)
   */
  readonly joinCommand?: pulumi.Input<string>;

  /**
   * The API server, as `host:port`. A missing port is 6443.
   *
   * @default the one in `joinCommand`
   * @replaces yes
   */
  readonly endpoint?: pulumi.Input<string>;

  /**
   * A bootstrap token. Create it with `--ttl 0`, or no server can join after 24 hours.
   *
   * @secret
   * @default the one in `joinCommand`
   * @replaces no
   */
  readonly token?: pulumi.Input<string>;

  /**
   * The hash of the cluster's CA, `sha256:<hex>`, or a list of them.
   *
   * @default those in `joinCommand`
   * @replaces yes
   */
  readonly caCertHash?: pulumi.Input<string | readonly pulumi.Input<string>[]>;

  /**
   * More keys for the `JoinConfiguration`.
   *
   * @default none
   * @replaces yes
   */
  readonly config?: Settings;
}

/** A Talos worker. */
export interface TalosArgs {
  /**
   * The contents of the worker's machine config. The group's labels, taints and kubelet flags are
   * patched into it.
   *
   * @secret
   * @replaces yes (except for the tokens in it)
   */
  readonly machineConfig: pulumi.Input<string>;
}

/** User data of your own. */
export interface CustomArgs {
  /**
   * The user data, which must make the server join under its host name. A function is given the
   * taints, startup taints included, and the labels that a kubelet may set.
   *
   * @secret
   * @replaces yes (a string on any change, even to a token in it)
   */
  readonly userData: pulumi.Input<string | ((registration: Registration) => string)>;
}
