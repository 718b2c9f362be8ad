// What the program itself tells a watch. The providers tell it the rest.

import * as pulumi from "@pulumi/pulumi";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { encodeNotice, type Notice } from "../automation/notice";
import type { WarningCode } from "../model/warningCodes";

/** A component whose constructor has not called `super` yet. */
export interface Unregistered {
  readonly type: string;
  readonly name: string;
  readonly parent?: pulumi.Resource;
}

export type Component = pulumi.Resource | Unregistered;

/** For a program that is about to throw: the SDK sends its logs in order, and all before it ends. */
export function queueNotice(component: Component, notice: Notice): void {
  const urn = pulumi.Resource.isInstance(component)
    ? component.urn
    : pulumi.createUrn(component.name, component.type, component.parent);
  // The SDK reads nothing of a resource here but its URN.
  void pulumi.log.debug(encodeNotice(notice), { urn } as pulumi.Resource);
}

/** Resolves once the engine has answered, so that the run may then end. */
export function notify(component: pulumi.Resource, notice: Notice): Promise<void> {
  return logNow(component, LogSeverity.DEBUG, encodeNotice(notice));
}

export async function warn(
  component: pulumi.Resource,
  code: WarningCode,
  message: string,
): Promise<void> {
  // Under mocks, the SDK prints it.
  if (!pulumi.runtime.getEngine()) return pulumi.log.warn(message, component);
  await Promise.all([
    notify(component, { type: "warning", warning: { code, message } }),
    logNow(component, LogSeverity.WARNING, message),
  ]);
}

/**
 * A component must not wait for `pulumi.log`. Its one queue holds each log until that log's resource
 * is registered, and a resource that depends on the component waits for the component in turn.
 */
async function logNow(
  component: pulumi.Resource,
  severity: LogSeverity,
  message: string,
): Promise<void> {
  const engine = pulumi.runtime.getEngine();
  if (!engine) return;
  const release = pulumi.runtime.rpcKeepAlive();
  const answer = component.urn.apply((urn) => {
    const request = new LogRequest().setUrn(urn).setSeverity(severity).setMessage(message);
    return new Promise<void>((resolve) => engine.log(request, () => resolve()));
  });
  // This is the public way to await an Output. The engine reports a failed registration itself.
  await pulumi.isSecret(answer).then(release, release);
}
