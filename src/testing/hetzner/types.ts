import type { Clock } from "../clock";
import type { Random } from "../random";

/** Hetzner labels. */
export type Labels = Record<string, string>;

/** A processor architecture, in Hetzner's words. */
export type Architecture = "x86" | "arm";

/** A server type's hardware. */
export interface SimulatedServerType {
  readonly id: number;
  readonly name: string;
  readonly cores: number;
  /** In GB. */
  readonly memory: number;
  /** In GB. */
  readonly disk: number;
  readonly architecture: Architecture;
  readonly cpuType: "shared" | "dedicated";
  readonly category: string;
}

/** When something was declared obsolete, and when it goes, in milliseconds since the epoch. */
export interface Deprecation {
  readonly announced: number;
  readonly unavailableAfter: number;
}

/** The terms on which a server type is sold in one location. */
export interface Offer {
  /** Net, in euros. */
  readonly monthlyPrice: number;
  /**
   * `sold-out` is listed as available, yet every create fails. `unavailable` is listed as such.
   * `restocked` is listed as unavailable, yet every create succeeds. `withdrawn` is past its
   * deprecation date.
   */
  readonly stock: "available" | "sold-out" | "unavailable" | "restocked" | "withdrawn";
}

/** A system image or a snapshot. */
export interface SimulatedImage {
  readonly id: number;
  readonly type: "system" | "snapshot";
  /** Snapshots have none. */
  readonly name: string | null;
  readonly description: string;
  readonly architecture: Architecture;
  /** The smallest disk that it fits on, in GB. */
  readonly diskSize: number;
  readonly created: number;
  labels: Labels;
  /** Servers can be made only from an available one. @default "available" */
  status?: "available" | "creating" | "unavailable";
  deprecation?: Deprecation;
  /** When it was deleted. Servers that were made from it still show it. */
  deleted?: number;
}

/** A range of a private network, in one network zone. */
export interface SimulatedSubnet {
  readonly ipRange: string;
  readonly networkZone: string;
  /** No cloud server can join a `vswitch` subnet. @default "cloud" */
  readonly type?: "cloud" | "server" | "vswitch";
}

/** A private network. */
export interface SimulatedNetwork {
  readonly id: number;
  readonly name: string;
  readonly ipRange: string;
  subnets: readonly SimulatedSubnet[];
  readonly created: number;
  labels: Labels;
}

/** An SSH key. */
export interface SimulatedSshKey {
  readonly id: number;
  readonly name: string;
  readonly fingerprint: string;
  readonly publicKey: string;
  readonly created: number;
  labels: Labels;
}

/** A spread placement group. */
export interface SimulatedPlacementGroup {
  readonly id: number;
  readonly name: string;
  readonly created: number;
  labels: Labels;
}

/** A firewall, and what it is applied to. */
export interface SimulatedFirewall {
  readonly id: number;
  readonly name: string;
  /** As the API spells them. */
  readonly rules: readonly object[];
  readonly labelSelectors: Set<string>;
  readonly serverIds: Set<number>;
  readonly created: number;
  labels: Labels;
}

/** A load balancer with one service, on port 80. A target is healthy while its server runs. */
export interface SimulatedLoadBalancer {
  readonly id: number;
  readonly name: string;
  /** Its targets of the type `label_selector`. */
  readonly labelSelectors: Set<string>;
  /** Its targets of the type `server`. */
  readonly serverIds: Set<number>;
  readonly created: number;
  labels: Labels;
}

/** The states that a simulated server goes through. */
export type ServerStatus =
  "initializing" | "starting" | "running" | "stopping" | "off" | "rebuilding" | "deleting";

/** A server. The record is live: it follows the API, and the API shows what you assign to it. */
export interface SimulatedServer {
  readonly id: number;
  name: string;
  status: ServerStatus;
  labels: Labels;
  /** Empty when none was given. The API never returns it. A rebuild may replace it. */
  userData: string;
  readonly serverType: SimulatedServerType;
  /** Such as `nbg1`. */
  readonly location: string;
  image: SimulatedImage;
  readonly ipv4: string | undefined;
  /** A /64 network. */
  readonly ipv6: string | undefined;
  privateNets: { readonly network: number; readonly ip: string }[];
  readonly sshKeys: readonly number[];
  readonly placementGroup: number | undefined;
  /** The ids of the attached volumes. */
  volumes: number[];
  /** Whether it is protected from deletion and from a rebuild. Hetzner sets both or neither. */
  protected: boolean;
  /** Whether a failed rebuild has left no system on its disk. */
  unbootable?: boolean;
  /** Whether it would boot into the rescue system. The simulator only reports that. */
  rescueEnabled?: boolean;
  /** In milliseconds since the epoch. */
  readonly created: number;
}

/** A server to add without a request. Types, images and the like go by name or id. */
export interface ServerSeed {
  /** @default "server-<id>" */
  readonly name?: string;
  /** @default "cpx22" */
  readonly serverType?: string | number;
  /** @default "nbg1" */
  readonly location?: string | number;
  /** @default "ubuntu-24.04" */
  readonly image?: string | number;
  readonly labels?: Labels;
  readonly userData?: string;
  readonly networks?: readonly (string | number)[];
  readonly sshKeys?: readonly (string | number)[];
  readonly placementGroup?: string | number;
  readonly firewalls?: readonly (string | number)[];
  /** @default true */
  readonly publicIpv4?: boolean;
  /** @default true */
  readonly publicIpv6?: boolean;
  readonly volumes?: readonly number[];
  /** @default false */
  readonly protected?: boolean;
  /** @default "running" */
  readonly status?: "running" | "off";
  /** In milliseconds since the epoch. @default now */
  readonly created?: number;
}

/** Milliseconds, the same for all servers or chosen for each. */
export type Duration = number | ((server: SimulatedServer) => number);

/** How long the cloud takes. Each defaults to 100 ms. */
export interface Durations {
  /** From the request until the server runs. */
  readonly create?: Duration;
  /** From the ACPI request until the server is off. */
  readonly shutdown?: Duration;
  /** From the request until its quota and volumes are free. The server itself is gone at once. */
  readonly delete?: Duration;
  /** From the request until the disk is written, and the server is started. */
  readonly rebuild?: Duration;
  /** Any other action on a server, such as powering it on. */
  readonly action?: Duration;
}

/** The settings of a simulated Hetzner Cloud. */
export interface HetznerCloudOptions {
  /** @default the real clock */
  readonly clock?: Clock;
  /** The source of tokens. @default seed 1 */
  readonly random?: Random;
  readonly durations?: Durations;
  /** How many servers the project may have. @default no limit */
  readonly serverLimit?: number;
  /** Requests an hour for each project. `/actions` has twice as many of its own. @default 3600 */
  readonly rateLimit?: number;
}

/** A request, as the log and the fault hook see it. It holds no token and no user data. */
export interface ApiCall {
  /** When it arrived. */
  readonly at: number;
  readonly method: string;
  /** With the query. */
  readonly path: string;
  /** The method and the path without ids or query: `POST /servers/{id}/actions/shutdown`. */
  readonly route: string;
  /** The id in the path. */
  readonly id: number | undefined;
  readonly userAgent: string | undefined;
  /** Of the answer, even a lost one. Undefined until there is one. */
  status?: number;
  /** The answer's error code. */
  error?: string;
}

/** What goes wrong with one request. */
export type HetznerFault =
  /** It is refused with this error code, such as `locked`, and by default its usual status. */
  | {
      readonly kind: "error";
      readonly code: string;
      readonly status?: number;
      readonly details?: object;
    }
  /** A proxy answers with this status and no JSON. */
  | { readonly kind: "gateway"; readonly status: number }
  /** It is neither carried out nor answered, until the client aborts. */
  | { readonly kind: "hang" }
  /** The connection breaks before it is carried out. */
  | { readonly kind: "drop" }
  /** It is carried out, and then the connection breaks. */
  | { readonly kind: "lose-reply" };

/** Hooks that make the cloud misbehave. Assign and delete them at any time. */
export interface HetznerFaults {
  /** Sees each request before it is carried out. */
  request?: (call: ApiCall) => HetznerFault | undefined;
  /** Fails a create that was answered with 201: the server stays, `off`, or it vanishes. */
  create?: (server: SimulatedServer) => "off" | "vanish" | undefined;
  /** Fails a rebuild that was answered with 201. The server is off, its disk `intact` or `wiped`. */
  rebuild?: (server: SimulatedServer) => "intact" | "wiped" | undefined;
  /** Whether a server that was off is still off after its rebuild. Hetzner's spec leaves it open. */
  stayOffAfterRebuild?: (server: SimulatedServer) => boolean;
  /** Whether the server's operating system ignores an ACPI shutdown. */
  ignoreShutdown?: (server: SimulatedServer) => boolean;
  /** Whether a deleted server stays listed, as `deleting`, until its action ends. */
  linger?: (server: SimulatedServer) => boolean;
}
