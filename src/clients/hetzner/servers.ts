import { z } from "zod";
import type { Firewall, LoadBalancer, Server } from "../../model/hetzner";
import type { Labels } from "../../model/types";
import { PAGE_SIZE, type HetznerApi } from "./api";
import { hasCode, HetznerError, NO_ANSWER } from "./errors";
import * as schemas from "./schemas";

export interface ServerRequest {
  readonly name: string;
  readonly server_type: string;
  readonly location: string;
  readonly image: string;
  readonly user_data: string;
  readonly labels: Labels;
  readonly ssh_keys: readonly number[];
  readonly networks?: readonly number[];
  readonly placement_group?: number;
  readonly start_after_create?: boolean;
  readonly public_net: { readonly enable_ipv4: boolean; readonly enable_ipv6: boolean };
}

export interface CreatedServer {
  readonly server: Server;
  /** Any of these can still fail. There are none when the reply to the create was lost. */
  readonly actionIds: readonly number[];
}

const oneServer = z.object({ server: schemas.server });
const someServers = z.object({ servers: z.array(schemas.identified) });
const oneAction = z.object({ action: schemas.identified });
const someActions = z.object({ actions: z.array(schemas.action) });
const serverActions = z.object({ actions: z.array(schemas.datedAction) });
const created = oneServer.extend({
  action: schemas.identified,
  next_actions: z.array(schemas.identified),
});
const anything = z.unknown();

/** The servers of a project, and what selects them. Every call ends when `signal` aborts. */
export class Servers {
  constructor(
    private readonly api: HetznerApi,
    private readonly signal?: AbortSignal,
  ) {}

  list(selector: string, status?: string): Promise<Server[]> {
    const query = { label_selector: selector, status };
    return this.api.list("servers", schemas.server, query, this.signal);
  }

  /** One page of `list`, counted from 1. A server that is not on it may still exist. */
  async page(selector: string, page: number): Promise<Server[]> {
    const query = { label_selector: selector };
    return (await this.api.page("servers", schemas.server, query, page, this.signal)).items;
  }

  /** Its id. It takes one request, however many there are. */
  async oldest(selector: string): Promise<number | undefined> {
    const query = { label_selector: selector, sort: "id:asc", per_page: "1" };
    const call = { path: "/servers", query, signal: this.signal };
    return (await this.api.call(someServers, call)).servers[0]?.id;
  }

  async get(id: number): Promise<Server | undefined> {
    const call = { path: `/servers/${id}`, signal: this.signal };
    return (await this.api.callIfFound(oneServer, call))?.server;
  }

  async find(name: string): Promise<Server | undefined> {
    return (await this.api.list("servers", schemas.server, { name }, this.signal))[0];
  }

  /** The name stands in for an idempotency key, so it must be new. */
  async create(request: ServerRequest): Promise<CreatedServer> {
    let mayExist = false;
    try {
      const { server, action, next_actions } = await this.api.call(created, {
        method: "POST",
        path: "/servers",
        body: request,
        signal: this.signal,
        onTransient: () => (mayExist = true),
      });
      return { server, actionIds: [action, ...next_actions].map(({ id }) => id) };
    } catch (error) {
      const server = mayExist ? await this.find(request.name) : undefined;
      const ours = Object.entries(request.labels).every(([k, v]) => server?.labels[k] === v);
      if (server && ours) return { server, actionIds: [] };
      throw error;
    }
  }

  /** Replaces all of a server's labels. */
  async setLabels(id: number, labels: Labels): Promise<Server | undefined> {
    const call = { path: `/servers/${id}`, body: { labels }, signal: this.signal };
    return (await this.api.callIfFound(oneServer, { ...call, method: "PUT" }))?.server;
  }

  /** `shutdown` only presses the button: the server is off some time later, or never. */
  async power(id: number, command: "shutdown" | "poweroff" | "poweron"): Promise<void> {
    const path = `/servers/${id}/actions/${command}`;
    await this.api.callIfFound(anything, { method: "POST", path, signal: this.signal });
  }

  /** With no retry, for a server that may be back in service by the time of one. */
  async powerOnce(id: number, command: "reset" | "poweroff" | "poweron"): Promise<void> {
    const call = { path: `/servers/${id}/actions/${command}`, signal: this.signal };
    await this.api.callIfFound(anything, { ...call, method: "POST", isSentOnce: true });
  }

  /**
   * Wipes the disk, so it is sent once. It returns the action's id, and takes nothing else from the
   * reply, which holds a root password.
   */
  async rebuild(id: number, image: string, userData: string): Promise<number> {
    const path = `/servers/${id}/actions/rebuild`;
    const reply = await this.api.call(anything, {
      method: "POST",
      path,
      body: { image, user_data: userData },
      signal: this.signal,
      isSentOnce: true,
    });
    const action = oneAction.safeParse(reply).data?.action;
    if (!action) throw new HetznerError(`POST ${path}`, NO_ANSWER, "the reply names no action");
    return action.id;
  }

  /** The server's latest rebuild, if that began at `since` or later, by Hetzner's clock. */
  async lastRebuild(id: number, since: number): Promise<schemas.Action | undefined> {
    for (let page = 1; ; page++) {
      const query = { sort: "id:desc", per_page: `${PAGE_SIZE}`, page: `${page}` };
      const call = { path: `/servers/${id}/actions`, query, signal: this.signal };
      const { actions = [] } = (await this.api.callIfFound(serverActions, call)) ?? {};
      const recent = actions.filter(({ started }) => Date.parse(started) >= since);
      const rebuild = recent.find(({ command }) => command === "rebuild_server");
      if (rebuild || recent.length < PAGE_SIZE) return rebuild;
    }
  }

  /** Returns the action to wait for, if there is one. */
  async attach(id: number, network: number, range: string | undefined): Promise<number[]> {
    const path = `/servers/${id}/actions/attach_to_network`;
    const call = { path, body: { network, ip_range: range }, signal: this.signal };
    try {
      const reply = await this.api.callIfFound(oneAction, { ...call, method: "POST" });
      return reply ? [reply.action.id] : [];
    } catch (error) {
      // An earlier attempt went through, and its reply was lost.
      if (hasCode(error, "server_already_attached")) return [];
      throw error;
    }
  }

  async delete(id: number): Promise<void> {
    const path = `/servers/${id}`;
    await this.api.callIfFound(anything, { method: "DELETE", path, signal: this.signal });
  }

  loadBalancers(): Promise<LoadBalancer[]> {
    return this.api.list("load_balancers", schemas.loadBalancer, {}, this.signal);
  }

  firewalls(): Promise<Firewall[]> {
    return this.api.list("firewalls", schemas.firewall, {}, this.signal);
  }

  async actions(ids: readonly number[]): Promise<schemas.Action[]> {
    const actions: schemas.Action[] = [];
    for (let start = 0; start < ids.length; start += PAGE_SIZE) {
      const query = {
        id: ids.slice(start, start + PAGE_SIZE).map(String),
        per_page: `${PAGE_SIZE}`,
      };
      const call = { path: "/actions", query, signal: this.signal };
      actions.push(...((await this.api.callIfFound(someActions, call))?.actions ?? []));
    }
    return actions;
  }
}
