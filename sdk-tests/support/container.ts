import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { ControlPlane } from "./controlPlane";

export interface Container {
  /** Paths into its mounts are rewritten, here and in `env`. */
  command: string[];
  env: Record<string, string>;
  /** Its service account's. */
  token: string;
  /** The folder that has that token, and the cluster's CA. */
  credentials: string;
  dispose(): void;
}

const CREDENTIALS = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Prepares what a kubelet would for a Deployment's container, in a temporary folder. */
export async function prepareContainer(plane: ControlPlane, deployment: any): Promise<Container> {
  const { namespace } = deployment.metadata;
  const { containers, volumes, serviceAccountName } = deployment.spec.template.spec;
  const [{ command, env: variables, volumeMounts }] = containers;
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "container-"));

  async function read(kind: "secrets" | "configmaps", name: string) {
    const { status, body } = await plane.request(
      "GET",
      `/api/v1/namespaces/${namespace}/${kind}/${name}`,
    );
    if (status !== 200) throw new Error(body.message);
    const decode = (text: string) =>
      Buffer.from(text, kind === "secrets" ? "base64" : "utf8").toString();
    return Object.fromEntries(Object.entries<string>(body.data).map(([k, v]) => [k, decode(v)]));
  }

  const token = await plane.kubectl(["create", "token", serviceAccountName, "-n", namespace]);
  const mounts: Record<string, Record<string, string>> = {
    [CREDENTIALS]: { token, "ca.crt": plane.caPem },
  };
  for (const { name, mountPath } of volumeMounts ?? []) {
    const { secret, configMap } = volumes.find((volume: any) => volume.name === name);
    mounts[mountPath] = await (secret
      ? read("secrets", secret.secretName)
      : read("configmaps", configMap.name));
  }
  for (const [folder, files] of Object.entries(mounts)) {
    fs.mkdirSync(root + folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      fs.writeFileSync(path.join(root, folder, name), text);
    }
  }
  const relocate = (text: string) => (path.dirname(text) in mounts ? root + text : text);

  const { hostname, port } = new URL(plane.url);
  const env: Container["env"] = {
    KUBERNETES_SERVICE_HOST: hostname,
    KUBERNETES_SERVICE_PORT: port,
  };
  for (const { name, value, valueFrom } of variables) {
    const source = valueFrom?.secretKeyRef;
    if (source) env[name] = (await read("secrets", source.name))[source.key]!;
    else if (value !== undefined) env[name] = relocate(value);
  }
  const dispose = () => fs.rmSync(root, { recursive: true, force: true });
  return {
    command: command.map(relocate),
    env,
    token: token.trim(),
    credentials: root + CREDENTIALS,
    dispose,
  };
}
