// The real control plane, with what `kubeadm init` adds for nodes to join it.

import { createHash, X509Certificate } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import YAML from "yaml";
import { run } from "../../../scripts/tools/commands";
import { type ControlPlane, startControlPlane } from "../../support/controlPlane";
import { KUBERNETES_VERSION, tool } from "../../support/tools";
import { CONTROL_PLANE, IMAGE, SLEEP } from "./standIns";

const ENDPOINT = `${CONTROL_PLANE}:6443`;
const TOKEN = "abcdef.0123456789abcdef";
const CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info";

export interface KubeadmCluster extends ControlPlane {
  /** As `kubeadm token create --print-join-command` prints it. */
  readonly joinCommand: string;
}

export async function startKubeadmCluster(): Promise<KubeadmCluster> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubeadm-"));
  const file = (name: string) => path.join(folder, name);
  // None of these phases starts anything, or writes outside `folder` and the API.
  const phase = async (name: string, certificatesDir: string, ...flags: string[]) => {
    fs.writeFileSync(file("init.yaml"), initConfiguration(certificatesDir));
    const args = ["init", "phase", ...name.split(" "), "--config", file("init.yaml"), ...flags];
    await run(await tool("kubeadm"), args);
  };

  await phase("certs ca", folder);
  await phase("certs apiserver", folder);
  const plane = await startControlPlane({
    caFile: file("ca.crt"),
    apiServer: {
      "tls-cert-file": file("apiserver.crt"),
      "tls-private-key-file": file("apiserver.key"),
      "client-ca-file": file("ca.crt"),
      "enable-bootstrap-token-auth": true,
    },
    controllerManager: {
      controllers: "*,bootstrapsigner",
      "cluster-signing-cert-file": file("ca.crt"),
      "cluster-signing-key-file": file("ca.key"),
    },
  });
  const stop = async () => {
    await plane.stop();
    fs.rmSync(folder, { recursive: true });
  };

  try {
    for (const name of ["upload-config all", "bootstrap-token"]) {
      await phase(name, "/etc/kubernetes/pki", "--kubeconfig", plane.kubeconfigFile);
    }
    const { data } = await plane.send("GET", CLUSTER_INFO);
    const kubeconfig = data.kubeconfig.replace(plane.url, `https://${ENDPOINT}`);
    await plane.send("PATCH", CLUSTER_INFO, { data: { kubeconfig } });
    await plane.send("POST", "/apis/apps/v1/namespaces/kube-system/daemonsets", NETWORK_PLUGIN);
  } catch (error) {
    await stop();
    throw error;
  }

  const key = new X509Certificate(plane.caPem).publicKey.export({ type: "spki", format: "der" });
  const hash = `sha256:${createHash("sha256").update(key).digest("hex")}`;
  const joinCommand = `kubeadm join ${ENDPOINT} --token ${TOKEN} --discovery-token-ca-cert-hash ${hash} \n`;
  return { ...plane, joinCommand, stop };
}

function initConfiguration(certificatesDir: string): string {
  const documents = [
    { kind: "InitConfiguration", bootstrapTokens: [{ token: TOKEN }] },
    {
      kind: "ClusterConfiguration",
      kubernetesVersion: KUBERNETES_VERSION,
      certificatesDir,
      apiServer: { certSANs: ["127.0.0.1", CONTROL_PLANE] },
    },
  ];
  return documents
    .map((document) => YAML.stringify({ apiVersion: "kubeadm.k8s.io/v1beta4", ...document }))
    .join("---\n");
}

/** Runs a script in BusyBox, and then stays until it is told to stop. */
export const container = (script = "true") => ({
  name: "main",
  image: IMAGE,
  imagePullPolicy: "IfNotPresent",
  command: ["/busybox", "sh", "-ec", `${script}; ${SLEEP}`],
});

const CNI_CONFIG = JSON.stringify({
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [{ type: "ptp", ipam: { type: "host-local", subnet: "10.244.0.0/24" } }],
});

/** Like every real one, it writes its config on each node, and expects /opt/cni/bin to be used. */
const NETWORK_PLUGIN = {
  metadata: { name: "cni" },
  spec: {
    selector: { matchLabels: { app: "cni" } },
    template: {
      metadata: { labels: { app: "cni" } },
      spec: {
        hostNetwork: true,
        tolerations: [{ operator: "Exists" }],
        volumes: [{ name: "cni", hostPath: { path: "/etc/cni/net.d", type: "DirectoryOrCreate" } }],
        containers: [
          {
            ...container(`echo '${CNI_CONFIG}' >/cni/10-pods.conflist`),
            volumeMounts: [{ name: "cni", mountPath: "/cni" }],
          },
        ],
      },
    },
  },
};
