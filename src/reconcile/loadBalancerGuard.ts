import { MINUTE, SECOND } from "../clients/clock";
import type { Firewall, LoadBalancer, Server } from "../model/hetzner";
import { Label } from "../model/keys";
import { isMemberOf, shortMemberSelector } from "../model/pools";
import {
  dropsExcluded,
  endsOnExclusion,
  excludedLabels,
  isLastTarget,
  isTarget,
  routesTo,
  type Route,
} from "../plan/loadBalancers";
import type { DrainObstacle } from "../plan/obstacles";
import type { ReconcileContext } from "./context";
import type { DrainWarning } from "./drainWarnings";

/** The service controller updates every Service's balancer in turn, and retries one that fails. */
const LEAVE_TIMEOUT = 2 * MINUTE;
/** For the requests that were under way when the server stopped being a target. */
const CONNECTION_GRACE = 10 * SECOND;
const SHORTEST_PAUSE = 2 * SECOND;
const LONGEST_PAUSE = 15 * SECOND;

/** Takes servers out of Hetzner's load balancers. One that is in none costs no request. */
export class LoadBalancerGuard {
  /** The ids of the servers that have begun to leave. */
  private readonly leaving = new Set<number>();
  private readonly warnedOf = new Set<string>();
  private lastLook?: { readonly at: number; readonly balancers: Promise<LoadBalancer[]> };
  private firewalls?: Promise<Firewall[]>;

  constructor(private readonly context: ReconcileContext) {}

  /** For the start of a drain. A balancer keeps its last healthy target until the shutdown. */
  async beginToLeave(server: Server): Promise<void> {
    if (!isTarget(server)) return;
    const balancers = await this.look(SHORTEST_PAUSE);
    if (!isLastTarget(server, balancers, this.leaving)) await this.exclude(server, balancers);
  }

  /** For a server as Hetzner has just shown it. It returns whether that took any waiting. */
  async finishLeaving(server: Server, onWait: (obstacle: DrainObstacle) => void): Promise<boolean> {
    if (server.status !== "running") return false;
    if (isTarget(server)) {
      const routes = await this.exclude(server, await this.look(SHORTEST_PAUSE));
      await this.outlast(routes, server, onWait);
    }
    if (!this.leaving.has(server.id)) return false;
    onWait({ kind: "connections" });
    await this.context.tasks.sleep(CONNECTION_GRACE);
    return true;
  }

  /** It has been rebuilt, and may be a target again. */
  forget(id: number): void {
    this.leaving.delete(id);
  }

  /** Returns the routes that will end. The Node has been excluded by its cordon. */
  private async exclude(server: Server, balancers: readonly LoadBalancer[]): Promise<Route[]> {
    const all = routesTo(server, balancers);
    for (const route of all.filter((each) => !endsOnExclusion(each))) {
      this.warnOnce({ kind: "drain", problem: "fixed target", route });
    }
    const routes = all.filter(endsOnExclusion);
    if (routes.length === 0) return [];

    // Before any wait, so that a drain beside this one does not count on the server.
    this.leaving.add(server.id);
    const ofServices = routes.filter(({ by }) => by === "Service");
    if (ofServices.length === routes.length || (await this.label(server))) return routes;
    if (ofServices.length === 0) this.leaving.delete(server.id);
    return ofServices;
  }

  /** It returns false if that would lift a firewall. The editor takes the label off again. */
  async label(server: Server): Promise<boolean> {
    const { hetzner, inventory, group } = this.context;
    if (Label.excluded in server.labels) return true;
    const firewall = (await (this.firewalls ??= hetzner.firewalls())).find(({ applied_to }) =>
      applied_to.some(({ label_selector: by }) => by && dropsExcluded(by.selector, server)),
    )?.name;
    if (firewall !== undefined) {
      const selector = shortMemberSelector(group.id, group.template.pools !== undefined);
      this.warnOnce({ kind: "drain", problem: "firewall in the way", firewall, selector });
      return false;
    }
    await inventory.relabel(server.id, (latest) =>
      isMemberOf(group.id, latest) ? excludedLabels(latest) : undefined,
    );
    return true;
  }

  /** Bounded, and no failure: the balancer's health checks drop the server too, only later. */
  private async outlast(
    ending: readonly Route[],
    server: Server,
    onWait: (obstacle: DrainObstacle) => void,
  ): Promise<void> {
    const { clock, tasks, report } = this.context;
    const isEnding = ({ balancer, by }: Route): boolean =>
      ending.some((each) => each.balancer === balancer && each.by === by);
    const started = clock.now();
    for (let routes = ending; routes.length > 0;) {
      const waited = clock.now() - started;
      if (waited >= LEAVE_TIMEOUT) {
        const timeout = { server: server.name, timeoutMs: LEAVE_TIMEOUT, routes };
        return report.warn({ kind: "drain", problem: "still a target", ...timeout });
      }
      onWait({ kind: "load balancers", routes });
      const pause = Math.min(Math.max(SHORTEST_PAUSE, waited / 2), LONGEST_PAUSE);
      await tasks.sleep(Math.min(pause, LEAVE_TIMEOUT - waited));
      routes = routesTo(server, await this.look(pause)).filter(isEnding);
    }
  }

  /** Servers that leave side by side share their looks. */
  private look(maxAgeMs: number): Promise<LoadBalancer[]> {
    const { clock, hetzner } = this.context;
    if (!this.lastLook || clock.now() - this.lastLook.at >= maxAgeMs) {
      this.lastLook = { at: clock.now(), balancers: hetzner.loadBalancers() };
    }
    return this.lastLook.balancers;
  }

  private warnOnce(warning: DrainWarning): void {
    const key = JSON.stringify(warning);
    if (!this.warnedOf.has(key)) this.context.report.warn(warning);
    this.warnedOf.add(key);
  }
}
