// What a pod takes from a node, by the scheduler's arithmetic.

import type { Container, PodSpec } from "./podSpec";
import { divideUp, formatQuantity, parseQuantity, UNIT } from "./quantity";

/** Amounts in thousandths, by resource name. */
export type Resources = ReadonlyMap<string, bigint>;

export const NOTHING: Resources = new Map();

export function parseResources(list: Readonly<Record<string, string>>): Resources {
  return new Map(Object.entries(list).map(([name, text]) => [name, parseQuantity(text)]));
}

export function formatResources(resources: Resources): Record<string, string> {
  return Object.fromEntries(
    [...resources].map(([name, amount]) => [name, formatQuantity(name, amount)]),
  );
}

export function amountOf(resources: Resources, name: string): bigint {
  return resources.get(name) ?? 0n;
}

function combine(operation: (a: bigint, b: bigint) => bigint) {
  return (a: Resources, b: Resources): Resources => {
    const names = [...a.keys(), ...b.keys()];
    return new Map(names.map((name) => [name, operation(amountOf(a, name), amountOf(b, name))]));
  };
}

export const add = combine((a, b) => a + b);
const max = combine((a, b) => (a > b ? a : b));
export const subtract = combine((a, b) => a - b);

/** The resources of which more is requested than is free. */
export function lacking(requests: Resources, free: Resources): string[] {
  return [...requests.keys()].filter((name) => amountOf(requests, name) > amountOf(free, name));
}

/** What the scheduler reserves for a pod, its one place among the node's `pods` included. */
export function podRequests(pod: PodSpec): Resources {
  const containers = peakOfContainers(pod);
  const own = new Map([...containers, ...podLevelRequests(pod, containers), ["pods", UNIT]]);
  const total = [...add(own, parseResources(pod.overhead))];
  // Only CPU is counted in fractions.
  return new Map(
    total.map(([name, amount]) => [name, name === "cpu" ? amount : divideUp(amount, UNIT) * UNIT]),
  );
}

/** Init containers run one at a time, each beside the sidecars that started before it. */
function peakOfContainers(pod: PodSpec): Resources {
  let sidecars = NOTHING;
  let peak = NOTHING;
  for (const container of pod.initContainers) {
    const running = add(sidecars, containerRequests(container));
    if (container.restartPolicy === "Always") sidecars = running;
    peak = max(peak, running);
  }
  return max(peak, pod.containers.map(containerRequests).reduce(add, sidecars));
}

function containerRequests({ resources }: Container): Resources {
  return parseResources({ ...resources.limits, ...resources.requests });
}

/** A pod's limit stands in for its request, but for CPU or memory that its containers ask for. */
function podLevelRequests({ resources }: PodSpec, containers: Resources): Resources {
  const limits = [...parseResources(resources.limits)].filter(
    ([name]) => name.startsWith("hugepages-") || !containers.has(name),
  );
  return new Map([...limits, ...parseResources(resources.requests)]);
}
