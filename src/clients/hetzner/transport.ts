import type { Transport } from "../http/transport";

export const HETZNER_ENDPOINT = "https://api.hetzner.cloud/v1";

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
