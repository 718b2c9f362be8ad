import { ConnectionError, type Reply } from "../http/exchange";
import { NodeGroupError } from "../../model/errors";
import { failure, fieldDetails } from "./schemas";

/** The code of a HetznerError when the API could not be reached, or made no sense. */
export const NO_ANSWER = "no_answer";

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

/** The codes by which Hetzner says that it cannot supply a type in a location. */
export const SHORTAGE_CODES: readonly string[] = [
  "resource_unavailable",
  "placement_error",
  "invalid_server_type",
];
/** The fields of an order that differ from one offer to the next. */
const OFFER_FIELDS = ["server_type", "location", "image"];

const NEEDS_WRITE = "Use a token with read and write permission.";
const ADVICE: Readonly<Record<string, string>> = {
  unauthorized: "Check the token: cluster.hcloudToken, hcloud:token or HCLOUD_TOKEN.",
  forbidden: NEEDS_WRITE,
  token_readonly: NEEDS_WRITE,
};

export class HetznerError extends NodeGroupError {
  /** What Hetzner said, without the request or any advice. */
  readonly answer: string;

  constructor(
    request: string,
    readonly code: string,
    detail: string,
    /** The fields that an `invalid_input` or a `uniqueness_error` is about. */
    readonly fields: readonly string[] = [],
  ) {
    const said = code === NO_ANSWER ? "did not answer" : `answered ${code} to`;
    super(`Hetzner ${said} ${request}: ${detail}. ${ADVICE[code] ?? ""}`.trim());
    this.answer = `${code}: ${detail}`;
  }
}

export function hasCode(error: unknown, ...codes: string[]): error is HetznerError {
  return error instanceof HetznerError && codes.includes(error.code);
}

export function isTransient(error: unknown): boolean {
  return error instanceof HetznerError && TRANSIENT.has(error.code);
}

/** Whether a request that has failed can have had its effect all the same. */
export const mayHaveBeenCarriedOut = (error: HetznerError): boolean =>
  [NO_ANSWER, "bad_gateway", "server_error", "timeout", "unavailable"].includes(error.code);

/**
 * What a refused create is to be blamed on. A type that a location does not sell gets the same
 * `invalid_input`, with no fields, as other faults do. An unknown type gets the same `not_found`.
 */
export function blameFor({ code, fields }: HetznerError): "offer" | "perhaps the offer" | "other" {
  if (SHORTAGE_CODES.includes(code)) return "offer";
  const isAmbiguous =
    code === "invalid_input"
      ? fields.every((field) => OFFER_FIELDS.includes(field))
      : code === "not_found" || code === "no_subnet_available";
  return isAmbiguous ? "perhaps the offer" : "other";
}

/** Hetzner's support finds a request by this id. */
export function withCorrelationId(text: string, { headers }: Reply): string {
  const id = headers["x-correlation-id"];
  return id ? `${text}, correlation id ${id}` : text;
}

export function unanswered(request: string, error: unknown): unknown {
  if (!(error instanceof ConnectionError)) return error;
  return new HetznerError(request, NO_ANSWER, error.message);
}

/** A bare status, as from a proxy, is never taken for Hetzner's word: a bare 404 is not "gone". */
export function refused(request: string, reply: Reply): HetznerError {
  const { status, json } = reply;
  const error = failure.safeParse(json).data?.error;
  if (!error) {
    const code = status < 300 || status === 429 || status >= 500 ? NO_ANSWER : `HTTP ${status}`;
    const detail = `HTTP ${status} with a body that is not the API's`;
    return new HetznerError(request, code, withCorrelationId(detail, reply));
  }
  const fields = fieldDetails.safeParse(error.details).data?.fields ?? [];
  const notes = fields.flatMap(({ name, messages = [] }) => messages.map((m) => `${name}: ${m}`));
  const names = fields.map((field) => field.name);
  const detail = withCorrelationId([error.message, ...notes].join("; "), reply);
  return new HetznerError(request, error.code, detail, names);
}
