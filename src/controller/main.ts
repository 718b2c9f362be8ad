// What an installed controller's pod runs. It is bundled, so it imports as little as it can.

import { systemClock } from "../clients/clock";
import { hetznerAccessIn, leanHetznerTransport } from "../clients/hetzner/transport";
import { inClusterTransport } from "../clients/kubernetes/inCluster";
import { randomText } from "../clients/random";
import { describeWithRemedy } from "../messages/controller";
import { CodedError } from "../model/errors";
import { jsonLine, type LogEntry } from "./log";
import { runController } from "./run";
import { Telemetry } from "./telemetry";

const log = (entry: LogEntry): void => console.log(jsonLine(entry, Date.now()));

async function main(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  const variable = (name: string): string | undefined => env[name]?.trim() || undefined;
  const { token, endpoint } = hetznerAccessIn(env);
  const telemetry = new Telemetry({ clock: systemClock, secrets: [token], log });
  const surroundings = {
    clock: systemClock,
    hetzner: telemetry.meter(leanHetznerTransport(endpoint)),
    hcloudToken: token,
    kubernetes: await inClusterTransport(env, systemClock),
    randomText,
  };
  const address = variable("HCLOUD_NODEGROUP_LISTEN");
  const listener = address === undefined ? undefined : await telemetry.listen(address);
  await runController(surroundings, {
    watch: true,
    signal,
    installation: variable("HCLOUD_NODEGROUP_INSTALLATION"),
    ownNode: variable("NODE_NAME"),
    runner: { command: "hcloud-nodegroup controller", user: variable("POD_NAME") },
    observe: telemetry.observe,
  }).finally(() => listener?.close());
}

const stopping = new AbortController();
for (const signal of ["SIGTERM", "SIGINT"]) {
  process.on(signal, () => stopping.abort(new CodedError("interrupted", `it was sent ${signal}.`)));
}
main(process.env, stopping.signal).catch((error: unknown) => {
  if (stopping.signal.aborted) return;
  log({ level: "error", msg: describeWithRemedy(error) });
  process.exitCode = 1;
});
