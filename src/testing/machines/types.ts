import type { Agent } from "../agents";
import type { Duration, SimulatedServer } from "../hetzner";

/** How long machines take. */
export interface MachineDurations {
  /** From power-on until the Node is registered. @default 100 */
  readonly join?: Duration;
  /** From power-off until the Node's condition is Unknown. @default 100 */
  readonly nodeLost?: Duration;
  /** How long the cloud controller takes to notice a new Node or a deleted server. @default 100 */
  readonly cloudController?: Duration;
}

/** The settings of the machines behind the simulated servers. */
export interface MachinesOptions {
  readonly durations?: MachineDurations;
  /** Whether the cluster has a network plugin. With none, Nodes stay NotReady. @default true */
  readonly cni?: boolean;
  /**
   * Whether Hetzner's cloud controller runs. It initializes the Nodes that wait for it, and
   * deletes the Nodes of servers that are gone.
   *
   * @default false
   */
  readonly cloudController?: boolean;
  /** Let any agent in, whatever its endpoint and token. @default false */
  readonly acceptAnyToken?: boolean;
  /**
   * What a machine does with user data in which it recognises no agent. With `join` it registers
   * a Node with a provider id, and no labels or taints of its own. One with no user data never joins.
   *
   * @default "join"
   */
  readonly customUserData?: "join" | "fail";
}

/** Hooks that make machines misbehave. Assign and delete them at any time. */
export interface MachineFaults {
  /** By how many milliseconds the machine's clock is ahead, in what its kubelet stamps. */
  clockSkew?: (server: SimulatedServer) => number;
  /** Whether the machine hangs on its way into the cluster. */
  neverJoin?: (server: SimulatedServer) => boolean;
  /** Whether a machine that has joined before stays dead when it is reset or started again. */
  neverRecover?: (server: SimulatedServer) => boolean;
  /** Takes the place of the simulator's own reading of the user data, unless it returns nothing. */
  readUserData?: (server: SimulatedServer) => Agent | { failure: string } | undefined;
}

/** What has become of the machine behind a server. The record is live. */
export interface Machine {
  readonly server: SimulatedServer;
  /** A `dead` one is powered on, but its kubelet has stopped. */
  readonly state: "booting" | "joined" | "failed" | "dead" | "off";
  /** Why it did not join. */
  readonly failure?: string;
}

/** A server, or its id or name. */
export type ServerRef = SimulatedServer | number | string;
