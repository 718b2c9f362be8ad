import { expect } from "chai";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import ts from "typescript";
import { patchFor, run } from "../../../src/autoscaler/labeler";
import { labelerConfig, needsLabeler } from "../../../src/autoscaler/labelerConfig";
import { Annotation, TaintKey } from "../../../src/model/keys";
import type { Taint } from "../../../src/model/types";

const ROLE = "node-role.kubernetes.io/worker";
const limited: Taint = { key: "class", value: "limited", effect: "NoSchedule" };
const startup: Taint = { key: TaintKey.unlabeled, effect: "NoSchedule" };
const group = {
  groupId: "prod-web-abcde",
  nodeLabels: { [ROLE]: "true" },
  taints: [limited],
  registers: true,
};
const config = labelerConfig([group]);

function node(name: string, taints: Taint[] = [], annotations = {}) {
  return { metadata: { name, resourceVersion: "7", annotations }, spec: { taints } };
}

describe("the labeler's patch", () => {
  it("sets labels and taints, lifts the startup taint and keeps other taints", () => {
    const other: Taint = { key: TaintKey.notReady, effect: "NoSchedule" };
    const taints = [startup, other, { ...limited, value: "old" }];
    expect(patchFor(config, node("prod-web-abcde-1f", taints))).to.deep.equal({
      metadata: {
        resourceVersion: "7",
        labels: { [ROLE]: "true" },
        annotations: { [Annotation.labeled]: "true" },
      },
      spec: { taints: [other, limited] },
    });
  });

  const owned = { [Annotation.owned]: "{}" };
  const labeled = { [Annotation.labeled]: "true" };
  const cases = [
    ["is due on a node that nobody has marked", node("prod-web-abcde-1f"), true],
    ["is due on a node named with its domain", node("prod-web-abcde-1f.a-b.example"), true],
    ["is due while the startup taint is there", node("prod-web-abcde-1f", [startup], owned), true],
    ["is made once", node("prod-web-abcde-1f", [], labeled), false],
    ["leaves a node that pulumi up has taken over", node("prod-web-abcde-1f", [], owned), false],
    ["leaves a stranger's node", node("control-1", [startup]), false],
    ["leaves a group whose id starts with this one's", node("prod-web-abcde-fghij-1f"), false],
  ] as const;
  for (const [rule, given, due] of cases) {
    it(rule, () => expect(patchFor(config, given) !== undefined).to.equal(due));
  }

  it("has a NoExecute taint only where the kubelet cannot register with it", () => {
    const taints: Taint[] = [limited, { key: "evict", effect: "NoExecute" }];
    const { pools } = labelerConfig([
      { ...group, taints },
      { ...group, taints, registers: false },
    ]);
    expect(pools.map((pool) => pool.taints)).to.deep.equal([[limited], taints]);
  });
});

describe("the labeler", () => {
  it("is needed for a label that a kubelet may not set, and for a custom string", () => {
    expect(needsLabeler({ registers: true, nodeLabelKeys: ["team"] })).to.equal(false);
    expect(needsLabeler({ registers: true, nodeLabelKeys: ["team", ROLE] })).to.equal(true);
    expect(needsLabeler({ registers: false, nodeLabelKeys: [] })).to.equal(true);
  });

  it("loads nothing but Node's own modules once compiled", () => {
    const source = readFileSync(require.resolve("../../../src/autoscaler/labeler"), "utf8");
    const { importedFiles } = ts.preProcessFile(ts.transpile(source), true, true);
    expect(importedFiles).not.to.be.empty;
    for (const { fileName } of importedFiles) expect(fileName).to.match(/^node:/);
  });
});

describe("the labeler's loop", () => {
  let directory: string;
  let server: Server;
  let stop: AbortController;
  let running: Promise<void>;
  let watches: ServerResponse[];
  let patches: { name: string; token?: string }[];
  let statuses: number[];
  let log: string[];

  const event = (name: string, type = "ADDED") =>
    `${JSON.stringify({ type, object: node(`prod-web-abcde-${name}`) })}\n`;
  const patched = () => patches.map(({ name }) => name).join();
  async function until(done: () => unknown) {
    while (!done()) await sleep(5, undefined, { signal: stop.signal });
  }
  async function nextWatch() {
    await until(() => watches.length);
    return watches.shift()!;
  }

  beforeEach(async () => {
    [watches, patches, statuses, log] = [[], [], [], []];
    directory = mkdtempSync(join(tmpdir(), "labeler-"));
    const tokenFile = join(directory, "token");
    writeFileSync(tokenFile, "first\n");
    server = createServer((request, response) => {
      if (request.method === "GET") return void watches.push(response);
      void text(request).then(() => {
        patches.push({
          name: request.url!.split("-").pop()!,
          token: request.headers.authorization,
        });
        response.writeHead(statuses.shift() ?? 200).end("the reply");
      });
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    stop = new AbortController();
    running = run(config, { url, tokenFile, retryMs: 20, log: (l) => log.push(l) }, stop.signal);
  });

  afterEach(async () => {
    stop.abort();
    await running;
    server.closeAllConnections();
    server.close();
    rmSync(directory, { recursive: true });
  });

  it("watches from the API server's cache, which answers in a quiet cluster too", async () => {
    expect((await nextWatch()).req.url).to.include("resourceVersion=0&");
  });

  it("reads events however they are cut, and skips deleted nodes", async () => {
    const watch = await nextWatch();
    const stream = event("a") + event("b", "DELETED") + event("c", "MODIFIED");
    watch.write(stream.slice(0, -40));
    await until(() => patches.length === 1);
    watch.write(stream.slice(-40));
    await until(() => patches.length === 2);
    expect(patched()).to.equal("a,c");
  });

  const endings: Record<string, (watch: ServerResponse) => void> = {
    ends: (watch) => watch.end(),
    "is cut off in an event": (watch) => watch.write('{"type":', () => watch.destroy()),
    "is refused": (watch) => watch.writeHead(503).end("starting"),
    "reports an error": (watch) => watch.write('{"type":"ERROR","object":{"code":410}}\n'),
    "is not JSON": (watch) => watch.write("<html>\n"),
  };
  for (const [what, end] of Object.entries(endings)) {
    it(`watches again when a watch ${what}`, async () => {
      end(await nextWatch());
      (await nextWatch()).write(event("a"));
      await until(() => patches.length);
      expect(patched()).to.equal("a");
    });
  }

  it("waits for an API server that restarts, and uses a rotated token", async () => {
    await nextWatch();
    const { port } = server.address() as AddressInfo;
    server.close();
    server.closeAllConnections();
    await until(() => log.some((line) => line.includes("ECONNREFUSED")));
    writeFileSync(join(directory, "token"), "second");
    server.listen(port, "127.0.0.1");
    (await nextWatch()).write(event("a"));
    await until(() => patches.length);
    expect(patches).to.deep.equal([{ name: "a", token: "Bearer second" }]);
  });

  it("goes on past a patch that fails, and comes back to it", async () => {
    statuses = [500];
    (await nextWatch()).write(event("a") + event("b"));
    (await nextWatch()).write(event("a"));
    await until(() => patches.length === 3);
    expect(patched()).to.equal("a,b,a");
    expect(log).to.include("could not label prod-web-abcde-a: the reply");
  });

  it("takes a conflict and a vanished node as no failure", async () => {
    statuses = [409, 404];
    (await nextWatch()).write(event("a") + event("b") + event("a", "MODIFIED"));
    await until(() => log.length);
    expect(log).to.deep.equal(["labeled prod-web-abcde-a"]);
  });
});
