// Adds a server with the requests that cluster-autoscaler's Hetzner provider makes.

import type { Clock } from "../clock";
import type { HetznerCloud, SimulatedServer } from "../hetzner";
import { readJson, sleep } from "../machines/client";
import type { Random } from "../random";

/** Images by architecture: each an id, a name or a label selector. */
export interface ImagesForArch {
  readonly amd64?: string;
  readonly arm64?: string;
}

/** What the autoscaler knows of a pool from its flags and environment. */
export interface AutoscalerPool {
  /** The group id, or the id of its pool in this location. */
  readonly name: string;
  readonly serverType: string;
  readonly location: string;
  /** An id or a name. One that does not exist is silently left out, as are the next two. */
  readonly network?: string | number;
  readonly sshKey?: string | number;
  readonly firewall?: string | number;
  /** @default true */
  readonly publicIpv4?: boolean;
  /** @default true */
  readonly publicIpv6?: boolean;
  /** The config's global images, for a pool with none of its own. @default ubuntu-24.04 */
  readonly imagesForArch?: ImagesForArch;
}

/** An entry of `nodeConfigs`. Its `labels` and `taints` never reach a server or a Node. */
export interface AutoscalerNodeConfig {
  readonly cloudInit: string;
  readonly serverLabels?: Readonly<Record<string, string>>;
  readonly imagesForArch?: ImagesForArch;
  readonly placementGroup?: string;
  readonly firewalls?: readonly string[];
  readonly subnetIPRange?: string;
}

/** Which release of the autoscaler to play. */
export interface ScaleUpOptions {
  /** Act as the releases before 1.36, which set only `hcloud/node-group`. @default false */
  readonly ignoreServerLabels?: boolean;
}

export interface Cloud {
  readonly hetzner: HetznerCloud;
  readonly clock: Clock;
  readonly random: Random;
}

interface Resource {
  readonly id: number;
  readonly architecture?: string;
  readonly status?: string;
}

interface Created {
  readonly server: Resource;
  readonly action: Resource;
  readonly next_actions: readonly Resource[];
}

const DEFAULT_IMAGES = { amd64: "ubuntu-24.04", arm64: "ubuntu-24.04" };
const CREATION_TIMEOUT = 5 * 60_000;

/** Resolves with nothing where Hetzner answers 404. */
export async function call<T>(
  { hetzner }: Cloud,
  method: string,
  path: string,
  payload?: object,
): Promise<T | undefined> {
  const headers = {
    authorization: `Bearer ${hetzner.token}`,
    "content-type": "application/json",
    "user-agent": "cluster-autoscaler",
  };
  const response = await hetzner.transport({
    method,
    path,
    headers,
    body: JSON.stringify(payload),
  });
  const { status, body } = await readJson<{ error?: { code: string; message: string } }>(response);
  if (status === 404) return undefined;
  if (status < 300) return body as T;
  throw new Error(`autoscaler: ${method} ${path}: ${body.error?.message} (${body.error?.code})`);
}

async function first(
  cloud: Cloud,
  kind: string,
  query: Record<string, string>,
): Promise<Resource | undefined> {
  const path = `/${kind}s?${new URLSearchParams(query).toString()}`;
  return (await call<Record<string, Resource[]>>(cloud, "GET", path))?.[`${kind}s`]?.[0];
}

async function find(
  cloud: Cloud,
  kind: string,
  ref: string | number | undefined,
  filter: Record<string, string> = {},
): Promise<Resource | undefined> {
  if (!ref) return undefined;
  if (!/^\d+$/.test(String(ref))) return first(cloud, kind, { ...filter, name: String(ref) });
  return (await call<Record<string, Resource>>(cloud, "GET", `/${kind}s/${ref}`))?.[kind];
}

async function idOf(cloud: Cloud, kind: string, ref: string): Promise<number> {
  const found = await find(cloud, kind, ref);
  if (!found) throw new Error(`autoscaler: ${kind} ${ref} not found`);
  return found.id;
}

/** An empty reference selects every snapshot, so the project's newest one is taken. */
async function findImage(cloud: Cloud, serverType: string, images: ImagesForArch): Promise<number> {
  const architecture = (await find(cloud, "server_type", serverType))?.architecture;
  if (!architecture) throw new Error(`autoscaler: server type ${serverType} not found`);
  const ref = (architecture === "arm" ? images.arm64 : images.amd64) ?? "";
  const newest = { architecture, type: "snapshot", status: "available", sort: "created:desc" };
  const image =
    (await find(cloud, "image", ref, { architecture })) ??
    (await first(cloud, "image", { ...newest, ...(ref && { label_selector: ref }) }));
  if (!image) throw new Error(`autoscaler: no image "${ref}" for ${architecture}`);
  return image.id;
}

async function succeeds(cloud: Cloud, action: Resource, deadline: number): Promise<boolean> {
  for (let delay = 500; ; delay *= 2) {
    const status = (await find(cloud, "action", action.id))?.status;
    const left = deadline - cloud.clock.now();
    if (status !== "running" || left <= 0) return status === "success";
    await sleep(cloud.clock, Math.min(delay, left));
  }
}

/** Deletes the server when its creation fails or takes too long. `attachment` is still to be made. */
async function supervise(cloud: Cloud, created: Created, attachment?: object): Promise<void> {
  const deadline = cloud.clock.now() + CREATION_TIMEOUT;
  const path = `/servers/${created.server.id}`;
  const perform = async (command: string, body?: object): Promise<boolean> => {
    const reply = await call<Created>(cloud, "POST", `${path}/actions/${command}`, body).catch(
      () => undefined,
    );
    return reply !== undefined && succeeds(cloud, reply.action, deadline);
  };
  let isWell = true;
  for (const action of [created.action, ...created.next_actions]) {
    isWell &&= await succeeds(cloud, action, deadline);
  }
  if (attachment) {
    isWell &&= (await perform("attach_to_network", attachment)) && (await perform("poweron"));
  }
  if (!isWell) await call(cloud, "DELETE", path);
}

export async function scaleUp(
  cloud: Cloud,
  pool: AutoscalerPool,
  config: AutoscalerNodeConfig,
  { ignoreServerLabels = false }: ScaleUpOptions = {},
): Promise<SimulatedServer> {
  const optional = async (kind: string, ref: string | number | undefined): Promise<number[]> => {
    const found = await find(cloud, kind, ref);
    return found ? [found.id] : [];
  };
  const firewalls = await optional("firewall", pool.firewall);
  for (const ref of config.firewalls ?? []) firewalls.push(await idOf(cloud, "firewall", ref));
  const images = config.imagesForArch ?? pool.imagesForArch ?? DEFAULT_IMAGES;
  const { placementGroup, subnetIPRange } = config;
  const networks = await optional("network", pool.network);
  const [network] = networks;
  const attachment = network && subnetIPRange ? { network, ip_range: subnetIPRange } : undefined;

  const created = await call<Created>(cloud, "POST", "/servers", {
    name: `${pool.name}-${cloud.random.string(16, "0123456789abcdef")}`,
    server_type: pool.serverType,
    location: pool.location,
    image: await findImage(cloud, pool.serverType, images),
    user_data: config.cloudInit,
    labels: { ...(!ignoreServerLabels && config.serverLabels), "hcloud/node-group": pool.name },
    public_net: { enable_ipv4: pool.publicIpv4 ?? true, enable_ipv6: pool.publicIpv6 ?? true },
    networks: attachment ? [] : networks,
    ssh_keys: await optional("ssh_key", pool.sshKey),
    firewalls: firewalls.map((firewall) => ({ firewall })),
    placement_group: placementGroup
      ? await idOf(cloud, "placement_group", placementGroup)
      : undefined,
    start_after_create: !attachment,
  });
  const server = created && cloud.hetzner.server(created.server.id);
  if (!server) throw new Error(`autoscaler: no server came of ${pool.name}`);
  // Where an injected fault breaks the supervision, the server stays.
  supervise(cloud, created, attachment).catch(() => undefined);
  return server;
}
