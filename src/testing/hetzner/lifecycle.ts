import type { Clock } from "../clock";
import type { Action, Actions } from "./actions";
import type { Collection } from "./collection";
import { ApiError, invalidInput } from "./errors";
import type {
  Durations,
  HetznerFaults,
  SimulatedFirewall,
  SimulatedImage,
  SimulatedLoadBalancer,
  SimulatedServer,
} from "./types";

type ServerEvent = "create" | "powerOn" | "powerOff" | "rebuild" | "wipe" | "delete" | "gone";

const DEFAULT_DURATION = 100;

/** The part of a create's duration that `create_server` takes. The rest is `start_server`. */
const PROVISIONING_SHARE = 0.8;

const POWER_COMMANDS = ["start_server", "shutdown_server", "stop_server", "reset_server"];

/** What is going on with one server. */
interface Activity {
  /** While there is one, the server is locked. */
  readonly actions: Set<Action>;
  readonly cancellers: Set<() => void>;
  /** Starts each of the power actions that wait for their turn. */
  readonly queue: (() => void)[];
  powered: boolean;
  /** Its operating system hangs, until the power is cut. */
  frozen?: boolean;
  cancelShutdown?: () => void;
}

/** The parts of a project that a server's life touches. */
interface ProjectResources {
  readonly servers: Collection<SimulatedServer>;
  readonly actions: Actions;
  readonly firewalls: Collection<SimulatedFirewall>;
  readonly loadBalancers: Collection<SimulatedLoadBalancer>;
}

/** Moves servers from state to state as time passes. */
export class Lifecycle {
  /** How many servers are gone from the API while their deletion still runs. */
  unlisted = 0;
  private readonly activities = new Map<number, Activity>();
  private readonly listeners = new Set<[ServerEvent, (server: SimulatedServer) => void]>();

  constructor(
    private readonly project: ProjectResources,
    private readonly clock: Clock,
    private readonly durations: Durations,
    private readonly faults: HetznerFaults,
  ) {}

  on(event: ServerEvent, listener: (server: SimulatedServer) => void): () => void {
    const entry: [ServerEvent, typeof listener] = [event, listener];
    this.listeners.add(entry);
    return () => void this.listeners.delete(entry);
  }

  isLocked(server: SimulatedServer): boolean {
    return (this.activities.get(server.id)?.actions.size ?? 0) > 0;
  }

  requireUnlocked(server: SimulatedServer): void {
    if (this.isLocked(server)) throw new ApiError("locked", "server is locked by a running action");
  }

  create(server: SimulatedServer, start: boolean): { action: Action; nextActions: Action[] } {
    const action = this.begin(server, "create_server");
    const attachments = server.privateNets.map(() => this.begin(server, "attach_to_network"));
    const boot = start ? this.begin(server, "start_server") : undefined;
    const failure = this.faults.create?.(server);
    const total = this.duration("create", server);
    const provisioning = boot ? Math.round(total * PROVISIONING_SHARE) : total;

    this.after(server, provisioning, () => {
      if (failure === "vanish") return this.remove(server);
      for (const attachment of attachments) this.end(server, attachment);
      this.end(server, action, failure && !boot ? "error" : "success");
      server.status = boot ? "starting" : "off";
      if (!boot) return;
      this.after(server, total - provisioning, () => {
        this.end(server, boot, failure ? "error" : "success");
        this.setPower(server, failure ? "off" : "running");
        this.startQueued(server);
      });
    });
    this.emit("create", server);
    return { action, nextActions: boot ? [boot, ...attachments] : attachments };
  }

  delete(server: SimulatedServer): Action {
    if (server.protected) throw new ApiError("protected", "server is delete protected");
    const lingers = this.faults.linger?.(server) ?? false;
    const finish = (): void => {
      if (lingers) return this.remove(server);
      this.unlisted--;
      this.release(server);
    };
    const action = this.perform(server, "delete_server", finish, "delete");
    server.status = "deleting";
    this.emit("delete", server);
    this.switchPower(server, false);
    if (!lingers) {
      this.unlisted++;
      this.unlist(server);
    }
    return action;
  }

  /** The action succeeds once the signal is sent, whether or not the server heeds it. */
  shutdown(server: SimulatedServer): Action {
    return this.inTurn(server, "shutdown_server", (done) => {
      const untilOff = this.duration("shutdown", server);
      this.after(server, Math.min(this.duration("action", server), untilOff), done);
      const activity = this.activity(server);
      if (activity.powered && !activity.frozen && !this.faults.ignoreShutdown?.(server)) {
        activity.cancelShutdown ??= this.after(server, untilOff, () =>
          this.setPower(server, "off"),
        );
      }
    });
  }

  powerOff(server: SimulatedServer): Action {
    return this.inTurn(server, "stop_server", (done) => {
      if (server.status === "running") server.status = "stopping";
      this.after(server, this.duration("action", server), () => {
        this.setPower(server, "off");
        done();
      });
    });
  }

  powerOn(server: SimulatedServer): Action {
    if (!server.ipv4 && !server.ipv6 && server.privateNets.length === 0) {
      throw invalidInput("public_net", "a server needs a network interface to start");
    }
    return this.inTurn(server, "start_server", (done) => {
      if (server.status === "off") server.status = "starting";
      this.after(server, this.duration("action", server), () => {
        this.setPower(server, "running");
        done();
      });
    });
  }

  /** Cuts the power and starts the server again. */
  reset(server: SimulatedServer): Action {
    return this.inTurn(server, "reset_server", (done) => {
      this.switchPower(server, false);
      this.after(server, this.duration("action", server), () => {
        this.setPower(server, "running");
        done();
      });
    });
  }

  /** Cuts the power, overwrites the disk and starts the server. All else about it stays. */
  rebuild(server: SimulatedServer, image: SimulatedImage, userData: string): Action {
    if (server.protected) throw new ApiError("protected", "server is rebuild protected");
    this.requireUnlocked(server);
    const action = this.begin(server, "rebuild_server");
    const failure = this.faults.rebuild?.(server);
    const staysOff = server.status === "off" && this.faults.stayOffAfterRebuild?.(server);
    this.emit("rebuild", server);
    server.status = "rebuilding";
    this.switchPower(server, false);
    this.after(server, this.duration("rebuild", server), () => {
      if (!failure) Object.assign(server, { image, userData });
      if (failure !== "intact") {
        server.unbootable = failure === "wiped";
        this.emit("wipe", server);
      }
      this.end(server, action, failure ? "error" : "success");
      this.setPower(server, failure || staysOff ? "off" : "running");
    });
    return action;
  }

  freeze(server: SimulatedServer): void {
    const activity = this.activity(server);
    activity.frozen = activity.powered;
  }

  /** Locks the server for a while, then applies the effect. */
  perform(
    server: SimulatedServer,
    command: string,
    effect?: () => void,
    takes: keyof Durations = "action",
  ): Action {
    this.requireUnlocked(server);
    const action = this.begin(server, command);
    this.after(server, this.duration(takes, server), () => {
      this.end(server, action);
      effect?.();
    });
    return action;
  }

  setPower(server: SimulatedServer, status: "running" | "off"): void {
    if (server.status === "deleting") return;
    server.status = status;
    this.switchPower(server, status === "running");
  }

  /** The server is gone, and what it was doing fails. */
  remove(server: SimulatedServer): void {
    server.status = "deleting";
    this.switchPower(server, false);
    this.release(server);
    this.unlist(server);
  }

  close(): void {
    for (const { cancellers } of this.activities.values()) {
      for (const cancel of cancellers) cancel();
    }
  }

  private unlist(server: SimulatedServer): void {
    this.project.servers.delete(server.id);
    for (const firewall of this.project.firewalls.all()) firewall.serverIds.delete(server.id);
    for (const balancer of this.project.loadBalancers.all()) balancer.serverIds.delete(server.id);
    this.emit("gone", server);
  }

  private release(server: SimulatedServer): void {
    const { actions, cancellers } = this.activity(server);
    for (const cancel of cancellers) cancel();
    for (const action of actions) this.end(server, action, "error");
    server.volumes = [];
    this.activities.delete(server.id);
  }

  /** A power action queues behind others of its kind. Any other action locks it out. */
  private inTurn(
    server: SimulatedServer,
    command: string,
    run: (done: () => void) => void,
  ): Action {
    const { actions, queue } = this.activity(server);
    if ([...actions].some((each) => !POWER_COMMANDS.includes(each.command)))
      this.requireUnlocked(server);
    const action = this.begin(server, command);
    const done = (): void => {
      this.end(server, action);
      this.startQueued(server);
    };
    if (actions.size > 1) queue.push(() => run(done));
    else run(done);
    return action;
  }

  private startQueued(server: SimulatedServer): void {
    this.activities.get(server.id)?.queue.shift()?.();
  }

  private switchPower(server: SimulatedServer, powered: boolean): void {
    const activity = this.activity(server);
    if (activity.powered === powered) return;
    activity.powered = powered;
    activity.frozen = false;
    activity.cancelShutdown?.();
    activity.cancelShutdown = undefined;
    this.emit(powered ? "powerOn" : "powerOff", server);
  }

  private begin(server: SimulatedServer, command: string): Action {
    const action = this.project.actions.start(command, [{ id: server.id, type: "server" }]);
    this.activity(server).actions.add(action);
    return action;
  }

  private end(server: SimulatedServer, action: Action, status?: "success" | "error"): void {
    this.project.actions.finish(action, status);
    this.activity(server).actions.delete(action);
  }

  /** A timer that dies with the server. */
  private after(server: SimulatedServer, ms: number, callback: () => void): () => void {
    const cancel = this.clock.after(ms, callback);
    this.activity(server).cancellers.add(cancel);
    return cancel;
  }

  private duration(name: keyof Durations, server: SimulatedServer): number {
    const duration = this.durations[name] ?? DEFAULT_DURATION;
    return typeof duration === "number" ? duration : duration(server);
  }

  private activity({ id }: SimulatedServer): Activity {
    let activity = this.activities.get(id);
    if (!activity) {
      activity = { actions: new Set(), cancellers: new Set(), queue: [], powered: false };
      this.activities.set(id, activity);
    }
    return activity;
  }

  private emit(event: ServerEvent, server: SimulatedServer): void {
    for (const [wanted, listener] of [...this.listeners]) if (wanted === event) listener(server);
  }
}
