import { expect } from "chai";
import { container, type KubeadmCluster } from "./kubeadmCluster";
import { isReady, patiently } from "./scene";

const PODS = "/api/v1/namespaces/default/pods";

/** One pod, on the pod network. */
export function deployApp(plane: KubeadmCluster, tolerations: object[] = []): Promise<unknown> {
  const labels = { app: "web" };
  return plane.send("POST", "/apis/apps/v1/namespaces/default/deployments", {
    metadata: { name: "web" },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { tolerations, containers: [container()] } },
    },
  });
}

export async function podsOfApp(plane: KubeadmCluster): Promise<any[]> {
  return (await plane.send("GET", PODS)).items;
}

/** The app's pod, once that is Ready. A pod that cannot get its network fails at once. */
export async function readyPod(plane: KubeadmCluster): Promise<any> {
  const { pod, failure } = await patiently(async () => {
    const events = "/api/v1/namespaces/default/events?fieldSelector=reason=FailedCreatePodSandBox";
    const failure = (await plane.send("GET", events)).items.find(({ count }: any) => count > 2);
    const pod = (await podsOfApp(plane)).find(isReady);
    expect(pod ?? failure, "a Ready pod").to.exist;
    return { pod, failure };
  });
  expect(pod, failure?.message).to.exist;
  return pod;
}
