import { realClock } from "../clock";
import type { Transport } from "../http";
import { Random } from "../random";
import { Gateway } from "./gateway";
import { Project } from "./project";
import { provision } from "./provision";
import type {
  ApiCall,
  Architecture,
  HetznerCloudOptions,
  HetznerFaults,
  Labels,
  Offer,
  ServerSeed,
  SimulatedFirewall,
  SimulatedImage,
  SimulatedLoadBalancer,
  SimulatedNetwork,
  SimulatedPlacementGroup,
  SimulatedServer,
  SimulatedSshKey,
} from "./types";

export type * from "./types";

type ServerListener = (server: SimulatedServer) => void;

/** One project in a simulated Hetzner Cloud: its API, and direct access for set-up and checks. */
export class HetznerCloud {
  /** A token that may read and write. */
  readonly token: string;
  /** The API. Paths come without the `/v1` prefix. */
  readonly transport: Transport;
  /** Hooks that make the cloud misbehave. */
  readonly faults: HetznerFaults = {};
  /** Every request so far, oldest first. */
  readonly requests: ApiCall[] = [];

  private readonly project: Project;
  private readonly gateway: Gateway;

  constructor(options: HetznerCloudOptions = {}) {
    const { clock = realClock, random = new Random() } = options;
    this.project = new Project({ ...options, clock, faults: this.faults });
    this.gateway = new Gateway(clock, random.fork(), this.faults, this.requests);
    this.token = this.addToken();
    this.transport = (request) => this.gateway.handle(request);
  }

  /** The project's servers by ascending id. */
  servers(): SimulatedServer[] {
    return this.project.servers.all();
  }

  /** The server with this id or name, unless it is gone. */
  server(idOrName: number | string): SimulatedServer | undefined {
    return this.project.servers.find(idOrName);
  }

  /** Calls back when a server starts to run. Returns a function that unsubscribes. */
  onPowerOn(listener: ServerListener): () => void {
    return this.project.lifecycle.on("powerOn", listener);
  }

  /** Calls back when a running server stops, also by deletion, after `onDelete`. */
  onPowerOff(listener: ServerListener): () => void {
    return this.project.lifecycle.on("powerOff", listener);
  }

  /** Calls back when the API has accepted a create. */
  onCreate(listener: ServerListener): () => void {
    return this.project.lifecycle.on("create", listener);
  }

  /** Calls back the moment that the API accepts a rebuild, before the power is cut. */
  onRebuild(listener: ServerListener): () => void {
    return this.project.lifecycle.on("rebuild", listener);
  }

  /** Calls back when a rebuild has overwritten the disk, before the server starts again. */
  onWipe(listener: ServerListener): () => void {
    return this.project.lifecycle.on("wipe", listener);
  }

  /** Calls back the moment that the API accepts a deletion. */
  onDelete(listener: ServerListener): () => void {
    return this.project.lifecycle.on("delete", listener);
  }

  /** Calls back when a server is no longer listed, for whatever reason. */
  onGone(listener: ServerListener): () => void {
    return this.project.lifecycle.on("gone", listener);
  }

  /** Adds a server at once, whatever the stock and the quota. A running one calls `onPowerOn`. */
  addServer(seed: ServerSeed = {}): SimulatedServer {
    const server = provision(this.project, { location: "nbg1", ...seed });
    this.project.lifecycle.setPower(server, seed.status ?? "running");
    return server;
  }

  /** Makes a server vanish at once. It calls `onPowerOff` and `onGone`, but not `onDelete`. */
  removeServer(id: number): void {
    const server = this.server(id);
    if (server) this.project.lifecycle.remove(server);
  }

  /** Switches a server on or off at once. */
  setPower(id: number, status: "running" | "off"): void {
    this.project.lifecycle.setPower(this.project.servers.get(id), status);
  }

  /** Makes a running server ignore an ACPI shutdown, until its power is cut. */
  freeze(id: number): void {
    this.project.lifecycle.freeze(this.project.servers.get(id));
  }

  /** Adds a network: by default 10.0.0.0/16, all of it one subnet in eu-central. */
  addNetwork(
    name: string,
    options: Partial<Pick<SimulatedNetwork, "ipRange" | "subnets" | "labels">> = {},
  ): SimulatedNetwork {
    const { ipRange = "10.0.0.0/16", labels = {} } = options;
    const { subnets = [{ ipRange, networkZone: "eu-central" }] } = options;
    return this.project.networks.add({ ...this.project.stamp(), name, ipRange, subnets, labels });
  }

  /** Adds an SSH key, with made-up key material. */
  addSshKey(name: string, options: { labels?: Labels } = {}): SimulatedSshKey {
    return this.project.addSshKey(name, options.labels ?? {});
  }

  /** Adds a snapshot: by default for x86, 20 GB and made now. */
  addSnapshot(
    options: Partial<
      Pick<SimulatedImage, "description" | "labels" | "architecture" | "diskSize" | "created">
    > = {},
  ): SimulatedImage {
    const defaults = { description: "snapshot", labels: {}, diskSize: 20, ...this.project.stamp() };
    const snapshot = { type: "snapshot", name: null, architecture: "x86" } as const;
    return this.project.images.add({ ...defaults, ...snapshot, ...options });
  }

  /** Adds a spread placement group, which holds up to 10 servers. */
  addPlacementGroup(name: string, options: { labels?: Labels } = {}): SimulatedPlacementGroup {
    const { labels = {} } = options;
    return this.project.placementGroups.add({ ...this.project.stamp(), name, labels });
  }

  /** Makes a placement group vanish at once. */
  removePlacementGroup(id: number): void {
    this.project.placementGroups.delete(id);
  }

  /** Makes a firewall vanish at once. */
  removeFirewall(id: number): void {
    this.project.firewalls.delete(id);
  }

  /** Adds a firewall that is applied to nothing. */
  addFirewall(
    name: string,
    options: Partial<Pick<SimulatedFirewall, "rules" | "labels">> = {},
  ): SimulatedFirewall {
    const { rules = [], labels = {} } = options;
    const appliedTo = { labelSelectors: new Set<string>(), serverIds: new Set<number>() };
    const firewall = { ...this.project.stamp(), name, rules, labels, ...appliedTo };
    return this.project.firewalls.add(firewall);
  }

  /** Adds a load balancer with no targets. Add them to its `serverIds` and `labelSelectors`. */
  addLoadBalancer(name: string, options: { labels?: Labels } = {}): SimulatedLoadBalancer {
    const { labels = {} } = options;
    const targets = { labelSelectors: new Set<string>(), serverIds: new Set<number>() };
    return this.project.loadBalancers.add({ ...this.project.stamp(), name, labels, ...targets });
  }

  /** The servers that a load balancer has as targets now, healthy or not. */
  targetsOf(balancer: SimulatedLoadBalancer): SimulatedServer[] {
    const { project } = this;
    return this.servers().filter((server) => project.loadBalancersOf(server).includes(balancer));
  }

  /** The current system image of this name. */
  image(name: string, architecture: Architecture = "x86"): SimulatedImage | undefined {
    return this.project.findImage(name, architecture);
  }

  /** Publishes a system image under new ids, one for each architecture, and deletes the old ones. */
  reissueImage(name: string): void {
    this.project.publishImage(name);
  }

  /** Changes a type's stock in one location, or wherever it is sold. */
  setStock(serverType: string, stock: Offer["stock"], location?: string): void {
    this.project.catalogue.change(serverType, { stock }, location);
  }

  /** Changes a type's net monthly price in one location, or wherever it is sold. */
  setPrice(serverType: string, monthlyPrice: number, location?: string): void {
    this.project.catalogue.change(serverType, { monthlyPrice }, location);
  }

  /** How many servers the project may have, with those that are being deleted. */
  get serverLimit(): number {
    return this.project.serverLimit;
  }

  set serverLimit(limit: number) {
    this.project.serverLimit = limit;
  }

  /** The fewest requests that the rate limit has had left. */
  get lowestRemaining(): number {
    return this.project.rateLimit.lowest;
  }

  /** Uses up requests of the rate limit, as another client would. */
  spendRequests(count: number): void {
    this.project.rateLimit.take(count);
  }

  /** Makes another token for this project. */
  addToken(options: { readOnly?: boolean } = {}): string {
    return this.gateway.addToken(this.project, options.readOnly ?? false);
  }

  /**
   * Makes a token for a new project with no servers. Its networks, SSH keys and snapshots have
   * the same names and labels as this project's have now, and other ids.
   */
  addForeignToken(): string {
    return this.gateway.addToken(this.project.lookalike(), false);
  }

  /** From now on, the token is refused. */
  revokeToken(token: string): void {
    this.gateway.revokeToken(token);
  }

  /** Cancels what is under way, so that no timer keeps the process alive. */
  close(): void {
    this.gateway.close();
  }
}
