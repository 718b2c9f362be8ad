import type { AsyncLocalStorage } from "node:async_hooks";
import * as pulumi from "@pulumi/pulumi";
import type { Notice } from "../automation/notice";
import { someOf } from "../messages/count";
import { InvalidArgsError, type ValidationIssue } from "../model/errors";
import { isKnown, UNKNOWN, type Unknown } from "../model/unknown";
import { childArguments } from "./childKind";
import { notify, type Component } from "./notify";

export function isInput(
  value: unknown,
): value is pulumi.OutputInstance<unknown> | Promise<unknown> {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}

/** Resources are left whole: they are full of Outputs and of cycles. */
export function isContainer(value: unknown): value is object {
  if (typeof value !== "object" || value === null) return false;
  const plain = Object.prototype.toString.call(value) === "[object Object]";
  return Array.isArray(value) || (plain && !pulumi.Resource.isInstance(value));
}

export function rebuild(container: object, values: unknown[]): unknown {
  if (Array.isArray(container)) return values;
  return Object.fromEntries(Object.keys(container).map((key, index) => [key, values[index]]));
}

/** The args as they stand when the program starts: every Output and Promise is `UNKNOWN`. */
export function withoutInputs(args: unknown): unknown {
  if (isInput(args)) return UNKNOWN;
  return isContainer(args) ? rebuild(args, Object.values(args).map(withoutInputs)) : args;
}

/**
 * Resolves the args one by one, so that what a preview does not know is `UNKNOWN` and hides
 * nothing beside it. Secrets come out unwrapped.
 */
export async function settle(args: unknown): Promise<unknown> {
  if (isInput(args)) {
    let settled: unknown = UNKNOWN;
    // An apply is skipped for an unknown, but whether its result is secret is always answered.
    await pulumi.isSecret(
      pulumi.output(args as Promise<object>).apply((value) => void (settled = value)),
    );
    return settled;
  }
  if (!isContainer(args)) return args;
  return rebuild(args, await Promise.all(Object.values(args).map(settle)));
}

/** The way back: an Output that is unknown if any part of the value is `UNKNOWN`. */
export function toOutput<T>(value: Promise<T>): pulumi.Output<Exclude<T, Unknown>> {
  // The SDK's own marker is exported, but left out of its types.
  const { unknown } = pulumi as unknown as { unknown: object };
  const marked = value.then((settled) => (isKnown(settled) ? settled : unknown));
  return pulumi.output(marked) as pulumi.Output<Exclude<T, Unknown>>;
}

/** A failure is reported through the resources. A promise that nobody awaits must not repeat it. */
export function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => undefined);
  return promise;
}

/** Fails the program, with no stack trace, if there are issues. The error's `cause` has them. */
export function throwIfInvalid(
  component: Component,
  subject: string,
  issues: readonly ValidationIssue[],
): void {
  if (issues.length === 0) return;
  const cause = new InvalidArgsError(subject, issues);
  void notify(component, noticeOf(cause));
  const resource = pulumi.Resource.isInstance(component) ? component : undefined;
  const hideStack = !isInlineProgram();
  const error = new pulumi.ResourceError(cause.message, resource, hideStack);
  error.cause = cause;
  // The Automation API prints an error twice: first its stack, and then its message.
  if (!hideStack) error.stack = `${subject}: invalid ${someOf(issues.map(({ path }) => path))}`;
  throw error;
}

function noticeOf({ message, issues }: InvalidArgsError): Notice {
  return { type: "failure", failure: { code: "invalid-args", message, issues } };
}

/** The SDK gives each inline program a store of its own, and any other program none. */
export function isInlineProgram(): boolean {
  const { asyncLocalStorage } = globalThis as { asyncLocalStorage?: AsyncLocalStorage<unknown> };
  return asyncLocalStorage?.getStore() !== undefined;
}

const REFUSING_PROVIDER = `exports.handler = () => ({
  check: async (_olds, { reason }) => ({ failures: [{ property: "", reason }] }),
});`;

/** A resource that the engine never accepts, so it is never in the state. */
class Refusal extends pulumi.CustomResource {
  constructor(name: string, reason: string, parent: pulumi.Resource) {
    const code = { __provider: REFUSING_PROVIDER };
    super(...childArguments({ type: "Args", name, props: { reason }, code, options: { parent } }));
  }
}

/** Tells a watch, and then has the engine end the run with the error, on the component's row. */
export async function refuse(
  component: pulumi.Resource,
  name: string,
  error: InvalidArgsError,
): Promise<void> {
  await notify(component, noticeOf(error));
  await settle(new Refusal(name, error.message, component).urn);
}

/**
 * Refuses issues that show only once inputs have settled. The engine is made to end the run: an
 * inline program would wait for ever on a resource whose input has thrown.
 */
export async function refuseSettled(
  component: pulumi.Resource,
  name: string,
  subject: string,
  issues: readonly ValidationIssue[],
): Promise<void> {
  if (issues.length === 0) return;
  await refuse(component, name, new InvalidArgsError(subject, issues));
  throwIfInvalid(component, subject, issues); // Under `setMocks`, nothing checks a resource.
}
