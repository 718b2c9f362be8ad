// What the components of one run of a program know of each other.

import { AsyncLocalStorage } from "node:async_hooks";
import * as pulumi from "@pulumi/pulumi";

const runs = new AsyncLocalStorage<object>();

/** The plugin has an engine connection for each component, so it has to say which run that is in. */
export function inRun<T>(run: object, construct: () => T): T {
  return runs.run(run, construct);
}

/** A list for each run, since one process may run many programs through the Automation API. */
export function listPerRun<T>(): () => T[] {
  const lists = new WeakMap<object, T[]>();
  return () => {
    const run = runs.getStore() ?? pulumi.runtime.getMonitor() ?? lists;
    const list = lists.get(run) ?? [];
    lists.set(run, list);
    return list;
  };
}
