import { expect } from "chai";
import type { ControlPlane } from "./controlPlane";
import { eventually } from "./eventually";

export const BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

/** Returns when the disruption controller has seen it, with all three of the budget's pods Ready. */
export async function setMinAvailable(plane: ControlPlane, budget: string, minAvailable: number) {
  await plane.send("PATCH", `${BUDGETS}/${budget}`, { spec: { minAvailable } });
  await eventually(async () => {
    const { metadata, status } = await plane.send("GET", `${BUDGETS}/${budget}`);
    expect(status).to.include({ observedGeneration: metadata.generation, currentHealthy: 3 });
  });
}
