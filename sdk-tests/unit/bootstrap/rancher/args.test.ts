import { expect } from "chai";
import { bootstrapOf, itRefuses, joining, SECRET } from "../../../support/specArgs";

describe("k3s and RKE2 args", () => {
  for (const [kind, server, url] of [
    ["k3s", "10.0.0.2", "https://10.0.0.2:6443"],
    ["rke2", "HTTPS://Api.Example.com/\n", "https://api.example.com:9345"],
    ["k3s", "https://api.example.com:443", "https://api.example.com:443"],
    ["k3s", "2001:db8::1", "https://[2001:db8::1]:6443"],
    ["rke2", "[2001:db8::1]:9345", "https://[2001:db8::1]:9345"],
  ] as const) {
    it(`reads the ${kind} server ${server.trim()} as ${url}`, () => {
      expect(bootstrapOf({ [kind]: { server, token: "t" } })).to.include({ kind, server: url });
    });
  }

  it("trims a token, and leaves the rest of it and the config alone", () => {
    const token = `K10::a#b$c"d'e`;
    expect(
      bootstrapOf({ k3s: { server: "a", token: `${token}\r\n`, config: { n: -6 } } }),
    ).to.deep.include({ token, config: { n: -6 } });
  });

  itRefuses([
    [
      "RKE2 on the API's port",
      joining({ rke2: { server: "a:6443", token: "t" } }),
      "cluster.bootstrap.rke2.server",
      /9345/,
    ],
    [
      "http",
      joining({ k3s: { server: "http://a", token: "t" } }),
      "cluster.bootstrap.k3s.server",
      /https/,
    ],
    [
      "a token for a server",
      joining({ k3s: { server: `K10::server:${SECRET}`, token: "t" } }),
      "cluster.bootstrap.k3s.server",
      /host and a port/,
    ],
    [
      "an empty token",
      joining({ k3s: { server: "a", token: "\n" } }),
      "cluster.bootstrap.k3s.token",
      /empty/,
    ],
    [
      "a token of two lines",
      joining({ k3s: { server: "a", token: `${SECRET}\nb` } }),
      "cluster.bootstrap.k3s.token",
      /single line/,
    ],
  ]);
});
