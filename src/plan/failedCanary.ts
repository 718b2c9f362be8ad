// What marks a failed canary that is kept. `planRollout` decides for how long.

import type { Server } from "../model/hetzner";
import { Annotation, Label } from "../model/keys";
import type { Node } from "../model/kubernetes";
import type { Labels } from "../model/types";

export const failedCanaryLabels = ({ labels }: Server): Labels => ({
  ...labels,
  [Label.failedCanary]: "true",
});

/**
 * The Node for a canary that has registered none. A kubelet that comes late takes it over as it is,
 * and so gets no pod. The provider id keeps the autoscaler from deleting the server as unregistered.
 */
export function placeholderNode({ id, name }: Server): Node {
  return {
    metadata: {
      name,
      labels: { [Label.excludeFromLoadBalancers]: "" },
      annotations: { [Annotation.retiring]: "draining,cordoned,excluded" },
    },
    spec: { providerID: `hcloud://${id}`, unschedulable: true },
  };
}
