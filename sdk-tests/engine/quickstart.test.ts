import { expect } from "chai";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import YAML from "yaml";
import { findOnPath } from "../../scripts/tools/commands";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createStack, type TestStack } from "../support/engine";
import { REPOSITORY } from "../support/engine/workspace";

const languageHost = findOnPath("pulumi-language-nodejs");
const how = languageHost ? "by Pulumi's language host" : "inline (no language host is on PATH)";

describe(`the project in the repository's root, run ${how}`, function () {
  this.timeout(300_000);

  let simulator: RunningSimulator;
  let stack: TestStack;
  let folder: string;

  before(async () => {
    const { name, main } = YAML.parse(fs.readFileSync(`${REPOSITORY}/Pulumi.yaml`, "utf8"));
    folder = fs.mkdtempSync(path.join(os.tmpdir(), "quickstart-"));
    simulator = await startSimulator();
    stack = await createStack({ project: name, program: main, languageHost, env: simulator.env });
  });

  after(async () => {
    await stack?.dispose();
    await simulator?.stop();
    fs.rmSync(folder, { recursive: true, force: true });
  });

  it("names the variables that it needs when they are not set", async () => {
    const { log } = await stack.preview(undefined, { expectFailure: true });
    expect(log).to.include("Set KUBECONFIG, K3S_URL and K3S_TOKEN");
  });

  it("creates two Ready workers from those variables, and destroys them", async () => {
    const { hetzner, kubernetes, cluster } = simulator;
    const { server, token } = cluster.bootstrap.k3s;
    const env = { KUBECONFIG: path.join(folder, "kubeconfig"), K3S_URL: server, K3S_TOKEN: token };
    fs.writeFileSync(env.KUBECONFIG, simulator.kubeconfig);

    const { outputs } = await stack.up(undefined, { env });
    expect(outputs.servers.filter((name: string) => kubernetes.isReady(name))).to.have.length(2);

    await stack.destroy();
    expect(hetzner.servers()).to.be.empty;
  });
});
