import { expect } from "chai";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import type { AddressInfo } from "node:net";
import os from "node:os";
import path from "node:path";
import { inClusterTransport } from "../../../../src/clients/kubernetes/inCluster";
import { VirtualClock } from "../../../../src/testing";
import { certificate } from "../../../support/certificate";
import { failureOf } from "../../../support/failure";

describe("a pod's connection to its cluster", () => {
  const authority = certificate("cluster");
  const issuer = { name: "cluster", key: authority.key };
  const clock = new VirtualClock();
  let server: https.Server;
  let folder: string;
  let env: Record<string, string>;
  let accepted: string[];
  let heard: (string | undefined)[];

  const write = (name: string, text: string) => fs.writeFileSync(path.join(folder, name), text);
  async function connect() {
    const transport = await inClusterTransport(env, clock);
    return async () => (await transport({ method: "GET", path: "/version", headers: {} })).status;
  }

  beforeEach(async () => {
    [accepted, heard] = [["first", "second"], []];
    server = https.createServer(
      certificate("api", { hosts: ["127.0.0.1"], issuer }),
      ({ headers }, response) => {
        const token = headers.authorization?.replace("Bearer ", "");
        heard.push(token);
        response.writeHead(accepted.includes(token!) ? 200 : 401).end();
      },
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    folder = fs.mkdtempSync(path.join(os.tmpdir(), "account-"));
    write("token", "first\n");
    write("ca.crt", authority.cert);
    env = {
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: `${(server.address() as AddressInfo).port}`,
      HCLOUD_NODEGROUP_SERVICE_ACCOUNT: folder,
    };
  });

  afterEach(() => {
    server.close().closeAllConnections();
    fs.rmSync(folder, { recursive: true });
  });

  it("takes up a rotated token within a minute", async () => {
    const get = await connect();
    await get();
    write("token", "second");
    await clock.advance(60_000);
    await get();
    expect(heard).to.eql(["first", "second"]);
  });

  it("reads the token again as soon as it is refused", async () => {
    const get = await connect();
    write("token", "second");
    accepted = ["second"];
    expect([await get(), await get()]).to.eql([401, 200]);
  });

  it("sends its token to no server that the cluster's authority has not signed for", async () => {
    write("ca.crt", certificate("another").cert);
    expect(await failureOf((await connect())())).to.match(/certificate/);
    expect(heard).to.be.empty;
  });

  it("says what is missing when there is no ServiceAccount, or no pod", async () => {
    fs.rmSync(path.join(folder, "token"));
    expect(await failureOf(connect())).to.include(`token cannot be read from ${folder}`);
    env.KUBERNETES_SERVICE_HOST = "";
    expect(await failureOf(connect())).to.include("reconcile --watch");
  });
});
