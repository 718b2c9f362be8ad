// From the args that the engine hands to `construct` to those that a Node.js program would write.

import * as pulumi from "@pulumi/pulumi";
import { isContainer, rebuild } from "../components/inputs";

/** Some keys of an object, each with such keys of its own value. */
interface Keys {
  readonly [key: string]: Keys | undefined;
}

/** What decides which children exist, and so cannot be an Output. The schema calls it `plain`. */
const PLAIN: Keys = {
  cluster: { bootstrap: {}, nodeLabels: {} },
  size: {},
  minSize: {},
  maxSize: {},
  nodeLabels: {},
  placementGroup: {},
  controller: { install: {} },
  autoscaler: {},
};

/** Other programs' settings, in which null is a value: to Helm it says "remove the default". */
const VERBATIM = new Set(["values", "cloudInit", "config"]);

export async function toArgs(inputs: pulumi.Inputs): Promise<pulumi.Inputs> {
  return withoutNulls(await toPlain(inputs, PLAIN)) as pulumi.Inputs;
}

/** The engine has no `undefined`. `None`, `nil` and an Output that holds nothing all come as null. */
function withoutNulls(value: unknown): unknown {
  if (pulumi.Output.isInstance(value)) return value.apply(withoutNulls);
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isContainer(value)) return value ?? undefined;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, inner]) => inner !== null)
      .map(([key, inner]) => [key, VERBATIM.has(key) ? inner : withoutNulls(inner)]),
  );
}

/**
 * A plain arg may come as an Output that the program never wrote: for one, the engine wraps args
 * for `transforms`. What stays an Output here is refused, as in a Node.js program.
 */
async function toPlain(given: unknown, keys: Keys): Promise<unknown> {
  const value = pulumi.Output.isInstance(given) ? await unwrap(given) : given;
  if (pulumi.Output.isInstance(value) || !isContainer(value)) return value;
  const values = Object.entries(value).map(async ([key, inner]: [string, unknown]) => {
    const below = Object.hasOwn(keys, key) && keys[key];
    return below ? toPlain(inner, below) : inner;
  });
  return rebuild(value, await Promise.all(values));
}

/**
 * What an Output holds, if that is known and no secret is laid open: a secret object becomes an
 * object of secrets. Its dependencies are not lost, since the component has them too.
 */
async function unwrap(output: pulumi.Output<unknown>): Promise<unknown> {
  let held: unknown = output;
  // Not `settle`, for which one unknown inside the value makes all of it unknown.
  const isSecret = await pulumi.isSecret(output.apply((value) => void (held = value)));
  if (held === output || held === null) return held;
  if (pulumi.Output.isInstance(held)) return unwrap(isSecret ? asSecret(held) : held);
  if (!isSecret) return held;
  if (!isContainer(held)) return output;
  return rebuild(
    held,
    Object.values(held).map((inner: unknown) => (inner === null ? null : asSecret(inner))),
  );
}

/** Unlike `pulumi.secret(value)`, it leaves the Outputs inside the value apart. */
const asSecret = (value: unknown): pulumi.Output<unknown> => pulumi.secret(0).apply(() => value);
