import type { KeptCanary } from "../reconcile/failures";

export const HOW_TO_KEEP =
  "To read the logs of the next one, set rollingUpdate.keepFailedCanary: pulumi up then keeps a " +
  "canary that fails.";

export function describeKeptCanary({ name, state }: KeptCanary): string {
  if (state === "chosen") return `The canary ${name} is to be drained, tainted and kept.`;
  if (state === "unmarked") {
    return (
      `The canary ${name} is still there, and is billed, but was not tainted, as happens when one ` +
      `does not drain, or has a local volume or delete protection. It may run pods, and the next ` +
      `pulumi up treats it like the canary of a roll that was stopped.`
    );
  }
  const how = state === "tainted" ? "powered on and tainted" : "powered on";
  return (
    `The canary ${name} was kept, ${how}, and is billed. The next pulumi up deletes it, and so ` +
    `does hcloud-nodegroup delete ${name}.`
  );
}

export const describeUnguardedCanary = (server: string): string =>
  `the kubeconfig's user may not create nodes, so ${server} has no taint yet. It takes pods if it ` +
  `joins late, and an autoscaler deletes it if it does not. Grant that right`;
