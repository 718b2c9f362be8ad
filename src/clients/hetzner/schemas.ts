// The fields that are read from Hetzner's replies. A reply that lacks one is an error, never a guess.

import { z } from "zod";

const id = z.number();
const name = z.string();
const architecture = z.enum(["x86", "arm"]);
const address = z.object({ ip: z.string() }).nullable();
const deprecation = z.object({ unavailable_after: z.string() }).nullish();
const price = z.object({ location: name, price_monthly: z.object({ net: z.string() }) });

export const identified = z.object({ id });

export const named = z.object({ id, name });

export const location = named.extend({ network_zone: name });

export const network = named.extend({
  ip_range: z.string(),
  subnets: z.array(z.object({ type: z.string(), ip_range: z.string(), network_zone: name })),
});

const hardware = z.object({
  name,
  cores: z.number(),
  memory: z.number(),
  disk: z.number(),
  architecture,
  cpu_type: z.string(),
  category: z.string().optional(),
});

export const serverType = hardware.extend({
  id,
  prices: z.array(price),
  locations: z.array(z.object({ name, available: z.boolean().optional(), deprecation })),
});

export const server = z.object({
  id,
  name,
  status: z.string(),
  created: z.string(),
  labels: z.record(z.string(), z.string()),
  location: z.object({ name }),
  server_type: hardware,
  primary_disk_size: z.number().optional(),
  image: z.object({ id, name: name.nullable() }).nullable(),
  public_net: z.object({ ipv4: address, ipv6: address }),
  private_net: z.array(z.object({ network: id, ip: z.string() })),
  placement_group: identified.nullish(),
  volumes: z.array(id).optional(),
  protection: z.object({ delete: z.boolean(), rebuild: z.boolean().optional() }),
  load_balancers: z.array(id).optional(),
  locked: z.boolean().optional(),
  rescue_enabled: z.boolean().optional(),
});

const labelSelector = z.object({ selector: z.string() }).nullish();
const target = z.object({
  server: identified.nullish(),
  health_status: z.array(z.object({ status: z.string().optional() })).nullish(),
});

export const loadBalancer = z.object({
  id,
  name,
  labels: z.record(z.string(), z.string()),
  targets: z.array(
    target.extend({ label_selector: labelSelector, targets: z.array(target).nullish() }),
  ),
});

export const firewall = z.object({
  id,
  name,
  labels: z.record(z.string(), z.string()).optional(),
  applied_to: z.array(z.object({ label_selector: labelSelector })),
});

export const image = z.object({
  id,
  name: name.nullable(),
  architecture,
  created: z.string(),
  status: z.string(),
  disk_size: z.number(),
  deleted: z.string().nullish(),
  deprecation,
});

export const action = z.object({
  id,
  status: z.string(),
  error: z.object({ code: z.string(), message: z.string() }).nullish(),
});

export const datedAction = action.extend({ command: z.string(), started: z.string() });

export const pricing = z.object({
  currency: z.string(),
  primary_ips: z.array(z.object({ type: z.string(), prices: z.array(price) })),
});

export const pagination = z.object({
  meta: z.object({
    pagination: z.object({ next_page: z.number().nullable(), last_page: z.number().nullish() }),
  }),
});

export const failure = z.object({
  error: z.object({ code: z.string(), message: z.string(), details: z.unknown().optional() }),
});

export const fieldDetails = z.object({
  fields: z.array(z.object({ name, messages: z.array(z.string()).optional() })),
});

export type Action = z.infer<typeof action>;
