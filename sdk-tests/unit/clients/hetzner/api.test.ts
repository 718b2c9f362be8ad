import { expect } from "chai";
import { openProject } from "../../../../src/clients/hetzner/project";
import { Servers } from "../../../../src/clients/hetzner/servers";
import { hetznerTransport } from "../../../../src/clients/hetzner/transport";
import { systemClock } from "../../../../src/clients/clock";
import { HetznerCloud, serve } from "../../../../src/testing";
import type { HetznerFault } from "../../../../src/testing";
import { failureOf, MINUTE, SECOND } from "../../../support/group";
import { labels, project, REQUEST, scripted } from "../../../support/hetznerClient";

describe("a list from Hetzner", () => {
  for (const size of [0, 50, 51, 170]) {
    it(`has all of ${size} servers, for at most one request more than it has pages`, async () => {
      const { cloud, ids, servers, run } = project(size);
      cloud.addServer({ labels: { pool: "b" } });
      expect((await run(servers.list("pool=a"))).map(({ id }) => id)).to.deep.equal(ids);
      expect(cloud.requests.length).to.be.at.most(Math.ceil(size / 50) + 1);
    });
  }

  for (const when of [2, 3, 4, 5]) {
    it(`misses no server when others come and go before request ${when}`, async () => {
      const { cloud, ids, servers, run } = project(151);
      const gone = [ids[0], ids[60], ids[110]];
      cloud.faults.request = () => {
        if (cloud.requests.length !== when) return undefined;
        gone.forEach((id) => cloud.removeServer(id));
        return void cloud.addServer({ labels });
      };
      const listed = (await run(servers.list("pool=a"))).map(({ id }) => id);
      expect(listed).to.include.members(ids.filter((id) => !gone.includes(id)));
      expect(new Set(listed).size).to.equal(listed.length);
    });
  }

  it("takes one request for each page once it knows the last", async () => {
    const { cloud, ids, servers, run } = project(120);
    await run(servers.list("pool=a"));
    cloud.requests.length = 0;
    expect((await run(servers.list("pool=a"))).map(({ id }) => id)).to.deep.equal(ids);
    expect(cloud.requests).to.have.length(3);
  });

  for (const [size, requests] of [
    [0, 4],
    [60, 4],
    [230, 6],
  ]) {
    it(`has all servers when there were 170 the time before, and are ${size} now`, async () => {
      const { cloud, ids, servers, run } = project(170);
      await run(servers.list("pool=a"));
      ids.splice(size).forEach((id) => cloud.removeServer(id));
      while (ids.length < size) ids.push(cloud.addServer({ labels }).id);
      cloud.requests.length = 0;
      expect((await run(servers.list("pool=a"))).map(({ id }) => id)).to.deep.equal(ids);
      expect(cloud.requests).to.have.length(requests);
    });
  }

  for (const when of [2, 3, 4]) {
    it(`misses no server when others go before request ${when} of a second list`, async () => {
      const { cloud, ids, servers, run } = project(151);
      await run(servers.list("pool=a"));
      cloud.requests.length = 0;
      const gone = [ids[0], ids[60], ids[110]];
      cloud.faults.request = () => {
        if (cloud.requests.length === when) gone.forEach((id) => cloud.removeServer(id));
        return undefined;
      };
      const listed = (await run(servers.list("pool=a"))).map(({ id }) => id);
      expect(listed).to.include.members(ids.filter((id) => !gone.includes(id)));
    });
  }

  it("follows next_page when last_page is not given", async () => {
    const page = (id: number, next_page: number | null): [number, unknown] => [
      200,
      {
        ssh_keys: [{ id, name: `key${id}` }],
        meta: { pagination: { next_page, last_page: null } },
      },
    ];
    const { clock, catalogue } = scripted(page(1, 2), page(2, null), page(1, 2));
    expect(await clock.run(catalogue.sshKeyId("key2"))).to.equal(2);
  });

  const strange = {
    "no paging": { servers: [] },
    "a server that lacks fields": {
      servers: [{ id: 1 }],
      meta: { pagination: { next_page: null } },
    },
  };
  for (const [what, json] of Object.entries(strange)) {
    it(`is an error, never empty, when the reply has ${what}`, async () => {
      const { clock, api } = scripted([200, json]);
      expect(await failureOf(clock.run(new Servers(api).list("a")))).to.contain("not as expected");
    });
  }
});

describe("a request to Hetzner", () => {
  const passing: HetznerFault[] = [
    { kind: "drop" },
    { kind: "hang" },
    { kind: "lose-reply" },
    ...[200, 429, 502].map((status) => ({ kind: "gateway", status }) as const),
    ...["locked", "conflict", "rate_limit_exceeded", "server_error", "maintenance"].map(
      (code) => ({ kind: "error", code }) as const,
    ),
  ];
  for (const fault of passing) {
    it(`makes exactly one server in spite of ${Object.values(fault).join(" ")}`, async () => {
      const { cloud, servers, failNext, run } = project();
      failNext(fault, fault);
      const { server } = await run(servers.create(REQUEST));
      expect(cloud.servers().map(({ id }) => id)).to.deep.equal([server.id]);
    });
  }

  it("finds the server of a lost reply even when that has filled the quota", async () => {
    const { servers, failNext, run } = project(0, { serverLimit: 1 });
    failNext({ kind: "lose-reply" }, { kind: "error", code: "resource_limit_exceeded" });
    expect((await run(servers.create(REQUEST))).server.name).to.equal("new");
  });

  it("does not take a stranger of the same name for its own", async () => {
    const { cloud, servers, failNext, run } = project();
    cloud.addServer({ name: "new" });
    failNext({ kind: "drop" });
    expect(await failureOf(run(servers.create(REQUEST)))).to.contain("uniqueness_error");
  });

  it("deletes a server although the reply is lost, and takes not_found for gone", async () => {
    const { cloud, ids, servers, failNext, run } = project(1);
    failNext({ kind: "lose-reply" });
    await run(servers.delete(ids[0]));
    expect(cloud.servers()).to.be.empty;
    expect(await run(servers.get(ids[0]))).to.equal(undefined);
    expect(await run(servers.setLabels(ids[0], {}))).to.equal(undefined);
  });

  it("is not repeated when it is invalid, and its error names the field", async () => {
    const { cloud, servers, run } = project();
    const message = await failureOf(run(servers.create({ ...REQUEST, image: "nothing" })));
    expect(message).to.match(/invalid_input to POST \/servers.*image/);
    expect(cloud.requests).to.have.length(1);
  });

  it("fails with Hetzner's correlation id", async () => {
    const { servers, failNext, run } = project();
    failNext({ kind: "error", code: "service_error" });
    expect(await failureOf(run(servers.get(1)))).to.contain("correlation id 0000000000000001");
  });

  it("says that a read-only token needs to write, without quoting it", async () => {
    const { cloud, clock } = project();
    const token = cloud.addToken({ readOnly: true });
    const servers = new Servers(openProject(cloud.transport, token, clock).api);
    const message = await failureOf(clock.run(servers.create(REQUEST)));
    expect(message).to.contain("read and write").and.not.contain(token);
  });

  it("is never sent with a token that a header cannot hold", () => {
    const { cloud, clock } = project();
    expect(() => openProject(cloud.transport, "sec ret", clock)).to.throw(
      /^(?!.*sec ret).*a space/,
    );
  });

  it("gives up within minutes when no reply ever comes", async () => {
    const { cloud, clock, servers } = project();
    cloud.faults.request = () => ({ kind: "hang" });
    const message = await failureOf(clock.run(servers.get(1), 4 * MINUTE));
    expect(message).to.contain("did not answer GET /servers/1: no reply in 30s");
  });

  it("ends at once when its signal aborts", async () => {
    const { cloud, clock, api } = project();
    cloud.faults.request = () => ({ kind: "hang" });
    const controller = new AbortController();
    clock.after(SECOND, () => controller.abort(new Error("stop")));
    const request = new Servers(api, controller.signal).get(1);
    expect(await failureOf(clock.run(request, 2 * SECOND))).to.equal("stop");
  });

  it("asks about many actions fifty at a time", async () => {
    const { cloud, servers, run } = project();
    const requests = Array.from({ length: 60 }, (_, n) =>
      servers.create({ ...REQUEST, name: `s${n}` }),
    );
    const ids = (await run(Promise.all(requests))).map(({ actionIds }) => actionIds[0]);
    expect((await run(servers.actions(ids))).map(({ id }) => id)).to.have.members(ids);
    expect(cloud.requests).to.have.length(62);
  });

  it("goes over HTTP to an endpoint with or without a trailing slash", async () => {
    const cloud = new HetznerCloud();
    const { id } = cloud.addServer({ labels });
    const { url, close } = await serve(cloud.transport);
    try {
      for (const endpoint of [url, `${url}/`]) {
        const { api } = openProject(hetznerTransport(endpoint), cloud.token, systemClock);
        expect((await new Servers(api).list("pool in (a,b)"))[0].id).to.equal(id);
      }
    } finally {
      await close();
    }
  });
});
