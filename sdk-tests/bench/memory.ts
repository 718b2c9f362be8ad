// The controller's own bundle as a process, beside a large cluster, in real time.

import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE } from "../../src/clients/clock";
import { NODE_FLAGS } from "../../src/installation/deployment";
import { BIGGER } from "../support/group";
import { pause, resume } from "../support/pause";
import { podEnvironment } from "../support/podEnvironment";
import { createWorld, VirtualStack, type World } from "../support/virtualStack";
import { format, type Figure } from "./figure";
import { withLifeSizeObjects } from "./lifeSize";
import { HOUR, PODS_PER_NODE } from "./world";

const MB = 1_000_000;
const NODES = Number(process.env.BENCH_NODES ?? 1000);
const SURGE = Number(process.env.BENCH_SURGE ?? 10);
const NODE = process.env.BENCH_NODE_PATH ?? process.execPath;
const REPLACED = 2 * SURGE;
const REPLICAS = 10;
/** A full page of a list. */
const PODS_PER_NAMESPACE = 500;
/** How often a kubelet reports a Node's status if nothing has changed. */
const REPORT_EVERY = 5 * MINUTE;
const TICK = 100;

export async function memory(): Promise<Figure[]> {
  const { world, stack } = await largeCluster();
  const controller = await start(world);
  try {
    const startedAt = performance.now();
    const hasIdled = () => controller.log.length > 1 && performance.now() - startedAt > MINUTE / 2;
    await controller.runUntil(hasIdled);
    const idle = controller.peakBytes();

    let deleted = 0;
    world.hetzner.onDelete(() => deleted++);
    await resume(stack);
    await controller.runUntil(() => deleted >= REPLACED);

    const figure = (when: string, bytes: number): Figure => ({
      what: `Controller, ${format(NODES)} nodes, ${format(NODES * PODS_PER_NODE)} pods: peak memory ${when}`,
      figure: `${format(bytes / MB)} MB`,
      target: "≤ 150 MB",
      met: bytes <= 150 * MB,
    });
    return [figure("when idle", idle), figure(`in a roll, surge ${SURGE}`, controller.peakBytes())];
  } finally {
    await controller.stop();
  }
}

/** Its group is paused after the canary of a background roll. */
async function largeCluster() {
  const world = createWorld();
  const stack = new VirtualStack(world);
  const rollingUpdate = { maxSurge: SURGE, background: true };
  const args = { size: NODES, controller: true, rollingUpdate };
  await stack.up(args);
  await stack.up({ ...args, ...BIGGER });
  await world.clock.run(pause(stack));
  const apps = (NODES * PODS_PER_NODE) / REPLICAS;
  const namespaces = Math.ceil((apps * REPLICAS) / PODS_PER_NAMESPACE);
  for (let app = 0; app < apps; app++) {
    const namespace = `team-${Math.floor(world.random.next() * namespaces)}`;
    world.kubernetes.addApp({ name: `app-${app}`, namespace, replicas: REPLICAS });
  }
  await world.clock.advance(HOUR);
  return { world, stack };
}

/** As its Deployment would, but with the simulator on loopback for both APIs. */
async function start({ clock, hetzner, kubernetes }: World) {
  const transport = withLifeSizeObjects(kubernetes.transport);
  const pod = await podEnvironment(hetzner, { transport, token: kubernetes.token });
  const child = spawn(NODE, [...NODE_FLAGS, "dist/controller/bundle.cjs"], {
    stdio: ["ignore", "pipe", "inherit"],
    env: pod.env,
  });
  const exited = once(child, "exit");
  const log: { level: string; msg: string }[] = [];
  createInterface(child.stdout).on("line", (line) => log.push(JSON.parse(line)));

  const offset = clock.now() - performance.now();
  let reports = 0;
  const reportNodes = (elapsed: number) => {
    const nodes = kubernetes.nodes();
    for (; reports < (elapsed / REPORT_EVERY) * NODES; reports++) {
      const annotations = { "bench/reported": `${reports}` };
      kubernetes.patchNode(nodes[reports % nodes.length].metadata.name, {
        metadata: { annotations },
      });
    }
  };
  const startedAt = clock.now();

  return {
    log,
    /** Keeps the simulator's clock in step with the real one. */
    async runUntil(isDone: () => boolean) {
      const deadline = performance.now() + 20 * MINUTE;
      while (!isDone()) {
        const fault = log.find(({ level }) => level === "error")?.msg;
        if (fault || child.exitCode !== null || child.signalCode || performance.now() > deadline) {
          throw new Error(`the controller did not finish: ${fault ?? log.at(-1)?.msg}`);
        }
        await sleep(TICK);
        await clock.advance(offset + performance.now() - clock.now());
        reportNodes(clock.now() - startedAt);
      }
    },
    /** `resourceUsage` would count the memory of the process that it was forked from. */
    peakBytes() {
      const status = fs.readFileSync(`/proc/${child.pid}/status`, "utf8");
      return Number(/VmHWM:\s*(\d+) kB/.exec(status)![1]) * 1024;
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await pod.close();
    },
  };
}
