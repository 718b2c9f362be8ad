import type { Clock } from "../clock";
import { Collection } from "./collection";

export interface Action {
  readonly id: number;
  readonly command: string;
  readonly resources: readonly { readonly id: number; readonly type: string }[];
  readonly started: number;
  finished?: number;
  status: "running" | "success" | "error";
}

/** Real ids have 15 digits, which a client that keeps them in 32 bits gets wrong. */
const FIRST_ID = 600_000_000_000_001;

/** A project's asynchronous operations, past and present. */
export class Actions extends Collection<Action> {
  constructor(private readonly clock: Clock) {
    super("action");
  }

  start(command: string, resources: Action["resources"]): Action {
    const id = FIRST_ID + this.size;
    return this.add({ id, command, resources, started: this.clock.now(), status: "running" });
  }

  finish(action: Action, status: "success" | "error" = "success"): void {
    action.status = status;
    action.finished = this.clock.now();
  }
}
