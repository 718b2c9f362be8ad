// How a server is a target of Hetzner's load balancers, and whether it can be taken out.

import type { LoadBalancer, LoadBalancerTarget, Server } from "../model/hetzner";
import { EXCLUDED, Label } from "../model/keys";
import { selectorMatches } from "../model/selector";
import type { Labels } from "../model/types";

/** One way in which a balancer, given by name, sends traffic to a server. */
export type Route = { readonly balancer: string } & (
  | { readonly by: "Service" | "id" }
  | { readonly by: "serverSelector" | "other selector"; readonly selector: string }
);

export const isTarget = (server: Server): boolean => Boolean(server.load_balancers?.length);

/** The exclusion of its Node ends the first kind, and that of the server the second. */
export const endsOnExclusion = ({ by }: Route): boolean =>
  by === "Service" || by === "serverSelector";

export const excludedLabels = ({ labels }: Server): Labels => ({
  ...labels,
  [Label.excluded]: EXCLUDED,
});

/** A server's labels without the one that excludes it, if it has that. */
export function includedLabels({ labels }: Server): Labels | undefined {
  const { [Label.excluded]: mark, ...others } = labels;
  return mark === EXCLUDED ? others : undefined;
}

/** Whether a selector has the server while it is in service, and loses it once it is excluded. */
export function dropsExcluded(selector: string, server: Server): boolean {
  const inService = Object.entries(server.labels).filter(([key]) => key !== Label.excluded);
  return (
    selectorMatches(selector, Object.fromEntries(inService)) &&
    !selectorMatches(selector, excludedLabels(server))
  );
}

export function routesTo(server: Server, balancers: readonly LoadBalancer[]): Route[] {
  return balancers.flatMap(({ name: balancer, labels, targets }) =>
    targets
      .filter((target) => resolve(target).some((each) => each.server?.id === server.id))
      .map((target): Route => {
        const selector = target.label_selector?.selector;
        if (selector === undefined) {
          return { balancer, by: Label.serviceUid in labels ? "Service" : "id" };
        }
        const by = dropsExcluded(selector, server) ? "serverSelector" : "other selector";
        return { balancer, by, selector };
      }),
  );
}

/** Whether a balancer that selects the server has no other healthy target that is staying. */
export function isLastTarget(
  server: Server,
  balancers: readonly LoadBalancer[],
  leaving: ReadonlySet<number>,
): boolean {
  const takesOver = ({ server: other, health_status: health }: LoadBalancerTarget): boolean =>
    !(other && (other.id === server.id || leaving.has(other.id))) &&
    (health ?? []).every(({ status }) => status === "healthy");
  return balancers
    .filter((balancer) => routesTo(server, [balancer]).some(({ by }) => by === "serverSelector"))
    .some(({ targets }) => !targets.flatMap(resolve).some(takesOver));
}

const resolve = (target: LoadBalancerTarget): readonly LoadBalancerTarget[] =>
  target.label_selector ? (target.targets ?? []) : [target];
