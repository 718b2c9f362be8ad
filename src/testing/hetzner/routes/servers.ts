import { z } from "zod";
import type { Action } from "../actions";
import { locations } from "../catalogue";
import { ApiError, invalidInput, parseBody } from "../errors";
import { areValidLabels } from "../labels";
import { provision, resolveImage, withinQuotaAndStock } from "../provision";
import type { SimulatedServer } from "../types";
import * as wire from "../wire";
import { type Handler, list, readable, type RouteRequest, type Routes } from "./route";

const MAX_USER_DATA_BYTES = 32 * 1024;
const HOSTNAME_PART = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i;

const id = z.int().positive();
const idOrName = z.union([id, z.string().min(1)]);
const labels = z.record(z.string(), z.string()).refine(areValidLabels, "invalid key or value");
const name = z
  .string()
  .max(63)
  .refine((text) => text.split(".").every((part) => HOSTNAME_PART.test(part)), "invalid hostname");
const userData = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= MAX_USER_DATA_BYTES, "is longer than 32 KiB");

const createBody = z.object({
  name,
  server_type: idOrName,
  image: idOrName,
  location: idOrName.nullish(),
  labels: labels.nullish(),
  user_data: userData.nullish(),
  ssh_keys: z.array(idOrName).nullish(),
  networks: z.array(id).nullish(),
  volumes: z.array(id).max(0, "the project has no unattached volume").nullish(),
  firewalls: z
    .array(z.object({ firewall: id }))
    .max(5)
    .nullish(),
  placement_group: id.nullish(),
  start_after_create: z.boolean().nullish(),
  public_net: z
    .object({ enable_ipv4: z.boolean().optional(), enable_ipv6: z.boolean().optional() })
    .nullish(),
});
const updateBody = z.object({ name: name.optional(), labels: labels.optional() });
// The spec has the image as a string. Hetzner's own clients send an id as a number.
const rebuildBody = z.object({ image: idOrName, user_data: userData.nullish() });
const attachBody = z.object({
  network: id,
  ip: z.ipv4().nullish(),
  ip_range: z.cidrv4().nullish(),
});
const protectionBody = z.object({ delete: z.boolean(), rebuild: z.boolean() });

function create({ project, body }: RouteRequest): object {
  const input = parseBody(createBody, body);
  const { enable_ipv4: publicIpv4 = true, enable_ipv6: publicIpv6 = true } = input.public_net ?? {};
  const start = input.start_after_create ?? true;
  if (!publicIpv4 && !publicIpv6) {
    if (start && !input.networks?.length) {
      throw invalidInput("public_net", "a server needs a network interface to start");
    }
    if (input.firewalls?.length) {
      throw new ApiError("private_net_only_server", "a firewall needs a public interface");
    }
  }
  const seed = {
    name: input.name,
    serverType: input.server_type,
    image: input.image,
    location: input.location ?? undefined,
    labels: input.labels ?? {},
    userData: input.user_data ?? "",
    sshKeys: input.ssh_keys ?? [],
    networks: [...new Set(input.networks)],
    firewalls: input.firewalls?.map(({ firewall }) => firewall),
    placementGroup: input.placement_group ?? undefined,
    publicIpv4,
    publicIpv6,
  };
  const server = provision(project, seed, withinQuotaAndStock(project));
  const { action, nextActions } = project.lifecycle.create(server, start);
  return {
    server: wire.server(server, project),
    action: wire.action(action),
    next_actions: nextActions.map(wire.action),
    root_password: rootPassword(server),
  };
}

function rebuild(request: RouteRequest): object {
  const { project } = request;
  const server = project.servers.get(request.id);
  const input = parseBody(rebuildBody, request.body);
  const image = resolveImage(project, input.image, server.serverType);
  const action = project.lifecycle.rebuild(server, image, input.user_data ?? server.userData);
  return { action: wire.action(action), root_password: rootPassword(server) };
}

function rootPassword({ id, sshKeys }: SimulatedServer): string | null {
  return sshKeys.length === 0 ? `simulated-root-password-${id}` : null;
}

function update(request: RouteRequest): object {
  const { project } = request;
  const server = project.servers.get(request.id);
  const input = parseBody(updateBody, request.body);
  if (input.name !== undefined && input.name !== server.name) {
    project.servers.requireFreeName(input.name);
    server.name = input.name;
  }
  server.labels = input.labels ?? server.labels;
  return { server: wire.server(server, project) };
}

function attachToNetwork(server: SimulatedServer, { project, body }: RouteRequest): Action {
  const { network: networkId, ip, ip_range: ipRange } = parseBody(attachBody, body);
  const network = project.networks.get(networkId);
  project.lifecycle.requireUnlocked(server);
  if (server.privateNets.some((net) => net.network === networkId)) {
    throw new ApiError("server_already_attached", "server is already attached to the network");
  }
  const wish = { zone: locations.get(server.location).networkZone, ip, ipRange };
  server.privateNets.push({ network: networkId, ip: project.freeAddress(network, wish) });
  return project.lifecycle.perform(server, "attach_to_network");
}

function changeProtection(server: SimulatedServer, { project, body }: RouteRequest): Action {
  const wanted = parseBody(protectionBody, body);
  if (wanted.delete !== wanted.rebuild) throw invalidInput("rebuild", "must equal delete");
  const action = project.lifecycle.perform(server, "change_protection");
  server.protected = wanted.delete;
  return action;
}

function onServer(act: (server: SimulatedServer, request: RouteRequest) => Action): Handler {
  return (request) => ({
    action: wire.action(act(request.project.servers.get(request.id), request)),
  });
}

function actionsOfAllServers({ project, query }: RouteRequest): Action[] {
  const ids = query.getAll("id").map(Number);
  return project.actions
    .all()
    .filter((action) => ids.length === 0 || ids.includes(action.id))
    .filter(({ resources }) => resources[0]?.type === "server");
}

function actionsOfServer(request: RouteRequest): Action[] {
  const server = request.project.servers.get(request.id);
  return actionsOfAllServers(request).filter(({ resources }) => resources[0]?.id === server.id);
}

export const serverRoutes: Routes = {
  ...readable("server", (project) => project.servers, wire.server),
  "POST /servers": create,
  "PUT /servers/{id}": update,
  "DELETE /servers/{id}": onServer((server, { project }) => project.lifecycle.delete(server)),
  "POST /servers/{id}/actions/shutdown": onServer((s, { project }) =>
    project.lifecycle.shutdown(s),
  ),
  "POST /servers/{id}/actions/poweroff": onServer((s, { project }) =>
    project.lifecycle.powerOff(s),
  ),
  "POST /servers/{id}/actions/poweron": onServer((s, { project }) => project.lifecycle.powerOn(s)),
  "POST /servers/{id}/actions/reset": onServer((s, { project }) => project.lifecycle.reset(s)),
  "POST /servers/{id}/actions/rebuild": rebuild,
  "POST /servers/{id}/actions/attach_to_network": onServer(attachToNetwork),
  "POST /servers/{id}/actions/change_protection": onServer(changeProtection),
  "GET /servers/actions": list("actions", actionsOfAllServers, wire.action),
  "GET /servers/{id}/actions": list("actions", actionsOfServer, wire.action),
};
