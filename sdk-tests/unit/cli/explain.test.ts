import { expect } from "chai";
import YAML from "yaml";
import type { Verdict } from "../../../src/cli/explain";
import { cli, type CliOptions } from "../../support/cli";
import { createWorld, VirtualStack, type World } from "../../support/virtualStack";

const runner = (cpu: string) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "runner" },
  spec: {
    nodeSelector: { type: "arc" },
    tolerations: [{ key: "type", value: "arc", effect: "NoSchedule" }],
    initContainers: [{ name: "init" }],
    containers: [{ name: "main", resources: { requests: { cpu } } }],
    topologySpreadConstraints: [{ topologyKey: "zone", whenUnsatisfiable: "ScheduleAnyway" }],
  },
});

describe("the command's explain", () => {
  let world: World;

  before(async () => {
    world = createWorld();
    const arc = { nodeLabels: { type: "arc" }, taints: ["type=arc:NoSchedule"] };
    const groups = {
      arc: { ...arc, serverType: "cpx42", minSize: 0, maxSize: 3 },
      small: { ...arc, minSize: 1, maxSize: 3 },
      workers: { minSize: 1 },
      full: { size: 1, taints: ["gpu:NoSchedule"] },
    };
    for (const [name, args] of Object.entries(groups)) await new VirtualStack(world, name).up(args);
    const requests = { cpu: "1500m" };
    world.kubernetes.addDaemonSet({ name: "agent", tolerateEverything: true, requests });
    world.kubernetes.addPod({ name: "web", namespace: "shop" });
    await world.clock.advance(60_000);
  });
  after(() => world.close());

  const explain = (args: string[], options?: CliOptions) =>
    cli(world, ["explain", ...args], { ...options, env: { HCLOUD_TOKEN: undefined } });
  async function verdicts(args: string[], options?: CliOptions): Promise<Verdict[]> {
    const { stdout, stderr } = await explain([...args, "-o", "json"], options);
    expect(stderr).to.equal("");
    return JSON.parse(stdout).workloads;
  }
  const byGroup = ({ groups }: Verdict, pick: (group: Verdict["groups"][number]) => unknown) =>
    Object.fromEntries(groups.map((g) => [g.name, pick(g)]));

  it("ignores startup taints", async () => {
    const own = createWorld();
    const args = { nodeLabels: { type: "arc" }, startupTaints: ["cni:NoExecute"] };
    await new VirtualStack(own).up({ ...args, minSize: 0, maxSize: 1 });
    const stdin = YAML.stringify(runner("1"));
    const { stdout } = await cli(own, ["explain", "-f", "-", "-o", "json"], { stdin });
    await own.close();
    const [verdict] = JSON.parse(stdout).workloads;
    expect(byGroup(verdict, ({ fits }) => fits)).to.deep.equal({ workers: true });
  });

  it("gives every reason for each group, empty ones too, with no Hetzner token", async () => {
    const [verdict] = await verdicts(["-f", "-"], { stdin: YAML.stringify(runner("3000m")) });
    expect(byGroup(verdict, (group) => group.reasons.map(({ code }) => code))).to.deep.equal({
      arc: [],
      small: ["cpu"],
      workers: ["node-selector", "cpu"],
      full: ["node-selector", "taint", "cpu", "max-size"],
    });
  });

  it("goes by a live node's allocatable, and says so when there is none", async () => {
    const [verdict] = await verdicts(["-f", "-"], { stdin: JSON.stringify(runner("1")) });
    const live = world.kubernetes.nodes().find(({ metadata }) => metadata.name.includes("small"));
    const free = byGroup(verdict, (group) => [group.free.cpu, group.overestimated]);
    expect(free.small).to.deep.equal([
      `${parseInt(live!.status!.allocatable!.cpu) - 1500}m`,
      false,
    ]);
    expect(free.arc).to.deep.equal(["6500m", true]);
  });

  it("does not go by a node of the type that a paused roll is yet to replace", async () => {
    const own = createWorld();
    const stack = new VirtualStack(own);
    await stack.up({ minSize: 1 });
    await stack.up({ minSize: 1, serverType: "cpx42", rollingUpdate: { paused: true } });
    const stdin = JSON.stringify(runner("1"));
    const { stdout } = await cli(own, ["explain", "-f", "-", "-o", "json"], { stdin });
    own.close();
    expect(JSON.parse(stdout).workloads[0].groups[0].free.cpu).to.equal("8");
  });

  it("judges a running pod apart from the node that it is on", async () => {
    const pod = world.kubernetes.pods().find(({ metadata }) => metadata.name === "web");
    expect(pod?.spec.nodeName).to.be.a("string");
    for (const name of ["web", "pod/web", "Pods/web"]) {
      const [verdict] = await verdicts([name, "-n", "shop"]);
      expect(byGroup(verdict, (group) => group.fits)).to.include({ workers: true });
    }
    const [daemonSet] = await verdicts(["ds/agent"]);
    expect(byGroup(daemonSet, (group) => group.daemonSets).workers).to.be.empty;
  });

  it("reads several files, in UTF-16 too, and exits with 3 if one pod fits nowhere", async () => {
    const utf16 = (cpu: string) => Buffer.from(`\uFEFF${YAML.stringify(runner(cpu))}`, "utf16le");
    const files = { "a.yaml": utf16("3"), "b.yaml": utf16("64").swap16() };
    expect((await explain(["-f", "~/a.yaml"], { files })).code).to.equal(0);
    const { code, stdout } = await explain(["-f", "~/a.yaml", "-f", "~/b.yaml"], { files });
    expect(code).to.equal(3);
    expect(stdout)
      .to.include("arc (cpx42, nbg1): fits")
      .and.include("arc (cpx42, nbg1): does not fit")
      .and.include("Fix: Raise maxSize");
  });

  it("names the constraints that it does not judge", async () => {
    const pod = runner("1");
    pod.spec.topologySpreadConstraints[0].whenUnsatisfiable = "DoNotSchedule";
    const { stdout } = await explain(["-f", "-"], { stdin: JSON.stringify(pod) });
    expect(stdout).to.match(/Not judged\n.*spread/i);
  });

  const mistakes: [string[], number, string][] = [
    [[], 2, "either a pod's name, or -f"],
    [["web", "-f", "-"], 2, "either a pod's name, or -f"],
    [["shop/web"], 2, "For a namespace, use -n"],
    [["web", "-n", "a/b"], 2, "no namespace's name"],
    [["web"], 1, 'no pod "web" in the namespace "default"'],
    [["deployment", "web", "-n=shop"], 1, 'no deployment "web" in the namespace "shop"'],
    [["pod.yaml"], 1, "For a file, use -f"],
    [["-f", "~/none.yaml"], 1, "there is no such file"],
    [["-f", "~/.kube"], 1, "it is a folder"],
    [["-f", "-"], 1, "standard input: the manifest holds no Pod"],
  ];
  for (const [args, code, message] of mistakes) {
    it(`answers "explain ${args.join(" ")}" in one line, with exit code ${code}`, async () => {
      const result = await explain(args);
      expect(result).to.include({ code, stdout: "" });
      expect(result.stderr)
        .to.match(/^error: .*\n$/)
        .and.include(message);
    });
  }

  it("refuses a manifest above 16 MiB", async () => {
    const { stderr } = await explain(["-f", "-"], { stdin: Buffer.alloc(2 ** 24 + 1, "#") });
    expect(stderr).to.include("larger than 16 MiB");
  });
});
