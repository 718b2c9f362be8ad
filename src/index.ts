export type { AutoscalerPool, ImagesForArch, NodeConfig } from "./autoscaler/config";
export { hashUserData } from "./bootstrap/shared/hashUserData";
export type * from "./components/args";
export { ClusterAutoscaler, type ClusterAutoscalerArgs } from "./components/clusterAutoscaler";
export { NodeGroup } from "./components/nodeGroup";
export { explainPod } from "./explain/explain";
export type {
  Explanation,
  GroupFit,
  GroupShape,
  Misfit,
  MisfitCode,
  Unjudged,
} from "./explain/explain";
export { classifyServers, type Classification, type ServerTemplate } from "./classifyServers";
export type { Reason, ReasonKind } from "./messages/reasons";
export type { RolloutEntry, RolloutReport, ServerInfo, Toleration } from "./model/report";
export type { Hardware, Server } from "./model/hetzner";
export type {
  Architecture,
  Labels,
  Offer,
  Registration,
  RequirementKey,
  RequirementOperator,
  Taint,
  TaintEffect,
} from "./model/types";
