import { NodeGroupError } from "../../model/errors";
import { SECOND, type Clock } from "../clock";
import type { HttpRequest, HttpResponse, Transport } from "./transport";

export interface Reply {
  readonly status: number;
  readonly headers: HttpResponse["headers"];
  /** Undefined when the body is not JSON, as with a proxy's error page. */
  readonly json: unknown;
}

/** No reply came, so the request may or may not have been carried out. */
export class ConnectionError extends Error {}

const REPLY_TIMEOUT = 30 * SECOND;

/** Sends one request and reads the whole reply. */
export function exchange(
  transport: Transport,
  clock: Clock,
  request: HttpRequest,
  timeoutMs = REPLY_TIMEOUT,
): Promise<Reply> {
  return withDeadline(clock, timeoutMs, request.signal, async (signal) => {
    const { status, headers, body } = await transport({ ...request, signal });
    let text = "";
    for await (const chunk of body) text += chunk;
    return { status, headers, json: parseJson(text) };
  });
}

/** Runs network I/O that must end in time. Any failure but `outer` aborting is a ConnectionError. */
export async function withDeadline<T>(
  clock: Clock,
  timeoutMs: number,
  outer: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const cancel = clock.after(timeoutMs, abort);
  outer?.addEventListener("abort", abort);
  try {
    return await action(controller.signal);
  } catch (error) {
    outer?.throwIfAborted();
    if (error instanceof NodeGroupError) throw error;
    const late = controller.signal.aborted;
    throw new ConnectionError(
      late ? `no reply in ${timeoutMs / SECOND}s` : withoutUserInfo(rootCause(error)),
    );
  } finally {
    cancel();
    outer?.removeEventListener("abort", abort);
  }
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `fetch` says only "fetch failed", and keeps what happened in `cause`. */
function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (error.cause !== undefined) return rootCause(error.cause);
  return error instanceof AggregateError ? rootCause(error.errors[0]) : error.message;
}

/** Some releases of Node.js name a proxy that refuses by its whole URL, with the password. */
const withoutUserInfo = (text: string): string => text.replace(/:\/\/[^\s/]*@/g, "://");
