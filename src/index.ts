export type { ImagesForArch, NodeConfig } from "./autoscaler/config";
export { hashUserData } from "./bootstrap";
export type * from "./components/args";
export { ClusterAutoscaler, type ClusterAutoscalerArgs } from "./components/clusterAutoscaler";
export { NodeGroup, type Toleration } from "./components/nodeGroup";
export { explainPod } from "./fit/explain";
export type {
  Explanation,
  GroupFit,
  GroupShape,
  Misfit,
  MisfitCode,
  Unjudged,
} from "./fit/explain";
export { classifyServers } from "./plan/classify";
export type { Classification, Reason, ReasonKind, ServerTemplate } from "./plan/classify";
export type { RolloutEntry, RolloutReport, ServerInfo } from "./rollout/report";
export type { Hardware, Server } from "./spec/hetzner";
export type {
  Architecture,
  Labels,
  Offer,
  Registration,
  RequirementKey,
  RequirementOperator,
  Taint,
  TaintEffect,
} from "./spec/types";
