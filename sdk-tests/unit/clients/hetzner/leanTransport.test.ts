import { expect } from "chai";
import { systemClock } from "../../../../src/clients/clock";
import { hetznerTransport, leanHetznerTransport } from "../../../../src/clients/hetzner/transport";
import { exchange } from "../../../../src/clients/http/exchange";
import { serve } from "../../../../src/testing/http";

describe("leanHetznerTransport", () => {
  it("sends and receives what the transport on fetch does", async () => {
    const server = await serve(async ({ method, path, headers, body }) => ({
      status: 201,
      headers: { "ratelimit-remaining": "17" },
      body: [JSON.stringify([method, path, headers.authorization, body])],
    }));
    const request = { method: "POST", path: "/servers?a=b", headers: { authorization: "t" } };
    try {
      for (const connect of [hetznerTransport, leanHetznerTransport]) {
        const transport = connect(`${server.url}/v1/`);
        const reply = await exchange(transport, systemClock, { ...request, body: "größe" });
        expect(reply).to.deep.include({
          status: 201,
          json: ["POST", "/v1/servers?a=b", "t", "größe"],
        });
        expect(reply.headers["ratelimit-remaining"]).to.equal("17");
      }
    } finally {
      await server.close();
    }
  });
});
