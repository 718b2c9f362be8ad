import fs from "node:fs";
import { expect } from "chai";
import YAML from "yaml";
import { parseAddress } from "../../../src/controller/listen";
import type { LogEntry } from "../../../src/controller/log";
import { Telemetry } from "../../../src/controller/telemetry";
import type { GroupRecord } from "../../../src/model/groupRecord";
import { createSimulator, VirtualClock } from "../../../src/testing";

function open() {
  const log: LogEntry[] = [];
  const clock = new VirtualClock();
  const telemetry = new Telemetry({ clock, secrets: [], log: (entry) => log.push(entry) });
  return { telemetry, log, clock, scrape: () => telemetry.metrics.registry.metrics() };
}

describe("parseAddress", () => {
  const cases = {
    ":8080": { host: undefined, port: 8080 },
    " 9090\n": { host: undefined, port: 9090 },
    "127.0.0.1:0": { host: "127.0.0.1", port: 0 },
    "localhost:80": { host: "localhost", port: 80 },
    "[::1]:8080": { host: "::1", port: 8080 },
  };
  it("takes an address as people type it", () => {
    for (const [text, address] of Object.entries(cases)) {
      expect(parseAddress(text)).to.deep.equal(address);
    }
  });

  it("refuses anything else, with an example", () => {
    for (const text of ["", "localhost", ":65536", "http://a:80", "::1:80"]) {
      expect(() => parseAddress(text)).to.throw("such as :8080");
    }
  });
});

describe("Telemetry", () => {
  it("serves the metrics and the probes, and nothing else", async () => {
    const { telemetry } = open();
    const listener = await telemetry.listen("127.0.0.1:0");
    const ask = (path: string, method = "GET") =>
      fetch(`http://127.0.0.1:${listener.port}${path}`, { method });
    const statuses = (...paths: string[]) =>
      Promise.all(paths.map(async (path) => (await ask(path)).status));
    try {
      expect(await statuses("/healthz", "/readyz", "/")).to.deep.equal([200, 503, 404]);
      telemetry.observe({ kind: "sleeping", atMostMs: 1000, knowsCluster: true });
      expect(await statuses("/readyz?verbose")).to.deep.equal([200]);
      expect((await ask("/metrics", "POST")).status).to.equal(405);
      expect(await (await ask("/metrics")).text()).to.match(/^process_resident_memory_bytes \d+$/m);

      const taken = await telemetry.listen(`127.0.0.1:${listener.port}`).catch(String);
      expect(taken).to.contain("EADDRINUSE").and.contain("Choose another address");
    } finally {
      await listener.close();
    }
  });

  it("counts Hetzner's requests, and what is left of the limit that is not the actions'", async () => {
    const { telemetry, clock, scrape } = open();
    const { hetzner } = createSimulator({ clock });
    const headers = { authorization: `Bearer ${hetzner.token}` };
    hetzner.spendRequests(1000);
    for (const path of ["/servers", "/actions?id=1"]) {
      await telemetry.meter(hetzner.transport)({ method: "GET", path, headers });
    }
    expect(await scrape())
      .to.contain("hcloud_nodegroup_hetzner_requests_total 2\n")
      .and.contain("hcloud_nodegroup_hetzner_requests_remaining 2599\n");
  });

  it("says that a record is too new, in the log and in a metric", async () => {
    const { telemetry, log, scrape } = open();
    telemetry.observe({ kind: "not served", groupId: "a", why: "newer record", unknown: ["x"] });
    expect(log[0]).to.include({ level: "warn", group: "a", code: "newer-record" });
    expect(await scrape()).to.contain(
      'hcloud_nodegroup_unserved{group="a",reason="newer-record"} 1',
    );
  });

  it("hides the value of a secret label", () => {
    const { telemetry, log } = open();
    const record = { secretKeys: ["tenant"] } as Partial<GroupRecord> as GroupRecord;
    const error = new Error("tenant=acme, tier=web");
    telemetry.observe({ kind: "look failed", groupId: "a", record, error });
    expect(log[0].msg).to.contain("tenant=[secret], tier=web").and.not.contain("acme");
  });

  it("does not repeat a warning that each pass comes to", () => {
    const { telemetry, log } = open();
    const about = { groupId: "a", record: {} as GroupRecord };
    for (let pass = 0; pass < 3; pass++) {
      telemetry.observe({ ...about, kind: "pass began", tasks: [] });
      telemetry.observe({ ...about, kind: "warning", warning: { kind: "may not get csinodes" } });
    }
    expect(log.filter(({ code }) => code === "may-not-get-csinodes")).to.have.length(1);
  });
});

describe("the controller's page", () => {
  const page = fs.readFileSync("docs/controller.md", "utf8");
  const namesIn = (text: string) => new Set(text.match(/\b(hcloud_nodegroup|process)_\w+/g));
  const served = namesIn(
    open()
      .telemetry.metrics.registry.getMetricsAsArray()
      .map(({ name }) => name)
      .join(" "),
  );

  it("names every metric, and no other", () => {
    expect(namesIn(page)).to.deep.equal(served);
  });

  it("has alerts that are YAML, each on a metric", () => {
    const [, text] = /```yaml\n(groups:[^`]+)```/.exec(page)!;
    const { rules } = YAML.parse(text).groups[0];
    expect(rules).to.have.length.above(4);
    for (const { expr } of rules) expect([...namesIn(expr)]).not.to.be.empty;
  });
});
