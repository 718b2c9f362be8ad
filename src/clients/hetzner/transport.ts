import { NodeGroupError } from "../../model/errors";
import { send } from "../http/send";
import type { Transport } from "../http/transport";

export const HETZNER_ENDPOINT = "https://api.hetzner.cloud/v1";

/** For a host that has only its environment to go by. */
export function hetznerAccessIn(env: Readonly<Record<string, string | undefined>>): {
  token: string;
  endpoint: string;
} {
  const token = env.HCLOUD_TOKEN?.trim();
  if (!token) {
    throw new NodeGroupError("HCLOUD_TOKEN is not set. Set it to the Hetzner project's API token.");
  }
  const endpoint = env.HCLOUD_ENDPOINT?.trim() || HETZNER_ENDPOINT;
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new NodeGroupError(`HCLOUD_ENDPOINT is not a URL such as ${HETZNER_ENDPOINT}.`);
  }
  return { token, endpoint };
}

export function hetznerTransport(endpoint: string): Transport {
  const base = endpoint.replace(/\/+$/, "");
  return async ({ method, path, headers, body, signal }) => {
    const response = await fetch(base + path, { method, headers, body, signal });
    return {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      body: [await response.text()],
    };
  };
}

/** The same without `fetch`, whose parser takes 45 MB of a controller's memory. */
export function leanHetznerTransport(endpoint: string): Transport {
  const base = endpoint.replace(/\/+$/, "");
  return ({ method, path, headers, body, signal }) =>
    send(base + path, { method, headers, signal }, body);
}
