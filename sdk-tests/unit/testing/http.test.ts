import { once } from "node:events";
import { expect } from "chai";
import { type Listener, serve } from "../../../src/testing/http";
import { failureOf } from "../../support/failure";

describe("serve", () => {
  let listener: Listener;
  afterEach(() => listener.close());

  it("carries a request and its answer", async () => {
    listener = await serve(async ({ method, path, headers, body }) => ({
      status: 201,
      headers: { "x-echo": headers["x-name"], "x-absent": undefined },
      body: [`${method} ${path} `, body ?? ""],
    }));
    const init = { method: "PUT", headers: { "X-Name": "n" }, body: "größe" };
    const response = await fetch(`${listener.url}/a?b=c`, init);
    expect([response.status, response.headers.get("x-echo")]).to.deep.equal([201, "n"]);
    expect(await response.text()).to.equal("PUT /a?b=c größe");
  });

  it("streams a body, and aborts the request when the client leaves", async () => {
    let left: Promise<unknown> | undefined;
    async function* watch(signal: AbortSignal) {
      left = once(signal, "abort");
      yield "first";
      await left;
    }
    listener = await serve(async ({ signal }) => ({
      status: 200,
      headers: {},
      body: watch(signal!),
    }));
    const reader = (await fetch(listener.url)).body!.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).to.equal("first");
    await reader.cancel();
    expect(await left).to.have.length(1);
  });

  it("drops the connection when the transport rejects", async () => {
    listener = await serve(() => Promise.reject(new Error("lost")));
    expect(await failureOf(fetch(listener.url))).to.equal("fetch failed");
  });
});
