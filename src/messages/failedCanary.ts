export const HOW_TO_KEEP =
  "To read the logs of the next one, set rollingUpdate.keepFailedCanary: pulumi up then keeps a " +
  "canary that fails.";

export const describeKeptCanary = (server: string): string =>
  `The canary ${server} was kept, powered on and tainted, and is billed. The next pulumi up ` +
  `deletes it, and so does hcloud-nodegroup delete ${server}.`;

export const describeUnguardedCanary = (server: string): string =>
  `the kubeconfig's user may not create nodes, so ${server} has no taint yet. It takes pods if it ` +
  `joins late, and an autoscaler deletes it if it does not. Grant that right`;
