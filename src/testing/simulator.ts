import { scaleDown } from "./autoscaler/scaleDown";
import type { AutoscalerNodeConfig, AutoscalerPool, ScaleUpOptions } from "./autoscaler/scaleUp";
import { scaleUp } from "./autoscaler/scaleUp";
import type { Clock } from "./clock";
import { realClock } from "./clock";
import { runCsiDriver } from "./csi";
import type { HetznerCloudOptions, SimulatedServer } from "./hetzner";
import { HetznerCloud } from "./hetzner";
import type { Transport } from "./http";
import type { KubernetesClusterOptions } from "./kubernetes";
import { KubernetesCluster } from "./kubernetes";
import { Timers } from "./timers";
import type { MachinesOptions, ServerRef } from "./machines";
import { JOIN_SERVER, JOIN_TOKEN, Machines } from "./machines";
import { Client } from "./machines/client";
import { Random } from "./random";

/** The settings of a simulator. */
export interface SimulatorOptions {
  /** @default the real clock */
  readonly clock?: Clock;
  /** Decides tokens, uids and the names of the autoscaler's servers. @default 1 */
  readonly seed?: number;
  readonly hetzner?: Omit<HetznerCloudOptions, "clock" | "random">;
  readonly kubernetes?: Omit<KubernetesClusterOptions, "clock" | "random">;
  readonly machines?: MachinesOptions;
}

/** The settings with which a node group joins the simulated cluster. */
export interface SimulatedClusterSettings {
  readonly name: string;
  readonly kubernetesVersion: string;
  readonly bootstrap: { readonly k3s: { readonly server: string; readonly token: string } };
}

/** A Hetzner project, a Kubernetes cluster, and machines that turn servers into Nodes. */
export interface Simulator {
  readonly clock: Clock;
  readonly hetzner: HetznerCloud;
  readonly kubernetes: KubernetesCluster;
  readonly machines: Machines;
  readonly cluster: SimulatedClusterSettings;
  /**
   * Adds a server as cluster-autoscaler does, through the API. Resolves once Hetzner has accepted
   * it, before it runs, and rejects when Hetzner refuses. A server that fails to start is deleted.
   */
  scaleUp(
    pool: AutoscalerPool,
    nodeConfig: AutoscalerNodeConfig,
    options?: ScaleUpOptions,
  ): Promise<SimulatedServer>;
  /**
   * Removes a server as cluster-autoscaler does: it drains the Node, deletes the server with no
   * shutdown, and leaves the Node behind. Resolves with false, and keeps the server, when the Node
   * is shielded, a pod pins it, or a budget blocks the drain for two minutes.
   */
  scaleDown(server: ServerRef): Promise<boolean>;
  /** Cancels what is under way, so that no timer keeps the process alive. */
  close(): void;
}

/** Wires the parts together. With `realApi`, machines join that, and the embedded cluster idles. */
export function assemble(options: SimulatorOptions, realApi?: Transport): Simulator {
  const { clock = realClock } = options;
  const random = new Random(options.seed);
  const hetzner = new HetznerCloud({ ...options.hetzner, clock, random: random.fork() });
  const kubernetes = new KubernetesCluster({ ...options.kubernetes, clock, random: random.fork() });
  runCsiDriver(hetzner, kubernetes);
  const api = realApi ?? kubernetes.systemTransport;
  const surroundings = { clock, hetzner, kubernetes: api, runPods: realApi !== undefined };
  const machines = new Machines(surroundings, options.machines);
  const autoscaler = { hetzner, random, clock: new Timers(clock) };
  return {
    clock,
    hetzner,
    kubernetes,
    machines,
    cluster: {
      name: "sim",
      kubernetesVersion: kubernetes.version,
      bootstrap: { k3s: { server: JOIN_SERVER, token: JOIN_TOKEN } },
    },
    scaleUp: (pool, nodeConfig, release) => scaleUp(autoscaler, pool, nodeConfig, release),
    async scaleDown(ref) {
      const server = hetzner.server(typeof ref === "object" ? ref.id : ref);
      return !server || scaleDown(autoscaler, new Client(api, autoscaler.clock), server);
    },
    close() {
      autoscaler.clock.stop();
      machines.close();
      kubernetes.close();
      hetzner.close();
    },
  };
}

/** A simulator in this process, with no socket. Its APIs are the parts' `transport` functions. */
export function createSimulator(options: SimulatorOptions = {}): Simulator {
  return assemble(options);
}
