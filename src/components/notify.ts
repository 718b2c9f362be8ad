// What the program itself tells a watch. The providers tell it the rest.

import * as pulumi from "@pulumi/pulumi";
import { encodeNotice, type Notice } from "../automation/notice";
import type { WarningCode } from "../model/warningCodes";

/** A component whose constructor has not called `super` yet. */
export interface Unregistered {
  readonly type: string;
  readonly name: string;
  readonly parent?: pulumi.Resource;
}

export type Component = pulumi.Resource | Unregistered;

/** The SDK sends all the logs of a process in order, so this one stands for those before it. */
let lastNotice: Promise<void> = Promise.resolve();

/** A program does not end before its notices are sent. The engine waits for none: see `flush`. */
export function notify(component: Component, notice: Notice): void {
  const urn = pulumi.Resource.isInstance(component)
    ? component.urn
    : pulumi.createUrn(component.name, component.type, component.parent);
  // The SDK reads nothing of a resource here but its URN.
  lastNotice = pulumi.log.debug(encodeNotice(notice), { urn } as pulumi.Resource);
}

/** Resolves once the engine has every notice so far. */
export function flush(): Promise<void> {
  return lastNotice;
}

export function warn(
  component: pulumi.Resource,
  code: WarningCode,
  message: string,
): Promise<void> {
  notify(component, { type: "warning", warning: { code, message } });
  return pulumi.log.warn(message, component);
}
