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

export interface HttpResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: AsyncIterable<string> | Iterable<string>;
}

/** Carries one request to one API. Simulations pass a function here and use no socket. */
export type Transport = (request: HttpRequest) => Promise<HttpResponse>;
