import type { Warning } from "../reconcile/events";
import { someOf } from "./count";
import { describeShortage } from "./failures";

export function describePassedOver(warning: Warning & { kind: "location passed over" }): string {
  const { location, shortages, endsMoves } = warning;
  const cause = shortages
    ? `Hetzner cannot supply ${shortages.map(describeShortage).join(", nor ")}`
    : `new servers fail in ${location}, and join elsewhere (if they start and never join, check the firewall rules and routes for it)`;
  return endsMoves
    ? `${cause}, so no further server moves to ${location}, and the group stays uneven. It gets ` +
        `the next servers that are added. To even the group out later, delete a server in the ` +
        `fullest location with hcloud-nodegroup delete, and run pulumi up`
    : `${cause}, so the other locations take the share of ${location} in new servers. If that ` +
        `leaves the group uneven, no server is moved back later, and hcloud-nodegroup list shows the imbalance`;
}

export function describeUnmovable(servers: readonly string[]): string {
  return (
    `the locations will stay uneven, because ${someOf(servers)} cannot move: a server stays if it ` +
    `has a volume, delete protection, or a pod that selects its location. Servers that are added ` +
    `later go to the emptiest location`
  );
}
