// A simulated Hetzner Cloud and Kubernetes cluster, for testing programs with no account.

export { createSimulator } from "./simulator";
export type { SimulatedClusterSettings, Simulator, SimulatorOptions } from "./simulator";
export { startSimulator } from "./loopback";
export type { RunningSimulator, StartOptions } from "./loopback";

export type { Agent } from "./agents";
export type {
  AutoscalerNodeConfig,
  AutoscalerPool,
  ImagesForArch,
  ScaleUpOptions,
} from "./autoscaler/scaleUp";
export * from "./clock";
export * from "./hetzner";
export * from "./http";
export * from "./kubernetes";
export * from "./machines";
export * from "./random";
