// The engine opens and seals a dynamic provider's secrets. A plugin gets them in envelopes.

import * as pulumi from "@pulumi/pulumi";

const { isRpcSecret, specialSecretSig, specialSigKey } = pulumi.runtime;

type Properties = Record<string, unknown>;

const isSealed = (value: unknown): value is { value?: unknown } => isRpcSecret(value);

const isProperties = (value: unknown): value is Properties =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isSealed(value);

function mapValues(object: Properties, map: (value: unknown, key: string) => unknown): Properties {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

/** The value with no envelope left in it. */
export function open(value: unknown): unknown {
  if (isSealed(value)) return open(value.value ?? null);
  if (Array.isArray(value)) return value.map(open);
  return isProperties(value) ? mapValues(value, open) : value;
}

function holdsSecret(value: unknown): boolean {
  if (isSealed(value)) return true;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsSecret);
}

/**
 * Seals each part of a result whose place in `received` holds a secret. This is the engine's rule
 * for a dynamic provider: it follows the keys of objects, and seals a list as a whole.
 */
export function sealLike(received: unknown, result: unknown): unknown {
  if (isProperties(received) && isProperties(result)) {
    return mapValues(result, (value, key) => sealLike(received[key], value));
  }
  return holdsSecret(received) ? { [specialSigKey]: specialSecretSig, value: result } : result;
}
