import type { Project } from "../clients/hetzner/project";
import type { KubernetesClient } from "../clients/kubernetes/client";
import type { Group } from "../model/groupRecord";

export interface Reporter {
  /** A live line, which the next one overwrites. */
  progress(text: string): void;
  info(text: string): void;
  warn(text: string): void;
}

/** Everything outside the process that work on a group needs. */
export interface Session {
  readonly hetzner: Project;
  readonly kubernetes: KubernetesClient;
  readonly report: Reporter;
  /** Random lower-case letters and digits. */
  readonly randomText: (length: number) => string;
}

export interface SavedGroup extends Group {
  /** The UID of `kube-system` in the cluster that the members joined. */
  readonly clusterUid?: string;
}
