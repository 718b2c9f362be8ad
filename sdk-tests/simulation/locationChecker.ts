// Judges where a group's servers are: their pools, their balance, the fewest moves, and that a volume
// stays where it is. It counts servers, and shares no logic with the planner.

import type { SimulatedServer } from "../../src/testing";
import type { Args, World } from "../support/virtualStack";

export interface LocationSubject {
  id(): string | undefined;
  members(): SimulatedServer[];
  fail(rule: string, evidence: string): void;
}

export const listedIn = (args: Args): string[] => args.locations ?? [args.location ?? "nbg1"];

/** With the fallbacks. */
export const allowedBy = (args: Args): string[] => [
  ...listedIn(args),
  ...(args.fallbacks ?? []).map(({ location }: Args) => location),
];

const predecessorOf = ({ labels }: SimulatedServer) => Number(labels["hcloud-nodegroup/replaces"]);

const countsOf = (servers: SimulatedServer[], locations: string[]) =>
  locations.map((name) => servers.filter(({ location }) => location === name).length);

const isSameSet = (a: string[], b: string[]) => `${a.toSorted()}` === `${b.toSorted()}`;

export class LocationChecker {
  /** The members when the group was last at rest. */
  private start: SimulatedServer[] = [];
  /** The args of that time, and of every `up` since. */
  private tried: Args[];
  private readonly home?: string;
  /** The servers that the product has ordered since, with the ones that they succeed. */
  private successions: { successor: SimulatedServer; predecessor: SimulatedServer }[] = [];
  private readonly known = new Map<number, SimulatedServer>();
  /** Those with a volume that no pod takes along. */
  private readonly tied = new Set<SimulatedServer>();
  /** Those that have had any volume since, and their successors. */
  private readonly excused = new Set<SimulatedServer>();

  constructor(
    { hetzner, kubernetes }: World,
    first: Args,
    private readonly subject: LocationSubject,
  ) {
    this.tried = [first];
    this.home = first.locations ? undefined : listedIn(first)[0];
    hetzner.onCreate((server) => this.judgeOrder(server));
    kubernetes.onChange(({ kind, object }) => {
      const server = kind === "Node" ? hetzner.server(object.metadata.name) : undefined;
      if (server?.volumes.length) this.excused.add(server);
    });
  }

  runStarts(args: Args) {
    this.tried.push(args);
  }

  /** The group has what its last `up` declared, and later judgements count from here. */
  rests() {
    this.start = this.subject.members();
    this.tried = this.tried.slice(-1);
    this.successions = [];
    for (const server of this.excused) if (server.volumes.length === 0) this.excused.delete(server);
  }

  attachVolume(server: SimulatedServer) {
    server.volumes = [...server.volumes, server.id];
    this.tied.add(server);
    this.excused.add(server);
  }

  detachVolume(server: SimulatedServer) {
    server.volumes = server.volumes.filter((id) => id !== server.id);
    this.tied.delete(server);
  }

  hasHadVolumeIn(name: string) {
    return [...this.excused].some(({ location }) => location === name);
  }

  /** Whether the list has changed, which may replace any server. */
  get hasChanged() {
    return [allowedBy, listedIn].some((list) =>
      this.tried.some((args) => !isSameSet(list(args), list(this.tried[0]))),
    );
  }

  /** Each member is in one of the locations, and in that location's pool. */
  whyMisplaced() {
    const args = this.last;
    for (const server of this.subject.members()) {
      const pool = server.labels["hcloud/node-group"];
      if (!allowedBy(args).includes(server.location))
        return `${server.name} is in ${server.location}`;
      if (pool !== this.poolOf(server, args)) return `${server.name} is in the pool ${pool}`;
    }
    return undefined;
  }

  /** For a group that has met no stock-out and lost no node. Only an added location evens it out. */
  whyUneven() {
    const locations = listedIn(this.last);
    const members = this.subject.members();
    const counts = countsOf(members, locations);
    const before = countsOf(this.start, listedIn(this.tried[0]));
    const leeway = this.hasAdded ? 1 : Math.max(1, Math.max(...before) - Math.min(...before));
    const tooFull = locations.filter((_, index) => counts[index] - Math.min(...counts) > leeway);
    const couldGo = members.find(
      (server) => tooFull.includes(server.location) && !this.excused.has(server),
    );
    return couldGo && `${locations} have ${counts} servers, and ${couldGo.name} has no volume`;
  }

  /** For such a group too. With `keepsServers`, nothing else asks for a server to be replaced. */
  judgeMoves(keepsServers: boolean) {
    const locations = listedIn(this.last);
    const isOneChange = this.tried.every((args) =>
      [listedIn(this.tried[0]), locations].some((each) => isSameSet(each, listedIn(args))),
    );
    if (!isOneChange) return;

    const members = this.subject.members();
    // The most old servers stay if the locations that had the most end up with the most.
    const [had, has] = [this.start, members].map((servers) =>
      countsOf(servers, locations).sort((a, b) => b - a),
    );
    const canStay = had.reduce((sum, count, index) => sum + Math.min(count, has[index]), 0);
    const inPlace = Math.min(
      had.reduce((a, b) => a + b),
      members.length,
    );
    const needed = this.hasAdded ? inPlace - canStay : 0;
    const moved = new Set(
      this.successions
        .filter(({ successor, predecessor }) => successor.location !== predecessor.location)
        .map(({ predecessor }) => predecessor)
        .filter((server) => locations.includes(server.location) && !members.includes(server)),
    );
    if (moved.size > needed)
      this.subject.fail("fewest moves", `${moved.size} servers moved, and ${needed} had to`);

    const kept = this.start.filter((server) => members.includes(server)).length;
    if (keepsServers && kept < canStay)
      this.subject.fail("fewest moves", `${kept} servers were kept, and ${canStay} could be`);
  }

  private get last() {
    return this.tried.at(-1)!;
  }

  private get hasAdded() {
    return listedIn(this.last).some((name) => !listedIn(this.tried[0]).includes(name));
  }

  /** A server that a fallback has put elsewhere is in the pool of the first choice. */
  private poolOf({ location }: SimulatedServer, args: Args) {
    const own = args.locations ? location : listedIn(args)[0];
    return own === this.home ? this.subject.id() : `${this.subject.id()}-${own}`;
  }

  private judgeOrder(server: SimulatedServer) {
    const { name, location, labels } = server;
    this.known.set(server.id, server);
    if (!name.startsWith(`${this.subject.id()}-`) || !labels["hcloud-nodegroup/origin"]) return;

    const pool = labels["hcloud/node-group"];
    const isDeclared = this.tried.some(
      (args) => allowedBy(args).includes(location) && pool === this.poolOf(server, args),
    );
    if (!isDeclared || name.replace(/-\w+$/, "") !== pool)
      this.subject.fail("pools", `${name} is ordered in ${location}, for the pool ${pool}`);

    const predecessor = this.known.get(predecessorOf(server));
    if (!predecessor) return;
    this.successions.push({ successor: server, predecessor });
    if (this.excused.has(predecessor)) this.excused.add(server);
    const couldStay = this.tried.every((args) => allowedBy(args).includes(predecessor.location));
    if (this.tied.has(predecessor) && couldStay && location !== predecessor.location)
      this.subject.fail("volumes stay", `${name} succeeds ${predecessor.name}, in ${location}`);
  }
}
