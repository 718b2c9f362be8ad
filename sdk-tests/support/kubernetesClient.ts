// The Kubernetes client on a virtual clock, for the tests of src/clients/kubernetes.

import { KubernetesClient } from "../../src/clients/kubernetes/client";
import type { KubernetesFault } from "../../src/testing";
import { SECOND } from "./group";
import { createWorld } from "./virtualStack";

export function cluster() {
  const { clock, kubernetes, hetzner, machines } = createWorld();
  const authorization = `Bearer ${kubernetes.token}`;
  const controller = new AbortController();
  const client = new KubernetesClient(
    (request) =>
      kubernetes.transport({ ...request, headers: { ...request.headers, authorization } }),
    clock,
    { signal: controller.signal },
  );
  const failNext = (...faults: KubernetesFault[]) =>
    (kubernetes.faults.request = () => faults.shift());
  const addNode = async (name: string) => {
    await clock.run(machines.join(hetzner.addServer({ name })));
    await clock.advance(SECOND);
  };
  return { clock, kubernetes, client, controller, failNext, addNode };
}
