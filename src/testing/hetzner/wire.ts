// How each resource looks in the API's JSON.
import type { Action } from "./actions";
import { gatewayOf } from "./addresses";
import { IPV4_MONTHLY_PRICE, type Location, locations, type Offers } from "./catalogue";
import { parseSelector } from "./labels";
import type { Project } from "./project";
import type {
  Deprecation,
  SimulatedFirewall,
  SimulatedImage,
  SimulatedLoadBalancer,
  SimulatedNetwork,
  SimulatedPlacementGroup,
  SimulatedServer,
  SimulatedServerType,
  SimulatedSshKey,
} from "./types";

const VAT_PERCENT = 19;
const BILLED_HOURS_A_MONTH = 624;
const INCLUDED_TRAFFIC = 20 * 2 ** 40;
const LONG_AGO: Deprecation = { announced: 0, unavailableAfter: 90 * 86_400_000 };

function time(ms: number | undefined): string | null {
  return ms === undefined ? null : `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

function deprecation(dates: Deprecation | undefined): object | null {
  if (!dates) return null;
  return { announced: time(dates.announced), unavailable_after: time(dates.unavailableAfter) };
}

function money(net: number): object {
  return { net: net.toFixed(10), gross: (net * (1 + VAT_PERCENT / 100)).toFixed(10) };
}

function price(location: string, monthly: number): object {
  const hourly = Number((monthly / BILLED_HOURS_A_MONTH).toFixed(4));
  return { location, price_hourly: money(hourly), price_monthly: money(monthly) };
}

function prices(offers: Offers): object[] {
  return [...offers].map(([name, { monthlyPrice }]) => ({
    ...price(name, monthlyPrice),
    included_traffic: INCLUDED_TRAFFIC,
    price_per_tb_traffic: money(1),
  }));
}

export function pricing({ catalogue }: Project): object {
  const everywhere = (monthly: number): object[] =>
    locations.all().map(({ name }) => price(name, monthly));
  return {
    currency: "EUR",
    vat_rate: VAT_PERCENT.toFixed(2),
    server_types: catalogue.serverTypes
      .all()
      .map((type) => ({ id: type.id, name: type.name, prices: prices(catalogue.offers(type)) })),
    primary_ips: [{ type: "ipv4", prices: everywhere(IPV4_MONTHLY_PRICE) }],
    // hcloud-go panics when this list is empty.
    floating_ips: [{ type: "ipv4", prices: everywhere(3) }],
    load_balancer_types: [],
    image: { price_per_gb_month: money(0.0143) },
    volume: { price_per_gb_month: money(0.0572) },
    server_backup: { percentage: "20.00" },
  };
}

/** Each server in a list embeds its type, prices and all. */
const serverTypeCache = new WeakMap<Offers, object>();

export function serverType(type: SimulatedServerType, { catalogue }: Project): object {
  const offers = catalogue.offers(type);
  const { cpuType, ...hardware } = type;
  const json = serverTypeCache.get(offers) ?? {
    ...hardware,
    description: type.name.toUpperCase(),
    cpu_type: cpuType,
    storage_type: "local",
    deprecation: null,
    prices: prices(offers),
    locations: [...offers].map(([name, { stock }]) => ({
      id: locations.get(name).id,
      name,
      available: stock === "available" || stock === "sold-out",
      recommended: stock === "available" || stock === "sold-out",
      deprecation: deprecation(stock === "withdrawn" ? LONG_AGO : undefined),
    })),
  };
  serverTypeCache.set(offers, json);
  return json;
}

export function location({ networkZone, ...rest }: Location): object {
  return { ...rest, description: rest.city, network_zone: networkZone };
}

export function image(item: SimulatedImage): object {
  const [flavor = "unknown", version = null] = item.name?.split("-") ?? [];
  return {
    id: item.id,
    type: item.type,
    status: item.status ?? "available",
    name: item.name,
    description: item.description,
    architecture: item.architecture,
    disk_size: item.diskSize,
    image_size: item.type === "snapshot" ? 1 : null,
    os_flavor: flavor,
    os_version: version,
    rapid_deploy: item.type === "system",
    labels: item.labels,
    protection: { delete: false },
    bound_to: null,
    created: time(item.created),
    created_from: null,
    deleted: time(item.deleted),
    deprecation: deprecation(item.deprecation),
  };
}

export function action(item: Action): object {
  return {
    ...item,
    progress: item.status === "running" ? 0 : 100,
    started: time(item.started),
    finished: time(item.finished),
    error: item.status === "error" ? { code: "unknown_error", message: "Unknown error" } : null,
  };
}

export function server(item: SimulatedServer, project: Project): object {
  const { id, ipv4, ipv6, placementGroup: groupId } = item;
  const group = groupId === undefined ? undefined : project.placementGroups.find(groupId);
  // Networks are attached by an action that follows the create.
  const privateNets = item.status === "initializing" ? [] : item.privateNets;
  return {
    id,
    name: item.name,
    status: item.status,
    created: time(item.created),
    labels: item.labels,
    location: location(locations.get(item.location)),
    server_type: serverType(item.serverType, project),
    image: image(item.image),
    public_net: {
      ipv4: ipv4 ? { id: 2 * id, ip: ipv4, blocked: false, dns_ptr: `${id}.invalid` } : null,
      ipv6: ipv6 ? { id: 2 * id + 1, ip: ipv6, blocked: false, dns_ptr: [] } : null,
      firewalls: project
        .firewallsOf(item)
        .map((applied) => ({ id: applied.id, status: "applied" })),
      floating_ips: [],
    },
    private_net: privateNets.map((net) => ({ ...net, alias_ips: [], mac_address: mac(id) })),
    placement_group: group ? placementGroup(group, project) : null,
    volumes: item.volumes,
    protection: { delete: item.protected, rebuild: item.protected },
    locked: project.lifecycle.isLocked(item),
    primary_disk_size: item.serverType.disk,
    included_traffic: INCLUDED_TRAFFIC,
    ingoing_traffic: 0,
    outgoing_traffic: 0,
    load_balancers: project.loadBalancersOf(item).map((balancer) => balancer.id),
    rescue_enabled: item.rescueEnabled ?? false,
    backup_window: null,
    iso: null,
  };
}

function mac(serverId: number): string {
  return `86:00:${serverId.toString(16).padStart(8, "0").replace(/..\B/g, "$&:")}`;
}

function common(item: Pick<SimulatedNetwork, "id" | "name" | "labels" | "created">): object {
  return { id: item.id, name: item.name, labels: item.labels, created: time(item.created) };
}

export function network(item: SimulatedNetwork, { servers }: Project): object {
  return {
    ...common(item),
    ip_range: item.ipRange,
    subnets: item.subnets.map((subnet) => ({
      type: subnet.type ?? "cloud",
      ip_range: subnet.ipRange,
      network_zone: subnet.networkZone,
      gateway: gatewayOf(item),
    })),
    servers: servers
      .all()
      .filter(({ privateNets }) => privateNets.some((net) => net.network === item.id))
      .map(({ id }) => id),
    routes: [],
    load_balancers: [],
    protection: { delete: false },
    expose_routes_to_vswitch: false,
  };
}

export function sshKey(item: SimulatedSshKey): object {
  return { ...common(item), fingerprint: item.fingerprint, public_key: item.publicKey };
}

export function placementGroup(item: SimulatedPlacementGroup, project: Project): object {
  return { ...common(item), type: "spread", servers: project.membersOf(item).map(({ id }) => id) };
}

export function firewall(item: SimulatedFirewall, { servers }: Project): object {
  const toServer = (id: number): object => ({ type: "server", server: { id } });
  const toSelector = (selector: string): object => {
    const matches = parseSelector(selector);
    const guarded = servers.all().filter((s) => (s.ipv4 ?? s.ipv6) && matches(s.labels));
    return {
      type: "label_selector",
      label_selector: { selector },
      applied_to_resources: guarded.map(({ id }) => toServer(id)),
    };
  };
  return {
    ...common(item),
    rules: item.rules,
    applied_to: [...[...item.serverIds].map(toServer), ...[...item.labelSelectors].map(toSelector)],
  };
}

const LOAD_BALANCER_TYPE = {
  id: 1,
  name: "lb11",
  description: "LB11",
  deprecated: null,
  max_assigned_certificates: 10,
  max_connections: 10_000,
  max_services: 5,
  max_targets: 25,
  prices: [],
};

const TCP_SERVICE = {
  protocol: "tcp",
  listen_port: 80,
  destination_port: 80,
  proxyprotocol: false,
  health_check: { protocol: "tcp", port: 80, interval: 15, timeout: 10, retries: 3 },
};

export function loadBalancer(item: SimulatedLoadBalancer, { servers }: Project): object {
  const toServer = ({ id, status }: SimulatedServer): object => ({
    type: "server",
    server: { id },
    use_private_ip: false,
    health_status: [
      {
        listen_port: TCP_SERVICE.listen_port,
        status: status === "running" ? "healthy" : "unhealthy",
      },
    ],
  });
  const toSelector = (selector: string): object => {
    const matches = parseSelector(selector);
    const selected = servers.all().filter(({ labels }) => matches(labels));
    return {
      type: "label_selector",
      label_selector: { selector },
      use_private_ip: false,
      targets: selected.map(toServer),
    };
  };
  const named = servers.all().filter(({ id }) => item.serverIds.has(id));
  return {
    ...common(item),
    load_balancer_type: LOAD_BALANCER_TYPE,
    location: location(locations.get("nbg1")),
    algorithm: { type: "round_robin" },
    public_net: { enabled: false, ipv4: {}, ipv6: {} },
    private_net: [],
    protection: { delete: false },
    included_traffic: INCLUDED_TRAFFIC,
    ingoing_traffic: 0,
    outgoing_traffic: 0,
    services: [TCP_SERVICE],
    targets: [...named.map(toServer), ...[...item.labelSelectors].map(toSelector)],
  };
}
