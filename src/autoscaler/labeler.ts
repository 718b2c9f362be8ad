// The node labeler. It gives each node that the autoscaler adds the labels and taints which the
// kubelet could not, then lifts the startup taint that kept pods off it.
//
// The compiled file is put in a ConfigMap and runs alone on the Node.js image:
//   node labeler.js <config file> <token file>
// So it may import only Node's own modules, and types.

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Node } from "../model/kubernetes";
import type { Labels, Taint } from "../model/types";

export interface LabelerConfig {
  readonly startupTaint: string;
  /** `labeled` is this script's mark. `owned` is that of `pulumi up`, which then has the say. */
  readonly annotations: { readonly labeled: string; readonly owned: string };
  readonly pools: readonly {
    readonly groupId: string;
    readonly labels: Labels;
    readonly taints: readonly Taint[];
  }[];
}

export interface Connection {
  readonly url: string;
  /** Read for each request, since the kubelet rotates it. */
  readonly tokenFile: string;
  readonly retryMs: number;
  readonly log: (line: string) => void;
}

/** Below the five idle minutes after which `fetch` gives up on a body. */
const WATCH_SECONDS = 240;
const PATCH_TIMEOUT_MS = 15_000;

/** The merge patch that a node needs, if any. */
export function patchFor(config: LabelerConfig, { metadata, spec }: Node): object | undefined {
  // A server's name is `<group id>-<random>`, and its node's may have a domain behind that.
  const groupId = /^([^.]+)-[^.-]+(\.|$)/.exec(metadata.name)?.[1];
  const pool = config.pools.find((candidate) => candidate.groupId === groupId);
  const taints = spec?.taints ?? [];
  const waiting = taints.some((taint) => taint.key === config.startupTaint);
  const marked = Object.values(config.annotations).some(
    (key) => key in (metadata.annotations ?? {}),
  );
  if (!pool || (marked && !waiting)) return undefined;

  const isDeclared = ({ key, effect }: Taint): boolean =>
    pool.taints.some((taint) => taint.key === key && taint.effect === effect);
  const others = taints.filter((taint) => taint.key !== config.startupTaint && !isDeclared(taint));
  return {
    metadata: {
      // Taints are replaced as a whole, so the patch must fail if the node has changed since.
      resourceVersion: metadata.resourceVersion,
      labels: pool.labels,
      annotations: { [config.annotations.labeled]: "true" },
    },
    spec: { taints: [...others, ...pool.taints] },
  };
}

/** Labels nodes until `stop` aborts. Each new watch starts by naming every node there is. */
export async function run(
  config: LabelerConfig,
  api: Connection,
  stop: AbortSignal,
): Promise<void> {
  while (!stop.aborted) {
    const watch = new AbortController();
    const end = (): void => watch.abort();
    // A connection that dies without a word would otherwise be listened to for ever.
    const timers = [setTimeout(end, (WATCH_SECONDS + 30) * 1000)];
    stop.addEventListener("abort", end);
    try {
      for await (const node of watchNodes(api, watch.signal)) {
        await label(config, api, node).catch((error: unknown) => {
          // The other nodes go first. The next watch brings this one back.
          api.log(`could not label ${node.metadata.name}: ${describe(error)}`);
          timers.push(setTimeout(end, api.retryMs));
        });
      }
    } catch (error) {
      if (!watch.signal.aborted) api.log(`could not watch nodes: ${describe(error)}`);
    }
    end();
    timers.forEach(clearTimeout);
    stop.removeEventListener("abort", end);
    await sleep(api.retryMs);
  }
}

async function* watchNodes(api: Connection, signal: AbortSignal): AsyncGenerator<Node> {
  // Version 0 starts from the API server's cache. Asked for the newest state, it can time out for
  // as long as no node changes. An old state does no harm, since a patch names its version.
  const query = `?watch=true&resourceVersion=0&timeoutSeconds=${WATCH_SECONDS}`;
  const response = await request(api, query, { signal });
  if (!response.ok || !response.body) throw new Error(await response.text());
  let unfinished = "";
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      const event = JSON.parse(line) as { type: string; object: Node };
      if (event.type === "ERROR") throw new Error(line);
      if (event.type === "ADDED" || event.type === "MODIFIED") yield event.object;
    }
  }
}

async function label(config: LabelerConfig, api: Connection, node: Node): Promise<void> {
  const patch = patchFor(config, node);
  if (!patch) return;
  const response = await request(api, `/${node.metadata.name}`, {
    method: "PATCH",
    body: JSON.stringify(patch),
    signal: AbortSignal.timeout(PATCH_TIMEOUT_MS),
  });
  const reply = await response.text();
  if (response.ok) api.log(`labeled ${node.metadata.name}`);
  // After a conflict, the watch brings the newer version.
  else if (response.status !== 409 && response.status !== 404) throw new Error(reply);
}

function request(api: Connection, suffix: string, init: RequestInit): Promise<Response> {
  const headers = {
    authorization: `Bearer ${readFileSync(api.tokenFile, "utf8").trim()}`,
    "content-type": "application/merge-patch+json",
  };
  return fetch(`${api.url}/api/v1/nodes${suffix}`, { ...init, headers });
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? `${error.message}: ${describe(error.cause)}` : error.message.trim();
}

if (require.main === module) {
  const [configFile = "", tokenFile = ""] = process.argv.slice(2);
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port } = process.env;
  const url = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const config = JSON.parse(readFileSync(configFile, "utf8")) as LabelerConfig;
  const stop = new AbortController();
  // A container's first process ignores the signals that it does not handle.
  process.once("SIGTERM", () => stop.abort());
  console.log(`watching the nodes of ${config.pools.map((pool) => pool.groupId).join(", ")}`);
  void run(config, { url, tokenFile, retryMs: 2000, log: console.log }, stop.signal);
}
