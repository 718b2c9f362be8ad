import { ConnectionError, type Reply } from "../http/exchange";
import { NodeGroupError } from "../../model/errors";
import { failure, fieldDetails } from "./schemas";

/** The code of a HetznerError when the API could not be reached, or made no sense. */
const NO_ANSWER = "no_answer";

const TRANSIENT: ReadonlySet<string> = new Set([
  NO_ANSWER,
  "bad_gateway",
  "conflict",
  "locked",
  "maintenance",
  "rate_limit_exceeded",
  "server_error",
  "timeout",
  "unavailable",
]);

const NEEDS_WRITE = "Use a token with read and write permission.";
const ADVICE: Readonly<Record<string, string>> = {
  unauthorized: "Check the token: cluster.hcloudToken, hcloud:token or HCLOUD_TOKEN.",
  forbidden: NEEDS_WRITE,
  token_readonly: NEEDS_WRITE,
};

export class HetznerError extends NodeGroupError {
  constructor(
    request: string,
    readonly code: string,
    detail: string,
    /** The fields that an `invalid_input` or a `uniqueness_error` is about. */
    readonly fields: readonly string[] = [],
  ) {
    const said = code === NO_ANSWER ? "did not answer" : `answered ${code} to`;
    super(`Hetzner ${said} ${request}: ${detail}. ${ADVICE[code] ?? ""}`.trim());
  }
}

export function hasCode(error: unknown, ...codes: string[]): error is HetznerError {
  return error instanceof HetznerError && codes.includes(error.code);
}

export function isTransient(error: unknown): boolean {
  return error instanceof HetznerError && TRANSIENT.has(error.code);
}

/** Whether a create failed because that type cannot be had in that location. */
export function isSoldOut(error: unknown): boolean {
  if (!(error instanceof HetznerError)) return false;
  if (["resource_unavailable", "placement_error", "invalid_server_type"].includes(error.code))
    return true;
  const aboutOffer = (field: string): boolean => field === "server_type" || field === "location";
  return error.code === "invalid_input" && error.fields.some(aboutOffer);
}

export function unanswered(request: string, error: unknown): unknown {
  if (!(error instanceof ConnectionError)) return error;
  return new HetznerError(request, NO_ANSWER, error.message);
}

/** A bare status, as from a proxy, is never taken for Hetzner's word: a bare 404 is not "gone". */
export function refused(request: string, { status, json }: Reply): HetznerError {
  const error = failure.safeParse(json).data?.error;
  if (!error) {
    const code = status < 300 || status === 429 || status >= 500 ? NO_ANSWER : `HTTP ${status}`;
    return new HetznerError(request, code, `HTTP ${status} with a body that is not the API's`);
  }
  const fields = fieldDetails.safeParse(error.details).data?.fields ?? [];
  const notes = fields.flatMap(({ name, messages = [] }) => messages.map((m) => `${name}: ${m}`));
  const names = fields.map((field) => field.name);
  return new HetznerError(request, error.code, [error.message, ...notes].join("; "), names);
}
