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

/** Resolves once the engine has answered. A program does not end before that, but a run may. */
export function notify(component: Component, notice: Notice): Promise<void> {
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
 * `pulumi.log` has one queue for the process, which stands still while a log's resource is not
 * registered. That is for ever if it has failed, or if it depends on a component that awaits a log.
 */
async function logNow(component: Component, severity: LogSeverity, message: string): Promise<void> {
  const engine = pulumi.runtime.getEngine();
  if (!engine) return;
  const release = pulumi.runtime.rpcKeepAlive();
  const answer = urnOf(component).apply((urn) => {
    const request = new LogRequest().setUrn(urn).setSeverity(severity).setMessage(message);
    return new Promise<void>((resolve) => engine.log(request, () => resolve()));
  });
  // This is the public way to await an Output. The engine reports a failed registration itself.
  await pulumi.isSecret(answer).then(release, release);
}

function urnOf(component: Component): pulumi.Output<string> {
  return pulumi.Resource.isInstance(component)
    ? component.urn
    : pulumi.createUrn(component.name, component.type, component.parent);
}
