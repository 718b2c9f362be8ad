/** A refusal, which reaches the client as a `Status` object. */
export class StatusError extends Error {
  constructor(
    readonly code: number,
    readonly reason: string | undefined,
    message: string,
    readonly details?: object,
  ) {
    super(message);
  }

  toJSON(): object {
    const { code, reason, message, details } = this;
    const type = { kind: "Status", apiVersion: "v1", metadata: {} };
    return { ...type, status: "Failure", message, reason, details, code };
  }
}

export function badRequest(message: string): StatusError {
  return new StatusError(400, "BadRequest", message);
}

export function notFound(kind: string, name: string): StatusError {
  return new StatusError(404, "NotFound", `${kind} "${name}" not found`, { name, kind });
}

export function alreadyExists(kind: string, name: string): StatusError {
  return new StatusError(409, "AlreadyExists", `${kind} "${name}" already exists`, { name, kind });
}

export function conflict(kind: string, name: string, why: string): StatusError {
  const message = `Operation cannot be fulfilled on ${kind} "${name}": ${why}`;
  return new StatusError(409, "Conflict", message, { name, kind });
}

export function expired(message: string): StatusError {
  return new StatusError(410, "Expired", message);
}

export function invalid(kind: string, name: string, field: string, why: string): StatusError {
  const details = { name, kind, causes: [{ field, message: why }] };
  return new StatusError(422, "Invalid", `${kind} "${name}" is invalid: ${field}: ${why}`, details);
}
