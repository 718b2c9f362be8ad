// Runs the built providers in a process of their own (product.cjs), against a world in this one.
// The two take turns: time stands still while the product works.

import { fork } from "node:child_process";
import path from "node:path";
import type { HttpRequest } from "../../src/testing";
import type { Args, VirtualProcess, VirtualStack } from "../support/virtualStack";

export interface Usage {
  /** User and system, of all threads, since the process started. */
  readonly cpuMs: number;
  /** Resident. */
  readonly peakBytes: number;
}

type Command = { id: number } & (
  | { kind: "timer"; ms: number }
  | { kind: "request"; api: "hetzner" | "kubernetes"; request: HttpRequest }
  | { kind: "cancel" }
  | { kind: "return"; value?: unknown; error?: string }
);

/** Replies and timers are handed over in batches, since a turn costs two context switches. */
const MS_PER_TURN = 250;

export class SeparateProcess {
  private readonly child = fork(path.join(__dirname, "product.cjs"), { execArgv: [], env: {} });
  private readonly cancels = new Map<number, () => void>();
  private readonly events: object[] = [];
  private outcome?: { value?: unknown; error?: string };

  constructor(private readonly stack: VirtualStack) {}

  up(args: Args): Promise<unknown> {
    const provider = (target: string) =>
      new Proxy({}, { get: (_, method: string) => this.call.bind(this, target, method) });
    const process = {
      serverGroup: provider("serverGroup"),
      rollout: provider("rollout"),
      race: (work: Promise<unknown>) => work,
    };
    return this.stack.upIn(process as VirtualProcess, args);
  }

  usage(): Promise<Usage> {
    return this.call("process", "usage") as Promise<Usage>;
  }

  stop(): void {
    this.child.kill();
  }

  private async call(target: string, method: string, ...args: unknown[]): Promise<unknown> {
    const { clock } = this.stack.world;
    this.events.push({ target, method, args });
    for (;;) {
      for (const command of await this.productsTurn()) this.obey(command);
      const { outcome } = this;
      this.outcome = undefined;
      if (outcome?.error) throw new Error(outcome.error);
      if (outcome) return outcome.value;
      do await clock.advance(MS_PER_TURN);
      while (this.events.length === 0);
    }
  }

  private productsTurn(): Promise<Command[]> {
    return new Promise((resolve, reject) => {
      const died = () => reject(new Error("the product's process has died"));
      this.child.once("exit", died).once("message", (commands) => {
        this.child.off("exit", died);
        resolve(commands as Command[]);
      });
      this.child.send({ now: this.stack.world.clock.now(), events: this.events.splice(0) });
    });
  }

  private obey(command: Command): void {
    const { id } = command;
    if (command.kind === "return") {
      this.outcome = command;
    } else if (command.kind === "cancel") {
      this.cancels.get(id)?.();
      this.cancels.delete(id);
    } else if (command.kind === "timer") {
      const fire = () => this.tell({ id, done: true });
      this.cancels.set(id, this.stack.world.clock.after(command.ms, fire));
    } else {
      const controller = new AbortController();
      const { signal } = controller;
      this.cancels.set(id, () => controller.abort());
      this.relay(id, command.api, { ...command.request, signal }).catch((error) => {
        if (!signal.aborted) throw error;
      });
    }
  }

  private async relay(id: number, api: "hetzner" | "kubernetes", request: HttpRequest) {
    const { transport, token } = this.stack.world[api];
    const headers = { authorization: `Bearer ${token}`, ...request.headers };
    const { body, ...head } = await transport({ ...request, headers });
    if (Array.isArray(body)) return this.tell({ id, head, text: body.join(""), done: true });
    this.tell({ id, head });
    for await (const text of body) this.tell({ id, text });
    this.tell({ id, done: true });
  }

  private tell(event: { id: number; head?: object; text?: string; done?: true }): void {
    if (event.done) this.cancels.delete(event.id);
    this.events.push(event);
  }
}
