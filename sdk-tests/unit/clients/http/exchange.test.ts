import { expect } from "chai";
import { exchange } from "../../../../src/clients/http/exchange";
import { VirtualClock } from "../../../../src/testing";
import { failureOf } from "../../../support/failure";

describe("a request that gets no reply", () => {
  it("fails without the password of a proxy, which Node.js 24.11 puts into its error", async () => {
    const via = (proxy: string) =>
      `Failed to establish tunnel to api.example.com:443 via ${proxy}: HTTP/1.1 407`;
    const transport = () => Promise.reject(new Error(via("http://me:p@ssword@proxy:3128")));
    const reply = exchange(transport, new VirtualClock(), {
      method: "GET",
      path: "/",
      headers: {},
    });
    expect(await failureOf(reply)).to.equal(via("http://proxy:3128"));
  });
});
