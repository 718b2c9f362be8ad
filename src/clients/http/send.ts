import * as http from "node:http";
import * as https from "node:https";
import type { HttpResponse } from "./transport";

/** Sends one request. The reply's body is read as it comes. */
export function send(
  url: string,
  options: https.RequestOptions,
  body?: string,
): Promise<HttpResponse> {
  const { request } = url.startsWith("https:") ? https : http;
  return new Promise((resolve, reject) => {
    const { signal } = options;
    signal?.throwIfAborted();
    // A request that waits for a proxy's tunnel has no socket yet, and so would not fail.
    const abort = (): void => reject(signal?.reason as Error);
    signal?.addEventListener("abort", abort);
    request(url, options, (response) =>
      resolve({
        status: response.statusCode ?? 0,
        headers: Object.fromEntries(
          Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
        ),
        body: response.setEncoding("utf8"),
      }),
    )
      // The agent would pass off a proxy's refusal as the API server's.
      .on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) reject(new Error(`the tunnel was refused with ${statusCode}`));
      })
      .on("error", reject)
      .on("close", () => signal?.removeEventListener("abort", abort))
      // With a string, Node would encode the headers a second time.
      .end(body && Buffer.from(body));
  });
}
