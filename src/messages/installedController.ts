import type { InstalledController } from "../model/installedController";
import type { Warning } from "../reconcile/events";

type Located = Pick<InstalledController, "deployment">;

export const describeDeployment = ({ deployment }: Located): string =>
  deployment ? `the Deployment ${deployment.namespace}/${deployment.name}` : "its Deployment";

/** It has no time in it, so that each check of one command says the same, and says it once. */
export function describeUnavailableController({
  controller,
  isBackground,
}: Warning & { kind: "controller unavailable" }): string {
  const { namespace, name } = controller.deployment ?? {};
  const roll = isBackground ? ", and a roll does not go on after its canary" : "";
  return (
    `the controller is down: ${describeDeployment(controller)} has no available pod, so nothing ` +
    `is repaired between runs${roll}. Look with kubectl describe deployment,pods -n ${namespace} ` +
    `-l app.kubernetes.io/instance=${name}`
  );
}
