import * as pulumi from "@pulumi/pulumi";
import type { Reporter } from "../rollout/session";

let connected = false;

/** The dynamic provider's host is given the engine's address, but does not connect to it. */
function connect(): void {
  if (connected) return;
  connected = true;
  const address = process.argv.slice(2).findLast((word) => /^[\w.[\]:]+:\d+$/.test(word));
  // With no address, the SDK logs to the console, which the engine shows too.
  if (!address) return;
  const { getProject, getStack, getOrganization, resetOptions } = pulumi.runtime;
  let organization = "";
  try {
    organization = getOrganization();
  } catch {
    // Only programs are told it, and logging does not need it.
  }
  resetOptions(getProject(), getStack(), 1, address, "", false, organization);
}

/** Logs to a component's row in the engine's display. */
export function engineReporter(urn: string): Reporter & { flush(): Promise<void> } {
  connect();
  // The SDK reads nothing of a resource here but its URN.
  const row = { urn: pulumi.output(urn) } as pulumi.Resource;
  let last: Promise<void> = Promise.resolve();
  let shown = "";
  return {
    progress(text) {
      if (text !== "" && text !== shown) last = pulumi.log.info((shown = text), row, 0, true);
    },
    info: (text) => void (last = pulumi.log.info(text, row)),
    warn: (text) => void (last = pulumi.log.warn(text, row)),
    flush: () => last,
  };
}
