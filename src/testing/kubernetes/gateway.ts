import type { Clock } from "../clock";
import type { HttpRequest, HttpResponse } from "../http";
import type { KubeObject, Pod } from "./objects";
import type { Api } from "./api";
import { respond } from "./api";
import { StatusError } from "./status";

/** A request, as the log and the fault hook see it. */
export interface KubernetesCall {
  /** When it arrived. */
  readonly at: number;
  readonly method: string;
  /** With the query. */
  readonly path: string;
  /** Of the answer, even a lost one. Undefined until there is one. */
  status?: number;
}

/** What goes wrong with one request. */
export type KubernetesFault =
  /** It is refused with this status. A 429 comes with `Retry-After`, as throttling does. */
  | { readonly kind: "error"; readonly status: number; readonly reason?: string }
  /** A proxy answers with this status and no JSON. */
  | { readonly kind: "gateway"; readonly status: number }
  /** It is neither carried out nor answered, until the client aborts. */
  | { readonly kind: "hang" }
  /** The connection breaks before it is carried out. */
  | { readonly kind: "drop" }
  /** It is carried out, and then the connection breaks. */
  | { readonly kind: "lose-reply" };

/** Hooks that make the API server misbehave. Assign and delete them at any time. */
export interface KubernetesFaults {
  /** Whether a pod that is starting on its node crashes instead, and so never gets Ready. */
  crash?: (pod: Pod) => boolean;
  /** Whether a Secret or CSINode stays when its Node is deleted, as a k3s node password can. */
  leak?: (owned: KubeObject) => boolean;
  /** Sees each request before it is carried out. */
  request?: (call: KubernetesCall) => KubernetesFault | undefined;
}

function connectionError(code: string): Error {
  return Object.assign(new Error(`connection to the simulated API server: ${code}`), { code });
}

function untilAborted(signal: AbortSignal | undefined): Promise<never> {
  return new Promise((_, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason as Error), { once: true });
  });
}

/** What lies between a client and the API: the connection, faults, the log and authentication. */
export class Gateway {
  readonly faults: KubernetesFaults = {};
  readonly requests: KubernetesCall[] = [];
  /** Connections are refused until then. */
  downUntil = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly api: Api,
    private readonly token: () => string,
  ) {}

  async fromClient(request: HttpRequest): Promise<HttpResponse> {
    const { method, path, signal } = request;
    signal?.throwIfAborted();
    const call: KubernetesCall = { at: this.clock.now(), method, path };
    this.requests.push(call);
    this.connect();
    const fault = this.faults.request?.(call);
    // The hook may be what kills the client.
    signal?.throwIfAborted();
    if (fault?.kind === "hang") return untilAborted(signal);
    if (fault?.kind === "drop") throw connectionError("ECONNRESET");
    const response = this.answer(request, fault);
    call.status = response.status;
    if (fault?.kind === "lose-reply") throw connectionError("ECONNRESET");
    const date = new Date(this.clock.now()).toUTCString();
    return { ...response, headers: { ...response.headers, date } };
  }

  fromSystem(request: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve) => {
      this.connect();
      resolve(this.api.handle(request));
    });
  }

  private connect(): void {
    if (this.clock.now() < this.downUntil) throw connectionError("ECONNREFUSED");
  }

  private answer(request: HttpRequest, fault: KubernetesFault | undefined): HttpResponse {
    if (fault?.kind === "gateway") {
      const headers = { "content-type": "text/html" };
      return { status: fault.status, headers, body: [`<h1>${fault.status}</h1>`] };
    }
    if (fault?.kind === "error") {
      const { status, reason } = fault;
      const response = respond(status, new StatusError(status, reason, "simulated fault"));
      const retry = status === 429 && { "retry-after": "1" };
      return { ...response, headers: { ...response.headers, ...retry } };
    }
    if (request.headers.authorization !== `Bearer ${this.token()}`) {
      return respond(401, new StatusError(401, "Unauthorized", "Unauthorized"));
    }
    return this.api.handle(request);
  }
}
