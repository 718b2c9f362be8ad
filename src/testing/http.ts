import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A request to a simulated API. */
export interface HttpRequest {
  readonly method: string;
  /** With the query, below the API's base URL: `/servers?page=2`, `/api/v1/nodes`. */
  readonly path: string;
  /** Names are lower case, here and in the response. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Aborting fails the call, or the reading of its body. */
  readonly signal?: AbortSignal;
}

/** A simulated API's answer. A watch's body goes on until the request is aborted. */
export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: AsyncIterable<string> | Iterable<string>;
}

/** An API as a function, with no socket. A rejection stands for a broken connection. */
export type Transport = (request: HttpRequest) => Promise<HttpResponse>;

/** A transport that listens on loopback. */
export interface Listener {
  /** Such as `http://127.0.0.1:41234`. */
  readonly url: string;
  /** Stops listening and drops the open connections. */
  close(): Promise<void>;
}

/** Serves a transport over HTTP on 127.0.0.1, by default on a free port. */
export async function serve(transport: Transport, port: number = 0): Promise<Listener> {
  // With no idle timeout, a client never races the server for a kept-alive connection.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    relay(transport, incoming, outgoing).catch(() => outgoing.destroy());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function relay(
  transport: Transport,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  const connection = new AbortController();
  const { signal } = connection;
  outgoing.on("close", () => connection.abort());

  const response = await transport({
    method: incoming.method ?? "GET",
    path: incoming.url ?? "/",
    headers: Object.fromEntries(
      Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]),
    ),
    body: (await text(incoming)) || undefined,
    signal,
  });

  outgoing.statusCode = response.status;
  for (const [name, value] of Object.entries(response.headers)) {
    if (value !== undefined) outgoing.setHeader(name, value);
  }
  // A watch may stay silent for long, and its client waits for the headers.
  if (Symbol.asyncIterator in Object(response.body)) outgoing.flushHeaders();
  for await (const chunk of response.body) {
    if (!outgoing.write(chunk)) await once(outgoing, "drain", { signal });
  }
  outgoing.end();
}
