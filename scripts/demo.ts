// A node group's life, on the real Pulumi engine and the simulator. It checks all that it says.

import assert from "node:assert/strict";
import { styleText } from "node:util";
import { startSimulator, type RunningSimulator } from "pulumi-hcloud-nodegroup/testing";
import { createStack, type Message, type TestStack } from "../sdk-tests/support/engine";
import { eventually } from "../sdk-tests/support/eventually";

const GROUP = { serverType: "cpx32", location: "nbg1", minSize: 2, maxSize: 5 };
const NEW_TYPE = "cpx42";
const BAD_TYPE = "cpx22";
const REPLICAS = 6;
const MIN_AVAILABLE = 5;

let steps = 0;
const paint = (style: "bold" | "green" | "yellow", text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
const step = (title: string): void => console.log(paint("bold", `\n${++steps}. ${title}`));
const say = (text: string): void => console.log(text.replace(/^/gm, "   "));

/** Prints a claim, or ends the demo if it is untrue. */
function claim(text: string, holds: boolean): void {
  assert(holds, `This should be true, and is not: ${text}`);
  say(`${paint("green", "✓")} ${text}`);
}

async function demo(simulator: RunningSimulator, stack: TestStack): Promise<void> {
  const { hetzner, kubernetes } = simulator;
  const args = { ...GROUP, cluster: { ...simulator.cluster, name: "demo" } };
  const changed = { ...args, serverType: NEW_TYPE };

  const names = (): string[] => hetzner.servers().map(({ name }) => name);
  const readyNodes = (): number => names().filter((name) => kubernetes.isReady(name)).length;
  const available = (): number => kubernetes.availableReplicas("web");
  const pods = (): string =>
    paint("green", "●".repeat(available())) + paint("yellow", "○".repeat(REPLICAS - available()));
  const writes = (): number =>
    [...hetzner.requests, ...kubernetes.requests].filter(({ method }) => method !== "GET").length;

  step(`pulumi up: a group of ${GROUP.minSize} to ${GROUP.maxSize} ${GROUP.serverType} servers`);
  const { groupId, nodeSelector, autoscalerConfig } = (await stack.up(args)).outputs;
  claim(`${names().join(" and ")} are Ready`, readyNodes() === GROUP.minSize);

  step(`Run an app on it: ${REPLICAS} pods, with a disruption budget that keeps ${MIN_AVAILABLE}`);
  const budget = { minAvailable: MIN_AVAILABLE };
  kubernetes.addApp({ name: "web", replicas: REPLICAS, budget, nodeSelector });
  await eventually(() => assert.equal(available(), REPLICAS));
  say(`${pods()}  all are available`);

  step("Add a server as the autoscaler would, from the group's autoscalerConfig");
  const { serverType, location } = GROUP;
  const added = await simulator.scaleUp({ name: groupId, serverType, location }, autoscalerConfig);
  await eventually(() => assert(kubernetes.isReady(added.name)));
  claim(
    `${added.name} is Ready, and not in Pulumi's state`,
    !stack.rawState().includes(added.name),
  );

  step(`Change serverType to ${NEW_TYPE}, and run pulumi preview`);
  const old = names();
  const writesBefore = writes();
  const { messages } = await stack.preview(changed);
  const plan = messages.find(({ text }) => text.startsWith("replace"))?.text ?? "";
  say(plan);
  claim(
    "It names every server, the autoscaler's too, and has changed nothing",
    old.every((name) => plan.includes(`replace ${name}`)) && writes() === writesBefore,
  );

  step("pulumi up: the app's pods, beside the live progress line");
  let fewestPods = available();
  let fewestNodes = readyNodes();
  const stopSampling = kubernetes.onChange(() => {
    fewestPods = Math.min(fewestPods, available());
    fewestNodes = Math.min(fewestNodes, readyNodes());
  });
  await stack.up(changed, { onMessage: milestones((line) => say(`${pods()}  ${line}`)) });
  stopSampling();
  const rolled = hetzner.servers().filter((server) => server.serverType.name === NEW_TYPE);
  claim(
    `All ${old.length} servers are ${NEW_TYPE}, and there were always ${old.length} Ready nodes`,
    rolled.length === old.length && names().length === old.length && fewestNodes === old.length,
  );
  claim(
    `The app stayed up: at no moment were fewer than ${fewestPods} of its ${REPLICAS} pods available`,
    fewestPods >= MIN_AVAILABLE,
  );

  step(`Try a bad template: ${BAD_TYPE}, on which the app's pods crash`);
  const good = names();
  kubernetes.faults.crash = ({ spec }) =>
    hetzner.server(spec.nodeName ?? "")?.serverType.name === BAD_TYPE;
  const bad = { ...changed, serverType: BAD_TYPE, rollingUpdate: { workloadTimeout: "5s" } };
  const stopWatching = kubernetes.onChange(() => (fewestPods = Math.min(fewestPods, available())));
  const errors: string[] = [];
  const onMessage = ({ severity, text }: Message): unknown =>
    severity === "error" && errors.push(text);
  await assert.rejects(stack.up(bad, { onMessage }));
  say(
    errors.find((text) => text.includes("displaced pods"))?.trim() ??
      assert.fail(errors.join("\n")),
  );
  await eventually(() => assert.equal(available(), REPLICAS));
  stopWatching();
  claim("The roll stopped, and the same servers are in service", names().join() === good.join());
  claim(
    `${pods()}  The app is still up, and never had fewer than ${fewestPods} pods`,
    fewestPods >= MIN_AVAILABLE,
  );

  step("Remove the app, and run pulumi destroy");
  kubernetes.removeApp("web");
  await stack.destroy();
  claim("No server and no Node is left", names().length + kubernetes.nodes().length === 0);
}

/** Passes on each progress line that tells something new. */
function milestones(show: (line: string) => void): (message: Message) => void {
  const shown = new Set<string>();
  return ({ text, ephemeral }) => {
    const line = text.replace(/the eviction of pod \S+ (budget \S+).*/, "$1");
    if (!ephemeral || shown.has(line) || !/to join|for budget|deleting/.test(line)) return;
    shown.add(line);
    show(line);
  };
}

async function main(): Promise<void> {
  console.log("A node group on the real Pulumi engine and a simulated Hetzner Cloud.");
  console.log("It needs no account, and nothing is billed.");
  // Slow enough to watch.
  const simulator = await startSimulator({
    hetzner: { durations: { create: 500, shutdown: 300 } },
    machines: { durations: { join: 500 } },
    kubernetes: { durations: { podStart: 600 } },
  });
  let stack: TestStack | undefined;
  try {
    stack = await createStack({ program: "scripts/demo/program.ts", env: simulator.env });
    await demo(simulator, stack);
  } finally {
    await stack?.dispose();
    await simulator.stop();
  }
  console.log(
    "\nTo try it by hand, run `npx hcloud-nodegroup simulate` and follow what it prints.",
  );
}

main().catch((error: Error) => {
  console.error(`\n${error.message}`);
  process.exitCode = 1;
});
