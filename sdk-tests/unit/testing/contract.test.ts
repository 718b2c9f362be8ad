import { createSimulator } from "../../../src/testing";
import { kubernetesContract } from "../../support/contract";
import { withToken } from "../../support/kubernetesApi";

describe("the embedded Kubernetes API", () => {
  kubernetesContract(async () => {
    const { hetzner, kubernetes, machines, close } = createSimulator();
    return {
      hetzner,
      machines,
      transport: withToken(kubernetes.transport, kubernetes.token),
      addApp: (app) => kubernetes.addApp(app),
      addSecondBudget: (app, budget) => kubernetes.setBudget(app, budget, `${app}-too`),
      addDaemonSet: (daemonSet) => kubernetes.addDaemonSet(daemonSet),
      collectionWithNoHistory() {
        kubernetes.compact();
        return "/api/v1/nodes";
      },
      stop: close,
    };
  });
});
