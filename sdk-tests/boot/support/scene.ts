import { expect } from "chai";
import { setTimeout as sleep } from "node:timers/promises";
import { HetznerCloud, type Listener, serve } from "../../../src/testing";
import { createStack, type RunOptions, type TestStack } from "../../support/engine";
import { LIFECYCLE_PROGRAM } from "../../support/engine/scene";
import { eventually } from "../../support/eventually";
import { runAsSteps } from "../../support/steps";
import { KUBERNETES_VERSION, tool, type ToolName } from "../../support/tools";
import { type Guest, Guests } from "./guests";
import { type KubeadmCluster, startKubeadmCluster } from "./kubeadmCluster";

/** An emulated boot takes minutes on a busy machine. */
const PATIENCE_MS = 20 * 60_000;

export const patiently = <T>(check: () => T | Promise<T>) => eventually(check, PATIENCE_MS, 3000);

export const isReady = (object: any): boolean =>
  object.status.conditions?.some(({ type, status }: any) => type === "Ready" && status === "True");

const EVIDENCE = `set +e; tail -n 40 /var/log/cloud-init-output.log /opt/stand-ins/*.log
ip -br address; ip route; systemctl --failed; systemctl list-jobs; journalctl -n 30 -u kubelet`;

/** The real engine and control plane, and a simulated project whose servers are virtual machines. */
export class BootScene {
  plane!: KubeadmCluster;
  hetzner!: HetznerCloud;
  guests!: Guests;
  stack!: TestStack;
  private api?: Listener;

  /** For the tests of the enclosing `describe`, which are steps: the first to fail is the last. */
  static of(suite: Mocha.Suite, image: ToolName): BootScene {
    const scene = new BootScene(image);
    suite.timeout(2 * PATIENCE_MS);
    runAsSteps(suite);
    suite.beforeAll(() => scene.start());
    suite.afterEach(async function () {
      if (this.currentTest?.state === "failed") await scene.showGuests();
    });
    suite.afterAll(() => scene.stop());
    return scene;
  }

  private constructor(private readonly image: ToolName) {}

  /** A group of one server, which has a private network and joins with kubeadm unless told otherwise. */
  up({ cluster, rollingUpdate, ...group }: Record<string, any> = {}, options?: RunOptions) {
    const workers = {
      serverType: "cpx22",
      location: "nbg1",
      image: this.image,
      size: 1,
      rollingUpdate: { joinTimeout: "20m", workloadTimeout: "20m", ...rollingUpdate },
      ...group,
    };
    const settings = {
      name: "boot",
      kubeconfig: this.plane.kubeconfig,
      kubernetesVersion: KUBERNETES_VERSION,
      hcloudToken: this.hetzner.token,
      network: "cluster",
      bootstrap: { kubeadm: { joinCommand: this.plane.joinCommand } },
      ...cluster,
    };
    return this.stack.up({ cluster: settings, groups: { workers } }, options);
  }

  /** The guest of the newest server, once there is one. */
  async guest(): Promise<Guest> {
    await patiently(() => expect(this.hetzner.servers(), "servers").not.to.be.empty);
    return this.guests.of(this.hetzner.servers().at(-1)!);
  }

  nodeOf({ server }: Guest): Promise<any> {
    return this.plane.send("GET", `/api/v1/nodes/${server.name}`);
  }

  private async start(): Promise<void> {
    await tool(this.image);
    this.plane = await startKubeadmCluster();
    this.hetzner = new HetznerCloud();
    this.hetzner.addNetwork("cluster");
    this.guests = new Guests(this.hetzner, Number(new URL(this.plane.url).port));
    this.api = await serve(this.hetzner.transport);
    const env = { HCLOUD_ENDPOINT: this.api.url };
    this.stack = await createStack({ program: LIFECYCLE_PROGRAM, env });
  }

  private async stop(): Promise<void> {
    await this.stack?.dispose();
    await this.api?.close();
    this.hetzner?.close();
    await this.guests?.stop();
    await this.plane?.stop();
  }

  private async showGuests(): Promise<void> {
    for (const guest of await this.guests.all()) {
      console.log(`--- ${guest.server.name}\n${guest.console()}`);
      if (guest.end) continue;
      const silence = sleep(120_000, { stdout: "Its shell does not answer." });
      console.log((await Promise.race([guest.run(EVIDENCE), silence])).stdout);
    }
  }
}
