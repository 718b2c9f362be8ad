// The provider's own process. Nothing here happens on import, since a program may import too.

import { setFlagsFromString } from "node:v8";
import { whenEngineIsGone } from "./engine";

export function setUpProcess(shutDown: () => Promise<void>): void {
  // On a large machine V8 lets the heap grow to four times what is live before it collects. Most of
  // what is live here is the SDK's code, so a long roll would hold some 150 MB of garbage.
  setFlagsFromString("--heap-growing-percent=40");

  // A provider has a process group of its own, so it outlives an engine that is killed. It would go
  // on deleting servers unseen, and hold the lease against the `up` that is meant to stop that.
  whenEngineIsGone(() => void shutDown().then(() => process.exit(1)));

  // Sent again with no listener left, the signal ends the process as it would have.
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => void shutDown().then(() => process.kill(process.pid, signal)));
  }
}
