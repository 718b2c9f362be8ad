// What an installed controller's pod runs. It is bundled, so it imports as little as it can.

import { inspect } from "node:util";
import { systemClock } from "../clients/clock";
import { hetznerAccessIn, hetznerTransport } from "../clients/hetzner/transport";
import { inClusterTransport } from "../clients/kubernetes/inCluster";
import { randomText } from "../clients/random";
import { describeError } from "../messages/failures";
import { CodedError } from "../model/errors";
import { runController } from "./run";

async function main(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  const variable = (name: string): string | undefined => env[name]?.trim() || undefined;
  const { token, endpoint } = hetznerAccessIn(env);
  const surroundings = {
    clock: systemClock,
    hetzner: hetznerTransport(endpoint),
    hcloudToken: token,
    kubernetes: await inClusterTransport(env, systemClock),
    randomText,
  };
  await runController(surroundings, {
    watch: true,
    signal,
    installation: variable("HCLOUD_NODEGROUP_INSTALLATION"),
    ownNode: variable("NODE_NAME"),
    runner: { command: "hcloud-nodegroup controller", user: variable("POD_NAME") },
    observe: () => undefined,
  });
}

const stopping = new AbortController();
for (const signal of ["SIGTERM", "SIGINT"]) {
  process.on(signal, () => stopping.abort(new CodedError("interrupted", `it was sent ${signal}.`)));
}
main(process.env, stopping.signal).catch((error: unknown) => {
  if (stopping.signal.aborted) return;
  console.error(describeError(error) ?? inspect(error));
  process.exitCode = 1;
});
