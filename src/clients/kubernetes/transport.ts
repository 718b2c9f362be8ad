import { readFile } from "node:fs/promises";
import * as http from "node:http";
import * as https from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, rootCertificates } from "node:tls";
import { type Cluster, parseKubeconfig, selectContext, type User } from "../../validate/kubeconfig";
import { systemClock } from "../clock";
import type { Transport } from "../http/transport";
import { CredentialCache } from "./credentials";
import type { Setting } from "./execPlugin";
import { chooseProxy, hostOf, namingProxy, type Proxy, proxyAgent } from "./proxy";
import { send } from "../http/send";

/** Connects to the current context of a kubeconfig's contents, or to the only one. */
export async function transportFromKubeconfig(
  contents: string,
  setting: Setting = { env: process.env, clock: systemClock },
): Promise<Transport> {
  const config = selectContext([parseKubeconfig(contents)]);
  const { cluster, user } = config;
  const cache = new CredentialCache(config, setting);
  const proxy = chooseProxy(cluster, setting.env);
  const impersonation = impersonationHeaders(user);
  let agent: Promise<http.Agent> | undefined;

  return async ({ method, path, headers, body, signal }) => {
    const credentials = await cache.get(signal);
    const { authorization, ca, cert, key } = credentials;
    const options: https.RequestOptions = {
      method,
      signal,
      headers: {
        ...headers,
        ...impersonation,
        ...(authorization && { authorization }),
        // Node would send a DELETE's body with no length.
        ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
      },
      agent: await (agent ??= createAgent(cluster, proxy, ca, setting)),
      // An agent pools by these, so a renewed certificate gets connections of its own.
      ca,
      cert,
      key,
    };
    try {
      const response = await send(cluster.server + path, options, body);
      if (response.status === 401) cache.refused(credentials);
      return response;
    } catch (error) {
      cache.unanswered(credentials);
      throw proxy ? namingProxy(proxy, error as NodeJS.ErrnoException) : error;
    }
  };
}

async function createAgent(
  cluster: Cluster,
  proxy: Proxy | undefined,
  authority: string | undefined,
  { env }: Setting,
): Promise<http.Agent> {
  const name = cluster["tls-server-name"] ?? hostOf(new URL(cluster.server));
  const common = {
    keepAlive: true,
    // As in Go, the authority need not be a root.
    allowPartialTrustChain: true,
    ...(cluster["insecure-skip-tls-verify"] && { rejectUnauthorized: false }),
  };
  // Given with each request, these would keep Node from using a connection twice.
  const toServer: https.AgentOptions = {
    ...common,
    // TLS allows no address as a server name.
    servername: isIP(name) ? "" : name,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
  };
  if (!proxy) return new (cluster.server.startsWith("https:") ? https : http).Agent(toServer);

  // kubectl trusts an HTTPS proxy as it does the cluster. Node's own authorities count too.
  const extra = await readFile(env.NODE_EXTRA_CA_CERTS ?? "", "utf8").catch(() => "");
  const toProxy = { ...common, ca: authority && [...rootCertificates, extra, authority] };
  const agent = await proxyAgent(proxy, toProxy);
  Object.assign(agent.options, toServer);
  return agent;
}

function impersonationHeaders(user: User): http.OutgoingHttpHeaders {
  const extras = Object.entries(user["as-user-extra"] ?? {}).map(([key, values]) => {
    const escaped = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
    return [`extra-${escaped}`, values] as const;
  });
  const all = [
    ["user", user.as],
    ["uid", user["as-uid"]],
    ["group", user["as-groups"]],
    ...extras,
  ] as const;
  // Node writes a header as Latin-1, and the API server reads it as UTF-8.
  const bytes = (text: string): string => Buffer.from(text).toString("latin1");
  return Object.fromEntries(
    all.flatMap(([name, value]) =>
      value?.length ? [[`impersonate-${name}`, [value].flat().map(bytes)]] : [],
    ),
  );
}
