import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { NodeGroupError } from "../model/errors";

export interface Address {
  /** With none, it is every address of the machine. */
  readonly host?: string;
  readonly port: number;
}

export interface Page {
  readonly status: number;
  readonly body: string;
  readonly type?: string;
}

export interface Listener {
  readonly port: number;
  close(): Promise<void>;
}

/** Takes `host:port`, `[::1]:port`, `:port` or a port alone. */
export function parseAddress(text: string): Address {
  const [, ipv6, name, port] =
    /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text.trim()) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new NodeGroupError(
      `${JSON.stringify(text)} is no address to listen at. Give one such as :8080 or 127.0.0.1:8080.`,
    );
  }
  return { host: ipv6 ?? (name || undefined), port: Number(port) };
}

/** Serves each page at its path. */
export async function listen(
  address: Address,
  pages: ReadonlyMap<string, () => Page | Promise<Page>>,
): Promise<Listener> {
  const answer = async (method = "", url = ""): Promise<Page> => {
    const page = pages.get(url.replace(/\?.*/, ""));
    if (!page) return { status: 404, body: `try ${[...pages.keys()].join(", ")}\n` };
    return ["GET", "HEAD"].includes(method) ? page() : { status: 405, body: "try GET\n" };
  };
  const server = createServer(({ method, url }, response) => {
    answer(method, url).then(
      ({ status, body, type = "text/plain" }) =>
        response.writeHead(status, { "content-type": type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    throw new NodeGroupError(
      `the metrics cannot be served: ${(error as Error).message}. Nothing was done. Choose another address.`,
    );
  }
  return {
    port: (server.address() as AddressInfo).port,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
