import { MINUTE, type Clock } from "../clock";
import type { Limiter } from "../concurrency";
import { ConnectionError, exchange, parseJson, withDeadline, type Reply } from "../http/exchange";
import { retry } from "../http/retry";
import type { Transport } from "../http/transport";
import { RemoteClock } from "../remoteClock";
import { NodeGroupError } from "../../model/errors";

/** What the API server sends in place of an object. */
export interface Status {
  readonly kind?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { reason?: string; message?: string }[] };
}

/** The kubeconfig's files or its plugin gave no credentials, so a request was not sent. */
export class CredentialsError extends NodeGroupError {
  constructor(
    problem: string,
    /** Whether they have given some before, and so may again. */
    readonly isTransient = false,
  ) {
    super(problem);
  }
}

export class KubernetesError extends NodeGroupError {
  constructor(
    request: string,
    /** Undefined when the API server could not be reached. */
    readonly status: number | undefined,
    detail: string,
    readonly unsent?: CredentialsError,
  ) {
    const silence = unsent ? "was not sent" : "did not answer";
    const said = status === undefined ? silence : `answered ${status} to`;
    const advice = status === 401 || status === 403 ? " Check the kubeconfig's user." : "";
    super(`the Kubernetes API ${said} ${request}: ${detail}.${advice}`);
  }
}

/** Whether the kubeconfig's user lacks the right to a request. */
export const isForbidden = (error: unknown): boolean =>
  error instanceof KubernetesError && error.status === 403;

export function isTransient(error: unknown): boolean {
  if (!(error instanceof KubernetesError)) return false;
  if (error.unsent) return error.unsent.isTransient;
  return error.status === undefined || error.status === 429 || error.status >= 500;
}

export interface Call {
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body?: unknown;
  /** Statuses that are answers to the caller, and so neither errors nor retried. */
  readonly expect?: readonly number[];
}

export interface ClientOptions {
  /** How long a request is retried, which rides out a restart of the API server. */
  readonly patienceMs?: number;
  readonly signal?: AbortSignal;
  /** For a host with little memory: how large a list's pages are, and how many are read at once. */
  readonly pages?: { readonly size: number; readonly limiter: Limiter };
}

interface Page<T> {
  readonly items: T[];
  readonly metadata: { readonly continue?: string; readonly resourceVersion: string };
}

const PAGE_SIZE = 500;
/** After a 401 the transport gets fresh credentials, though their source may lag by a moment. */
const MAX_RENEWALS = 3;

export class KubernetesClient {
  constructor(
    private readonly transport: Transport,
    readonly clock: Clock,
    readonly options: ClientOptions = {},
    /** What the cluster's timestamps are compared with. */
    readonly remoteClock: RemoteClock = new RemoteClock(clock),
  ) {}

  with(options: ClientOptions): KubernetesClient {
    const merged = { ...this.options, ...options };
    return new KubernetesClient(this.transport, this.clock, merged, this.remoteClock);
  }

  /** Each attempt waits for `limiter`, so one that is being retried holds up no other. */
  call(
    { method = "GET", path, body, expect = [] }: Call,
    limiter: Limiter = (send) => send(),
  ): Promise<Reply> {
    const { patienceMs = 3 * MINUTE, signal } = this.options;
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = { accept: "application/json", "content-type": type };
    const text = body === undefined ? undefined : JSON.stringify(body);
    const name = `${method} ${path.split("?")[0]}`;

    let renewals = 0;
    const mayPass = (error: unknown): boolean =>
      error instanceof KubernetesError && error.status === 401
        ? renewals++ < MAX_RENEWALS
        : isTransient(error);

    return retry(this.clock, { patienceMs, isTransient: mayPass, signal }, async () => {
      const request = { method, path, headers, body: text, signal };
      const transport = this.remoteClock.follow(this.transport);
      const reply = await limiter(() => exchange(transport, this.clock, request)).catch(
        (error: unknown) => {
          if (error instanceof CredentialsError) {
            throw new KubernetesError(name, undefined, error.message, error);
          }
          const lost = error instanceof ConnectionError;
          throw lost ? new KubernetesError(name, undefined, error.message) : error;
        },
      );
      const status = reply.json as Status | undefined;
      // A proxy's bare 404 says nothing about the object.
      const answered = reply.status < 300 || (expect.includes(reply.status) && status?.kind);
      if (answered && status) return reply;
      throw new KubernetesError(
        name,
        reply.status,
        status?.message ?? "the reply is not the API's",
      );
    });
  }

  async get<T>(path: string): Promise<T | undefined> {
    const { status, json } = await this.call({ path, expect: [404] });
    return status === 404 ? undefined : (json as T);
  }

  /** Hands over a collection a page at a time, and returns the version to watch from. */
  async scan<T>(
    path: string,
    query: Readonly<Record<string, string>>,
    onPage: (items: T[]) => void,
  ): Promise<string> {
    const { size = PAGE_SIZE, limiter } = this.options.pages ?? {};
    const parameters = new URLSearchParams({ ...query, limit: `${size}` });
    // In the loop itself, each list that waits for a page would keep its last one in memory.
    const nextPage = async (): Promise<Page<T>["metadata"]> => {
      const reply = await this.call({ path: `${path}?${parameters.toString()}` }, limiter);
      const { items, metadata } = reply.json as Page<T>;
      onPage(items);
      return metadata;
    };
    for (;;) {
      const metadata = await nextPage();
      if (!metadata.continue) return metadata.resourceVersion;
      parameters.set("continue", metadata.continue);
    }
  }

  async list<T>(path: string, query: Readonly<Record<string, string>> = {}): Promise<T[]> {
    const all: T[] = [];
    await this.scan<T>(path, query, (items) => all.push(...items));
    return all;
  }

  /** Undefined when the kubeconfig's user may not list them. */
  async listIfAllowed<T>(path: string): Promise<T[] | undefined> {
    try {
      return await this.list<T>(path);
    } catch (error) {
      if (isForbidden(error)) return undefined;
      throw error;
    }
  }

  /** Reads a stream of JSON lines until it ends. It throws if the stream is refused or breaks. */
  stream(path: string, timeoutMs: number, onLine: (json: unknown) => void): Promise<void> {
    return withDeadline(this.clock, timeoutMs, this.options.signal, async (signal) => {
      const headers = { accept: "application/json" };
      const { status, body } = await this.transport({ method: "GET", path, headers, signal });
      let rest = "";
      for await (const chunk of body) {
        const lines = (rest + chunk).split("\n");
        rest = lines.pop() ?? "";
        if (status === 200) lines.forEach((line) => line && onLine(parseJson(line)));
      }
      if (status !== 200) throw new Error(`HTTP ${status}`);
    });
  }
}
