import YAML from "yaml";
import type { Listener, Transport } from "./http";
import { serve } from "./http";
import type { ApiServer } from "./machines";
import { connect, readJson } from "./machines/client";
import type { SimulatedClusterSettings, Simulator, SimulatorOptions } from "./simulator";
import { assemble } from "./simulator";

/** The settings of a simulator that listens on loopback. */
export interface StartOptions extends SimulatorOptions {
  /** @default a free port */
  readonly hcloudPort?: number;
  /** @default a free port */
  readonly kubernetesPort?: number;
  /** A real API server for the machines to join, in place of the embedded one. */
  readonly apiServer?: ApiServer;
}

/** A simulator that listens on loopback. */
export interface RunningSimulator extends Omit<Simulator, "close"> {
  /** With `/v1`. */
  readonly hcloudEndpoint: string;
  readonly hcloudToken: string;
  /** The contents of a kubeconfig for the cluster. */
  readonly kubeconfig: string;
  /** The variables that point a Pulumi program or the command at the simulated Hetzner Cloud. */
  readonly env: { readonly HCLOUD_ENDPOINT: string; readonly HCLOUD_TOKEN: string };
  /**
   * The `cluster` of a `NodeGroup`. It holds the simulator's token, so that a program that was not
   * given `env` cannot create servers in a real project.
   */
  readonly cluster: SimulatedClusterSettings & {
    readonly kubeconfig: string;
    readonly hcloudToken: string;
  };
  /** Closes the ports and cancels what is under way. */
  stop(): Promise<void>;
}

function renderKubeconfig(url: string, token: string, caPem?: string): string {
  // Kubernetes' JavaScript client refuses plain HTTP unless verification is off.
  const trust = caPem
    ? { "certificate-authority-data": Buffer.from(caPem).toString("base64") }
    : { "insecure-skip-tls-verify": true };
  const name = "simulator";
  return YAML.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server: url, ...trust } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

function underV1(transport: Transport): Transport {
  return async (request) =>
    request.path.startsWith("/v1/")
      ? transport({ ...request, path: request.path.slice("/v1".length) })
      : { status: 404, headers: {}, body: ["The API is under /v1.\n"] };
}

async function versionOf(api: Transport): Promise<string> {
  const response = await api({ method: "GET", path: "/version", headers: {} });
  const { status, body } = await readJson<{ gitVersion: string }>(response);
  if (status !== 200) throw new Error(`the API server answers ${status}: ${body.message}`);
  return body.gitVersion.replace(/^v|[-+].*/g, "");
}

/** Starts a simulator on 127.0.0.1 whose machines join a real API server. */
export function startSimulator(
  options: StartOptions & { readonly apiServer: ApiServer },
): Promise<Omit<RunningSimulator, "kubernetes">>;
/** Starts a simulator on 127.0.0.1, for programs and tools that speak HTTP. */
export function startSimulator(options?: StartOptions): Promise<RunningSimulator>;
export async function startSimulator(options: StartOptions = {}): Promise<RunningSimulator> {
  const { apiServer } = options;
  const realApi = apiServer && connect(apiServer);
  const real = realApi && { kubernetes: { version: await versionOf(realApi) } };
  const simulator = assemble({ ...options, ...real }, realApi);
  const { hetzner, kubernetes } = simulator;

  const listeners: Listener[] = [];
  const listen = async (transport: Transport, port: number | undefined): Promise<string> => {
    const listener = await serve(transport, port);
    listeners.push(listener);
    return listener.url;
  };
  const stop = async (): Promise<void> => {
    simulator.close();
    await Promise.all(listeners.map((listener) => listener.close()));
  };

  try {
    const hcloudEndpoint = `${await listen(underV1(hetzner.transport), options.hcloudPort)}/v1`;
    const hcloudToken = hetzner.token;
    const kubeconfig = apiServer
      ? renderKubeconfig(apiServer.url, apiServer.token, apiServer.caPem)
      : renderKubeconfig(
          await listen(kubernetes.transport, options.kubernetesPort),
          kubernetes.token,
        );
    const env = { HCLOUD_ENDPOINT: hcloudEndpoint, HCLOUD_TOKEN: hcloudToken };
    const cluster = { ...simulator.cluster, kubeconfig, hcloudToken };
    return { ...simulator, hcloudEndpoint, hcloudToken, kubeconfig, env, cluster, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
