// Hetzner's objects, in the API's own words, cut down to the fields that this package reads.

import type { Architecture, Labels } from "./types";

export interface Deprecation {
  readonly unavailable_after: string;
}

export interface LocationPrice {
  readonly location: string;
  readonly price_monthly: { readonly net: string };
}

/** What a server type is, as opposed to where and for how much it is sold. */
export interface Hardware {
  readonly name: string;
  readonly cores: number;
  readonly memory: number;
  readonly disk: number;
  readonly architecture: Architecture;
  readonly cpu_type: string;
  readonly category?: string;
}

export interface ServerType extends Hardware {
  readonly id: number;
  readonly prices: readonly LocationPrice[];
  readonly locations: readonly {
    readonly name: string;
    readonly available?: boolean;
    readonly deprecation?: Deprecation | null;
  }[];
}

export interface Server {
  readonly id: number;
  readonly name: string;
  readonly status: string;
  readonly created: string;
  readonly labels: Labels;
  readonly location?: { readonly name: string } | null;
  readonly server_type?: Hardware | null;
  /** In GB. It is below its type's after a rescale that kept the disk. */
  readonly primary_disk_size?: number;
  readonly image?: { readonly id: number; readonly name: string | null } | null;
  readonly public_net: {
    readonly ipv4?: { readonly ip: string } | null;
    readonly ipv6?: { readonly ip: string } | null;
  };
  readonly private_net?: readonly { readonly network: number; readonly ip: string }[];
  readonly placement_group?: { readonly id: number } | null;
  readonly volumes?: readonly number[];
  readonly protection?: { readonly delete: boolean; readonly rebuild?: boolean };
  readonly load_balancers?: readonly number[];
  /** An action is running on it. */
  readonly locked?: boolean;
  /** Its next boot is into the rescue system. */
  readonly rescue_enabled?: boolean;
}

/** A server, an address, or a label selector with the servers that it resolves to. */
export interface LoadBalancerTarget {
  readonly server?: { readonly id: number } | null;
  readonly health_status?: readonly { readonly status?: string }[] | null;
  readonly label_selector?: { readonly selector: string } | null;
  readonly targets?: readonly LoadBalancerTarget[] | null;
}

export interface LoadBalancer {
  readonly id: number;
  readonly name: string;
  readonly labels: Labels;
  readonly targets: readonly LoadBalancerTarget[];
}

export interface Firewall {
  readonly id: number;
  readonly name: string;
  readonly labels?: Labels;
  readonly applied_to: readonly {
    readonly label_selector?: { readonly selector: string } | null;
  }[];
}

export interface Image {
  readonly id: number;
  /** Snapshots have none. */
  readonly name: string | null;
  readonly architecture: Architecture;
  readonly created: string;
  readonly status: string;
  /** The smallest disk that it fits on, in GB. */
  readonly disk_size: number;
  readonly deleted?: string | null;
  readonly deprecation?: Deprecation | null;
}

export interface Location {
  readonly name: string;
  readonly network_zone: string;
}

export interface Subnet {
  /** `cloud`, its old name `server`, or `vswitch`, which only dedicated servers join. */
  readonly type: string;
  readonly ip_range: string;
  readonly network_zone: string;
}

export interface Network {
  readonly id: number;
  readonly name: string;
  readonly ip_range: string;
  readonly subnets: readonly Subnet[];
}

/** Net monthly prices. */
export interface PriceList {
  readonly currency: string;
  readonly serverTypes: readonly ServerType[];
  /** Of one IPv4 address. */
  readonly ipv4: readonly LocationPrice[];
}

/** Something that only one project's tokens can see. */
export interface ProjectResource {
  readonly kind: "network" | "ssh_key" | "server";
  readonly id: number;
}
