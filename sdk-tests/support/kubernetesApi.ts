import type { Transport } from "../../src/testing";

export type ApiClient = ReturnType<typeof apiClient>;

/** The barest Kubernetes client, for testing an API itself. A PATCH is a merge patch. */
export function apiClient(transport: Transport) {
  async function exchange(method: string, path: string, body?: unknown, headers = {}) {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const request = { method, path, headers: { "content-type": type, ...headers } };
    const response = await transport({ ...request, body: JSON.stringify(body) });
    let text = "";
    for await (const chunk of response.body) text += chunk;
    return { status: response.status, text };
  }

  return {
    async send(method: string, path: string, body?: unknown, headers?: Record<string, string>) {
      const { status, text } = await exchange(method, path, body, headers);
      return { status, body: JSON.parse(text) };
    },
    /** All events, once the watch has ended. */
    async watch(path: string): Promise<any[]> {
      const { text } = await exchange("GET", path);
      return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
    },
  };
}

/** Adds a bearer token to the requests that have none. */
export function withToken(transport: Transport, token: string): Transport {
  return (request) =>
    transport({ ...request, headers: { authorization: `Bearer ${token}`, ...request.headers } });
}
