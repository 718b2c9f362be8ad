// The SDKs that Pulumi generates from schema.json, as their users meet them. The programs in sdks/
// declare the same resources, and each must send what a Node.js program would have written.

import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { installPythonSdk, writeSdks } from "../../scripts/sdks";
import { PULUMI_VERSION } from "../../scripts/tools";
import { parseOptions } from "../../src/autoscaler/options";
import { readGroup } from "../../src/components/groupSpec";
import { CLUSTER } from "../support/autoscaler";
import { REPOSITORY } from "../support/engine/workspace";
import { tool } from "../support/tools";
import { devTool, ownEnv, run, scratchFolder } from "./release";
import { blocksOf } from "./snippets";

const cluster = {
  ...CLUSTER,
  kubeconfig: "the kubeconfig",
  network: "4711",
  ipFamilies: ["IPv4"],
  nodeLabels: { cost_center: "web" },
};

const SENT = {
  workers: {
    cluster,
    requirements: [{ key: "cpu", operator: "Gt", values: ["4"] }],
    locations: ["nbg1", "fsn1"],
    minSize: 0,
    maxSize: 6,
    taints: ["a=b:NoSchedule", { key: "c", effect: "NoExecute" }],
    kubeletArgs: { "max-pods": 200 },
    cloudInit: { package_update: true },
    rollingUpdate: { strategy: "rebuild", maxSurge: "25%", maxUnavailable: 1 },
    placementGroup: "spread",
    // These two mean something although they are empty, so no SDK may drop them.
    firewallRules: [],
    controller: {},
  },
  batch: {
    cluster,
    serverType: "cpx32",
    location: "nbg1",
    maxSize: 2,
    rollingUpdate: { healthChecks: [{ apiVersion: "v1", kind: "Node", condition: "Ready" }] },
    controller: { install: true, podLabels: { cost_center: "web" } },
    autoscaler: { labelerImage: "node:24", chart: { version: "9.50.0" } },
  },
  autoscaler: { cluster, nodeGroups: ["NodeGroup"], flags: { v: 4 } },
};

function expectDeclarations(stdout: string): void {
  const lines = stdout.trim().split("\n");
  const { server, ...sent } = Object.assign({}, ...lines.map((line) => JSON.parse(line)));
  expect(sent).to.eql(SENT);
  expect(server, "an output, with an id beyond 32 bits").to.equal("5000000000 10.0.0.3");
}

describe("the generated SDKs", function () {
  this.timeout(600_000);
  let sdks: string;
  before(() => writeSdks((sdks = scratchFolder("sdks"))));

  const read = (file: string) => fs.readFileSync(path.join(sdks, file), "utf8");

  function projectWith(program: string): string {
    const folder = scratchFolder("program");
    fs.copyFileSync(path.join(__dirname, "sdks", program), path.join(folder, program));
    return folder;
  }

  it("are tried with args that the components accept", () => {
    for (const args of [SENT.workers, SENT.batch]) {
      const given = { ...args, cluster: { ...cluster, kubeconfig: CLUSTER.kubeconfig } };
      expect(readGroup("workers", given).issues).to.eql([]);
    }
    expect(parseOptions(SENT.batch.autoscaler).issues).to.eql([]);
    expect(parseOptions(SENT.autoscaler).issues).to.eql([]);
  });

  it("spell the args that a doc comment mentions as their language does", () => {
    expect(read("python/pulumi_hcloud_nodegroup/node_group.py")).to.match(/sets both \S*min_size/);
    expect(read("go/hcloudnodegroup/nodeGroup.go")).to.match(/sets both \S*MinSize/);
    expect(read("nodejs/nodeGroup.ts")).to.match(/sets both \S*minSize/);
  });

  describe("Python", () => {
    let python: (...args: string[]) => Promise<string>;
    before(async () => {
      const [folder, site] = [projectWith("program.py"), scratchFolder("site")];
      await installPythonSdk(path.join(sdks, "python"), site);
      const executable = await tool("python-pulumi");
      python = (...args) => run(executable, args, folder, { PYTHONPATH: site });
    });

    it("type-checks classes and dictionaries, and finds mistakes", async () => {
      expect(await python("-m", "mypy", "--strict", "program.py")).to.contain("no issues found");
    });

    it("type-checks the example", async () => {
      const example = path.join(REPOSITORY, "examples/python/__main__.py");
      expect(await python("-m", "mypy", "--strict", example)).to.contain("no issues found");
    });

    it("type-checks the program in docs/languages.md", async () => {
      const blocks = blocksOf("docs/languages.md", "python").map(({ code }) => code);
      expect(blocks).not.to.be.empty;
      const found = await python("-m", "mypy", "--strict", "-c", blocks.join("\n"));
      expect(found).to.contain("no issues found");
    });

    it("sends the args under their own names, and the user's keys as they are", async () => {
      expectDeclarations(await python("program.py"));
    });
  });

  it("Go compiles, and sends the same args", async () => {
    const folder = projectWith("main.go");
    const env = { ...ownEnv(), CGO_ENABLED: "0", GOWORK: "off" };
    const go = (...args: string[]) => run("go", args, folder, env);
    const sdk = "example.com/pulumi-hcloud-nodegroup/sdk/go";
    await go("mod", "init", "program");
    await go("mod", "edit", `-require=${sdk}@v0.0.0`, `-replace=${sdk}=${sdks}/go`);
    // With the generator's versions and flags, Go has compiled nearly all of it already.
    await go("get", `github.com/pulumi/pulumi/pkg/v3@v${PULUMI_VERSION}`);
    expectDeclarations(await go("run", "-mod=mod", "-gcflags=all=-dwarf=false", "."));
  });

  it("Node.js compiles", async () => {
    const folder = path.join(sdks, "nodejs");
    fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(folder, "node_modules"));
    await run(devTool("tsc"), ["--types", "node"], folder);
    expect(read("nodejs/bin/nodeGroup.d.ts")).to.contain("cluster: inputs.ClusterArgs;");
  });
});
