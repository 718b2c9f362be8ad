import { readFile } from "node:fs/promises";
import * as https from "node:https";
import { isIPv6 } from "node:net";
import path from "node:path";
import { CodedError } from "../../model/errors";
import { MINUTE, type Clock } from "../clock";
import type { Transport } from "../http/transport";
import { CredentialsError } from "./client";
import { send } from "../http/send";

const USUAL_MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
/** The kubelet rotates the token. client-go reads it again as often. */
const REREAD_AFTER = MINUTE;

interface Credentials {
  readonly token: string;
  readonly ca: string;
  readonly readAt: number;
}

/** Connects a pod to its cluster, as its ServiceAccount. */
export async function inClusterTransport(
  env: Readonly<Record<string, string | undefined>>,
  clock: Clock,
): Promise<Transport> {
  const [host, port] = [env.KUBERNETES_SERVICE_HOST?.trim(), env.KUBERNETES_SERVICE_PORT?.trim()];
  if (!host || !port) {
    throw new CodedError(
      "invalid-credentials",
      "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set, so this is no pod. " +
        "Outside a cluster, run hcloud-nodegroup reconcile --watch.",
    );
  }
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const folder = env.HCLOUD_NODEGROUP_SERVICE_ACCOUNT?.trim() || USUAL_MOUNT;
  const agent = new https.Agent({ keepAlive: true, allowPartialTrustChain: true });
  let credentials: Credentials | undefined = await readCredentials(folder, clock, false);

  return async ({ method, path, headers, body, signal }) => {
    if (!credentials || clock.now() - credentials.readAt >= REREAD_AFTER) {
      credentials = await readCredentials(folder, clock, true);
    }
    const { token, ca } = credentials;
    const all = {
      ...headers,
      authorization: `Bearer ${token}`,
      ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
    };
    const response = await send(server + path, { method, signal, headers: all, agent, ca }, body);
    if (response.status === 401) credentials = undefined;
    return response;
  };
}

async function readCredentials(
  folder: string,
  clock: Clock,
  hasWorked: boolean,
): Promise<Credentials> {
  const read = (name: string): Promise<string> =>
    readFile(path.join(folder, name), "utf8").catch((error: NodeJS.ErrnoException) => {
      const problem = `the ServiceAccount's ${name} cannot be read from ${folder} (${error.code})`;
      throw new CredentialsError(problem, hasWorked);
    });
  return { token: (await read("token")).trim(), ca: await read("ca.crt"), readAt: clock.now() };
}
