import { expect } from "chai";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { snippetsOf } from "../package/snippets";
import { createStack, type TestStack } from "../support/engine";
import { REPOSITORY } from "../support/engine/workspace";
import { eventually } from "../support/eventually";

describe("the README's program, on `hcloud-nodegroup simulate`", function () {
  this.timeout(300_000);
  let stopSimulator: (() => Promise<unknown>) | undefined;
  let stack: TestStack;
  let folder: string;

  after(async () => {
    await stack?.dispose();
    await stopSimulator?.();
    if (folder) fs.rmSync(folder, { recursive: true, force: true });
  });

  /** Starts the command, and returns the variables that it prints. */
  async function simulate(): Promise<Record<string, string>> {
    const command = [path.join(REPOSITORY, "dist/cli/main.js"), "simulate"];
    const child = spawn(process.execPath, command, { stdio: ["ignore", "pipe", "ignore"] });
    const closed = once(child, "close");
    stopSimulator = () => (child.kill("SIGINT"), closed);
    let printed = "";
    child.stdout.on("data", (text) => (printed += text));
    await eventually(() => expect(printed).to.include("PULUMI_CONFIG_PASSPHRASE"));
    const lines = [...printed.matchAll(/^export (\w+)='?(.*?)'?$/gm)];
    return Object.fromEntries(lines.map(([, name, value]) => [name, value]));
  }

  /** Saves the program without `autoscaler`, in a folder from which the SDK can be found. */
  function saveProgram(): string {
    const [{ code }] = snippetsOf("README.md");
    expect(code).to.contain("autoscaler: true,");
    folder = fs.mkdtempSync(path.join(os.tmpdir(), "readme-"));
    fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(folder, "node_modules"));
    const file = path.join(folder, "index.ts");
    fs.writeFileSync(file, code.replace("autoscaler: true,", ""));
    return file;
  }

  it("creates its servers in the network, with only autoscaler left out", async () => {
    const { HCLOUD_ENDPOINT, HCLOUD_TOKEN, KUBECONFIG, K3S_TOKEN } = await simulate();
    async function list(kind: "servers" | "networks"): Promise<any[]> {
      const headers = { authorization: `Bearer ${HCLOUD_TOKEN}` };
      const body: any = await (await fetch(`${HCLOUD_ENDPOINT}/${kind}`, { headers })).json();
      return body[kind];
    }
    stack = await createStack({ program: saveProgram(), env: { HCLOUD_ENDPOINT, HCLOUD_TOKEN } });
    await stack.setConfig("kubeconfig", fs.readFileSync(KUBECONFIG, "utf8"), { secret: true });
    await stack.setConfig("token", K3S_TOKEN, { secret: true });

    await stack.up();
    const { id } = (await list("networks")).find(({ name }) => name === "prod");
    const joined = (await list("servers")).map((server) => server.private_net[0].network);
    expect(joined).to.deep.equal([id, id]);

    await stack.destroy();
    expect(await list("servers")).to.be.empty;
  });
});
