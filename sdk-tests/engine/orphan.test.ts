import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { expect } from "chai";

describe("the provider's process", () => {
  it("lives while the engine listens, and exits once that has been killed", async () => {
    const engine = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(engine, "listening");
    const address = `127.0.0.1:${(engine.address() as AddressInfo).port}`;
    const script = 'require("pulumi-hcloud-nodegroup/provider"); setInterval(() => {}, 1000)';
    const provider = spawn(process.execPath, ["-e", script, "host", address], { stdio: "inherit" });
    try {
      await once(engine, "connection");
      await once(engine, "connection");
      expect(provider.exitCode).to.equal(null);

      engine.close();
      expect(await once(provider, "exit")).to.deep.equal([1, null]);
    } finally {
      engine.close();
      provider.kill();
    }
  });
});
