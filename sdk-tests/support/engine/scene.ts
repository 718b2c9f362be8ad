import { startSimulator, type RunningSimulator } from "../../../src/testing";
import { createStack, type RunResult, type StackOptions, type TestStack } from "../engine";
import { runAsSteps } from "../steps";

export const LIFECYCLE_PROGRAM = "sdk-tests/engine/programs/lifecycle.ts";

/** The options of a `Scene` whose program is the lifecycle program, by way of the plugin. */
export const THROUGH_PLUGIN = { program: "sdk-tests/engine/programs/remote.ts", plugin: true };

/** A recent engine has the program print a trace of its own when a remote component fails. */
export const PLUGIN_STACK_TRACE = /\n\s+at .*\/(dist|provider)\//;

/** In the lifecycle program's args: a known Output, a secret, and another resource's output. */
export const output = (value: unknown) => ({ $output: value });
export const secret = (value: unknown) => ({ $secret: value });
export const later = (value: unknown) => ({ $later: value });

/** What a run logged for good, without its progress lines. */
export const said = ({ messages }: RunResult) =>
  messages.flatMap(({ text, ephemeral }) => (ephemeral ? [] : [text])).join("\n");

/** A stack of the lifecycle program, and the embedded simulator that it talks to. */
export class Scene {
  simulator!: RunningSimulator;
  stack!: TestStack;

  /** For the tests of the enclosing `describe`, which are steps: the first to fail is the last. */
  static of(suite: Mocha.Suite, options: Partial<StackOptions> = {}): Scene {
    const scene = new Scene();
    suite.timeout(300_000);
    runAsSteps(suite);
    suite.beforeAll(async () => {
      scene.simulator = await startSimulator();
      const env = { HCLOUD_ENDPOINT: scene.simulator.hcloudEndpoint };
      scene.stack = await createStack({
        program: LIFECYCLE_PROGRAM,
        ...(process.env.TEST_HOST === "plugin" && THROUGH_PLUGIN),
        ...options,
        env: { ...env, ...options.env },
      });
    });
    suite.afterAll(async () => {
      await scene.stack?.dispose();
      await scene.simulator?.stop();
    });
    return scene;
  }

  get hetzner() {
    return this.simulator.hetzner;
  }

  get kubernetes() {
    return this.simulator.kubernetes;
  }

  /** The program's args. Unless it says otherwise, a group is of cpx32 in nbg1. */
  args(groups: Record<string, object>, cluster: object = {}) {
    const complete = Object.entries(groups).map(([name, group]) => [
      name,
      { serverType: "cpx32", location: "nbg1", ...group },
    ]);
    return {
      cluster: { ...this.simulator.cluster, ...cluster },
      groups: Object.fromEntries(complete),
    };
  }

  /** The names of the project's servers, oldest first. */
  servers(): string[] {
    return this.hetzner.servers().map(({ name }) => name);
  }

  readyNodes(): string[] {
    return this.servers().filter((name) => this.kubernetes.isReady(name));
  }

  /** Adds a server from a group's outputs as the autoscaler would. Returns its name once Ready. */
  async scaleUp({ groupId, autoscalerConfig }: Record<string, any>, serverType = "cpx32") {
    const pool = { name: groupId, serverType, location: "nbg1" };
    const { name } = await this.simulator.scaleUp(pool, autoscalerConfig);
    await this.kubernetes.until(() => this.kubernetes.isReady(name));
    return name;
  }

  /** Starts a record of the requests to either API that could change something. */
  recordWrites(): () => string[] {
    const logs = [this.hetzner.requests, this.kubernetes.requests];
    const starts = logs.map(({ length }) => length);
    return () =>
      logs
        .flatMap((log, index) => log.slice(starts[index]))
        .filter(({ method }) => method !== "GET")
        .map(({ method, path }) => `${method} ${path}`);
  }

  /** Starts a record of how many pods each server has at the moment of its deletion. */
  recordDeletions(): Record<string, number> {
    const pods: Record<string, number> = {};
    this.hetzner.onDelete(({ name }) => (pods[name] = this.kubernetes.pods(name).length));
    return pods;
  }
}
