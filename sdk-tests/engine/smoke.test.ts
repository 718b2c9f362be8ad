import { expect } from "chai";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { JOIN_TOKEN, startSimulator, type RunningSimulator } from "../../src/testing";
import { tool } from "../support/tools";

const FLAG = "--yes-create-real-servers";

describe("npm run smoke", function () {
  this.timeout(400_000);
  let sim: RunningSimulator;
  let folder: string;
  let child: ChildProcess;

  beforeEach(async () => {
    sim = await startSimulator();
    folder = fs.mkdtempSync(path.join(os.tmpdir(), "smoke-test-"));
    fs.writeFileSync(path.join(folder, "kubeconfig"), sim.kubeconfig);
  });

  afterEach(async () => {
    child.kill("SIGKILL");
    await sim.stop();
    fs.rmSync(folder, { recursive: true, force: true });
  });

  /** Its environment leads to the simulator, and holds nothing else of this machine but `PATH`. */
  async function smoke(args: string[], env: NodeJS.ProcessEnv = {}) {
    child = spawn(process.execPath, ["--require", "tsx/cjs", "scripts/smoke.ts", ...args], {
      cwd: path.join(__dirname, "../.."),
      detached: true,
      env: {
        PATH: [path.dirname(await tool("pulumi")), process.env.PATH].join(path.delimiter),
        HOME: folder,
        TMPDIR: folder,
        KUBECONFIG: path.join(folder, "kubeconfig"),
        K3S_URL: sim.cluster.bootstrap.k3s.server,
        K3S_TOKEN: `${JOIN_TOKEN}\n`,
        ...sim.env,
        ...env,
      },
    });
    let output = "";
    for (const stream of [child.stdout!, child.stderr!]) stream.on("data", (t) => (output += t));
    const [status] = await once(child, "close");
    for (const secret of [sim.hcloudToken, JOIN_TOKEN, sim.kubernetes.token]) {
      expect(output).not.to.include(secret);
    }
    return { status, output };
  }

  const left = () => [
    ...sim.hetzner.servers().map(({ name }) => name),
    ...[sim.kubernetes.nodes(), sim.kubernetes.configMaps(), sim.kubernetes.leases()]
      .flat()
      .map(({ metadata }) => metadata.name),
    ...fs.readdirSync(folder).filter((name) => name.startsWith("pulumi-stack-")),
  ];

  /** As a terminal does it: to the whole process group. */
  const pressCtrlC = () => process.kill(-child.pid!, "SIGINT");

  it("makes no request without its flag", async () => {
    const { status, output } = await smoke([]);
    expect(status, output).to.equal(2);
    expect(output).to.include(`${FLAG} is missing`).and.include("bills two servers");
    expect(sim.hetzner.requests).to.be.empty;
  });

  it("names every missing setting at once", async () => {
    const { status, output } = await smoke([FLAG], { K3S_TOKEN: "", KUBECONFIG: "/no/such/file" });
    expect(status, output).to.equal(2);
    expect(output).to.include("K3S_TOKEN is not set").and.include("KUBECONFIG is not the path");
    expect(sim.hetzner.requests).to.be.empty;
  });

  it("says the cost, creates, rolls and destroys, and disturbs nothing else", async () => {
    sim.hetzner.addNetwork("prod");
    const theirs = sim.hetzner.addServer({ name: "theirs" });
    await sim.machines.join(theirs);
    sim.kubernetes.addApp({ name: "web", replicas: 2 });
    const pods = () => sim.kubernetes.pods().map(({ metadata }) => metadata.uid);
    const before = pods();
    const guarded = new Map<string, boolean>();
    sim.kubernetes.onChange(() => {
      for (const { metadata, spec } of sim.kubernetes.nodes()) {
        if (metadata.name === "theirs" || guarded.get(metadata.name) === false) continue;
        const tainted = spec?.taints?.some(({ key }) => key === "smoke-test") ?? false;
        const labels = metadata.labels ?? {};
        const excluded = "node.kubernetes.io/exclude-from-external-load-balancers" in labels;
        guarded.set(metadata.name, tainted && excluded);
      }
    });

    const { status, output } = await smoke([FLAG, "--network", "prod"]);
    expect(status, output).to.equal(0);
    expect(output).to.match(/^This costs about 0\.06 EUR[^]+Create[^]+Roll[^]+Destroy[^]+Passed/);
    expect([...guarded.values()]).to.deep.equal([true, true]);
    expect(pods()).to.deep.equal(before).and.have.length(2);
    expect(left()).to.deep.equal(["theirs", "theirs"]);
  });

  it("leaves nothing when the server does not join", async () => {
    const hash = `--discovery-token-ca-cert-hash sha256:${"ab".repeat(32)}`;
    const expired = `kubeadm join 10.0.0.2:6443 --token abcdef.0123456789abcdef ${hash}`;
    const env = { K3S_URL: "", KUBEADM_JOIN_COMMAND: expired };
    const { status, output } = await smoke([FLAG, "--join-timeout", "3s"], env);
    expect(status, output).to.equal(1);
    expect(output).to.include("24 hours").and.include("Failed. Nothing is left.");
    expect(sim.machines.all()[0].failure).to.include("refuses the join token");
    expect(left()).to.be.empty;
  });

  it("leaves nothing after Ctrl-C in mid-roll, however often it is pressed", async () => {
    sim.machines.faults.neverJoin = () => sim.machines.all().length === 2;
    sim.hetzner.onPowerOn(() => sim.machines.all().length === 2 && pressCtrlC());
    sim.hetzner.onDelete(pressCtrlC);
    const { status, output } = await smoke([FLAG]);
    expect(status, output).to.equal(1);
    expect(output).to.include("interrupted by SIGINT");
    expect(output.match(/removed server/g)).to.have.length(2);
    expect(left()).to.be.empty;
  });

  it("says what is left when it cannot clean up", async () => {
    sim.hetzner.onPowerOn((server) => {
      server.protected = true;
      pressCtrlC();
    });
    const { status, output } = await smoke([FLAG]);
    expect(status, output).to.equal(3);
    const [{ name, labels }] = sim.hetzner.servers();
    expect(output)
      .to.include(`are billed: ${name}`)
      .and.include(`--selector hcloud-nodegroup/cluster=${labels["hcloud-nodegroup/cluster"]}`)
      .and.not.include("Nothing is left");
  });
});
