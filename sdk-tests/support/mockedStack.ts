// Runs a program under `pulumi.runtime.setMocks`, with a simulator behind the mocks: `hcloud.*`
// resources appear in its project, and the group's real providers act on it, on a virtual clock.
// A later `up` updates what an earlier one made, and deletes what it no longer declares.

import * as pulumi from "@pulumi/pulumi";
import { PlacementProvider } from "../../src/provider/placement";
import { PreflightProvider } from "../../src/provider/preflight";
import { HcloudResources } from "./hcloudResources";
import { VirtualProcess, type World } from "./virtualStack";

export interface Registered {
  readonly urn: string;
  readonly type: string;
  readonly name: string;
  readonly id?: string;
  /** With secrets revealed. */
  readonly inputs: Record<string, any>;
  /** What a dynamic resource's `check` made of them. */
  readonly checked?: Record<string, any>;
  readonly outputs: Record<string, any>;
  readonly secretInputs: string[];
  /** The URN of its explicit provider, if it has one. */
  readonly provider?: string;
  /** The URNs of its parent and its dependencies: it is created after them, and deleted before. */
  readonly after: string[];
  readonly ignoreChanges: string[];
  readonly secretOutputs: string[];
}

export interface MockOptions {
  /** By full key, such as `hcloud:token`. The project is called `project`. */
  config?: Record<string, string>;
  /** Plays a resource: returns outputs to add to its inputs. */
  play?: (resource: Declared) => unknown;
  /** Whether the group's providers run. Without, the mocks only echo, as a user's would. */
  providers?: boolean;
}

type Declared = Pick<Registered, "type" | "name" | "inputs">;
type Made = Pick<Registered, "id" | "checked" | "outputs">;

const DYNAMIC = "pulumi-nodejs:dynamic/hcloud-nodegroup:";

function reveal(value: any): any {
  if (pulumi.runtime.isRpcSecret(value)) return reveal(pulumi.runtime.unwrapRpcSecret(value));
  if (Array.isArray(value)) return value.map(reveal);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, reveal(each)]));
}

export function valueOf<T>(input: T): Promise<any> {
  return new Promise((resolve) => pulumi.output(input).apply(resolve));
}

export class MockedStack {
  /** In the order of their creation. */
  resources: Registered[] = [];
  readonly hcloud: HcloudResources;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(readonly world: World) {
    this.hcloud = new HcloudResources(world.hetzner);
  }

  /** Resolves with what the program returns, or rejects with the first failure of a resource. */
  async up<T>(program: () => T, options: MockOptions = {}): Promise<T> {
    const failures: unknown[] = [];
    const requests = new Map<string, any>();
    const process = this.startProcess();
    const unclaimed = new Map(this.resources.map((each) => [`${each.type}::${each.name}`, each]));
    this.resources = [];
    await pulumi.runtime.setMocks({
      call: () => ({}),
      newResource: async ({ type, name, inputs: given }) => {
        const request = requests.get(`${type}::${name}`);
        const inputs = reveal(given);
        const saved = unclaimed.get(`${type}::${name}`);
        unclaimed.delete(`${type}::${name}`);
        const declared = { type, name, inputs };
        const making =
          type.startsWith(DYNAMIC) && options.providers !== false
            ? this.callProvider(process, declared, saved)
            : this.play(declared, saved, options);
        const made = await making.catch((error): Made => {
          failures.push(error);
          return saved ?? { id: "failed", outputs: {} };
        });
        const { id = name, checked, outputs } = made;
        const secretInputs = Object.keys(given).filter((k) => pulumi.runtime.isRpcSecret(given[k]));
        const secretOutputs: string[] = request.getAdditionalsecretoutputsList();
        this.resources.push({
          urn: monitor.newUrn(request.getParent(), type, name),
          ...{ type, name, id, inputs, checked, outputs, secretInputs, secretOutputs },
          provider: request.getProvider().replace(/::[^:]*$/, "") || undefined,
          after: [request.getParent(), ...request.getDependenciesList()].filter(Boolean),
          ignoreChanges: request.getIgnorechangesList(),
        });
        const state = { ...inputs, ...outputs };
        for (const key of [...secretInputs, ...secretOutputs]) {
          if (state[key] !== undefined) state[key] = pulumi.secret(state[key]);
        }
        return { id, state };
      },
    });
    // The mocks are not told a resource's options, so they are read from the request.
    const monitor: any = pulumi.runtime.getMonitor();
    const register = monitor.registerResource.bind(monitor);
    monitor.registerResource = (request: any, callback: unknown) => {
      requests.set(`${request.getType()}::${request.getName()}`, request);
      return register(request, callback);
    };
    pulumi.runtime.setAllConfig(options.config ?? {}, ["hcloud:token"]);

    let result!: T;
    try {
      await pulumi.runtime.runInPulumiStack(async () => void (result = program()));
      await (pulumi.runtime as any).waitForRPCs();
    } finally {
      pulumi.runtime.setAllConfig({});
    }
    const dropped = [...unclaimed.values()];
    if (failures.length > 0) {
      this.resources.unshift(...dropped);
      throw failures[0];
    }
    await this.delete(process, dropped);
    return result;
  }

  destroy(): Promise<void> {
    return this.delete(this.startProcess(), this.resources.splice(0));
  }

  /** The resources whose type ends like this. */
  all(type: string): Registered[] {
    return this.resources.filter((resource) => resource.type.endsWith(`:${type}`));
  }

  one(type: string, name?: string): Registered {
    const found = this.all(type).filter((resource) => resource.name === (name ?? resource.name));
    if (found.length !== 1) throw new Error(`${found.length} resources match ${type} ${name}`);
    return found[0];
  }

  /** Whether the engine must create `later` after `earlier`, and delete it before. */
  follows(later: Registered, earlier: Registered): boolean {
    const direct = this.resources.filter(({ urn }) => later.after.includes(urn));
    return direct.some((resource) => resource === earlier || this.follows(resource, earlier));
  }

  private callProvider(
    process: VirtualProcess,
    { type, inputs }: Declared,
    saved: Registered | undefined,
  ): Promise<Made> {
    const provider = providerOf(process, type);
    return this.inTurn(async () => {
      const { inputs: checked, failures } = await provider.check(saved?.checked ?? {}, inputs);
      if (failures) throw new Error(failures[0].reason);
      if (!saved) {
        const { id, outs } = await provider.create(checked);
        return { id, checked, outputs: outs };
      }
      const { id, outputs } = saved;
      const { changes } = await provider.diff(id, outputs, checked);
      const { outs } = changes ? await provider.update(id, outputs, checked) : { outs: outputs };
      return { id, checked, outputs: outs };
    });
  }

  private async play(
    resource: Declared,
    saved: Registered | undefined,
    { play }: MockOptions,
  ): Promise<Made> {
    const { type, name, inputs } = resource;
    if (saved) this.hcloud.update(saved.id!, inputs);
    const { id = saved?.id ?? this.hcloud.create(type, name, inputs), ...outputs } = {
      ...(inputs.metadata && { metadata: { name: `${name}-0a1b2c`, ...inputs.metadata } }),
      ...((await play?.(resource)) as object),
    };
    return { id, outputs };
  }

  private async delete(process: VirtualProcess, resources: Registered[]): Promise<void> {
    for (const { type, id, checked, outputs } of resources.reverse()) {
      if (checked) await this.inTurn(async () => providerOf(process, type).delete?.(id, outputs));
      else this.hcloud.delete(type, id!);
    }
  }

  private startProcess(): VirtualProcess {
    return new VirtualProcess(this.world, { env: { HCLOUD_TOKEN: this.world.hetzner.token } });
  }

  /** One at a time, since each drives the clock. */
  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.queue.then(() => this.world.clock.run(work()));
    this.queue = turn.catch(() => undefined);
    return turn;
  }
}

function providerOf(process: VirtualProcess, type: string): any {
  return {
    Placement: new PlacementProvider(process.host),
    ServerGroup: process.serverGroup,
    Rollout: process.rollout,
    Controller: process.controller,
    Preflight: new PreflightProvider(process.host),
    Args: { check: (_olds: unknown, { reason }: any) => ({ failures: [{ reason }] }) },
  }[type.slice(DYNAMIC.length)];
}
