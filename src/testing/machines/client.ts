import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import type { Clock } from "../clock";
import type { HttpResponse, Transport } from "../http";
import type { Node } from "../kubernetes";

/** A real Kubernetes API server. */
export interface ApiServer {
  /** Such as `https://127.0.0.1:6443`. */
  readonly url: string;
  /** The certificate that signed the server's. */
  readonly caPem: string;
  /** The bearer token of an administrator, who may impersonate nodes. */
  readonly token: string;
}

export interface Answer<T> {
  readonly status: number;
  readonly body: T & { readonly message?: string };
}

const RETRY_DELAY = 500;

export function connect({ url, caPem, token }: ApiServer): Transport {
  const send = url.startsWith("https:") ? httpsRequest : httpRequest;
  return async ({ method, path, headers, body = "", signal }) => {
    const own = { authorization: `Bearer ${token}`, "content-length": Buffer.byteLength(body) };
    const options = { method, headers: { ...own, ...headers }, ca: caPem, signal };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      send(url + path, options, resolve)
        .on("error", reject)
        .end(body);
    });
    return {
      status: response.statusCode ?? 0,
      headers: response.headers as HttpResponse["headers"],
      body: response.setEncoding("utf8"),
    };
  };
}

export async function readJson<T>(response: HttpResponse): Promise<Answer<T>> {
  let text = "";
  for await (const chunk of response.body) text += chunk;
  return { status: response.status, body: JSON.parse(text || "{}") as Answer<T>["body"] };
}

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** A client that, like a kubelet, sits out any outage of the API server. */
export class Client {
  constructor(
    private readonly transport: Transport,
    private readonly clock: Clock,
    private readonly identity: Readonly<Record<string, string>> = {},
  ) {}

  /** The same client with a kubelet's rights, so that NodeRestriction applies. */
  asNode(name: string): Client {
    return new Client(this.transport, this.clock, {
      "impersonate-user": `system:node:${name}`,
      "impersonate-group": "system:nodes",
    });
  }

  /** Resolves with the first answer that is not an outage. An eviction's 500 is an answer. */
  async send<T = object>(method: string, path: string, body?: object): Promise<Answer<T>> {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { ...this.identity, "content-type": type };
    const isEviction = path.endsWith("/eviction");
    for (;;) {
      const answer = await this.transport({ method, path, headers, body: JSON.stringify(body) })
        .then(readJson<T>)
        .catch(() => undefined);
      if (answer && (isEviction || (answer.status < 500 && answer.status !== 429))) return answer;
      await sleep(this.clock, RETRY_DELAY);
    }
  }

  async node(name: string): Promise<Node | undefined> {
    const { status, body } = await this.send<Node>("GET", `/api/v1/nodes/${name}`);
    return status === 200 ? body : undefined;
  }

  /** Patches a Node from its current state, again after a conflict. A missing Node is left so. */
  async editNode(name: string, edit: (node: Node) => Partial<Node> | undefined): Promise<void> {
    for (;;) {
      const node = await this.node(name);
      const patch = node && edit(node);
      if (!patch) return;
      const metadata = { ...patch.metadata, resourceVersion: node.metadata.resourceVersion };
      const path = `/api/v1/nodes/${name}${patch.status ? "/status" : ""}`;
      const { status, body } = await this.send("PATCH", path, { ...patch, metadata });
      if (status === 200 || status === 404) return;
      if (status !== 409) throw new Error(`cannot patch Node ${name}: ${body.message}`);
    }
  }
}
