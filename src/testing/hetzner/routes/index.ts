import type { Action } from "../actions";
import { locations } from "../catalogue";
import { ApiError, invalidInput } from "../errors";
import type { SimulatedImage } from "../types";
import * as wire from "../wire";
import { firewallRoutes } from "./firewalls";
import { list, readable, type RouteRequest, type Routes } from "./route";
import { serverRoutes } from "./servers";

function listedImages({ project, query }: RouteRequest): SimulatedImage[] {
  const includeDeprecated = query.get("include_deprecated")?.toLowerCase() === "true";
  return project.usableImages().filter(({ deprecation }) => includeDeprecated || !deprecation);
}

function getImage({ project, id }: RouteRequest): object {
  const image = project.usableImages().find((candidate) => candidate.id === id);
  if (!image) throw new ApiError("not_found", `image '${id}' not found`);
  return { image: wire.image(image) };
}

function requestedActions({ project, query }: RouteRequest): Action[] {
  if (!query.has("id")) throw invalidInput("id", "is required");
  return [...new Set(query.getAll("id"))].flatMap((id) => project.actions.find(Number(id)) ?? []);
}

function removed(): never {
  throw new ApiError("deprecated_api_endpoint", "API endpoint was removed");
}

/** The whole API. */
export const routes: Routes = {
  ...serverRoutes,
  ...firewallRoutes,
  ...readable("server_type", (project) => project.catalogue.serverTypes, wire.serverType),
  ...readable("location", () => locations, wire.location),
  ...readable("network", (project) => project.networks, wire.network),
  ...readable("ssh_key", (project) => project.sshKeys, wire.sshKey),
  ...readable("placement_group", (project) => project.placementGroups, wire.placementGroup),
  ...readable("load_balancer", (project) => project.loadBalancers, wire.loadBalancer),
  "GET /images": list("images", listedImages, wire.image),
  "GET /images/{id}": getImage,
  "GET /actions": list("actions", requestedActions, wire.action),
  "GET /actions/{id}": ({ project, id }) => ({ action: wire.action(project.actions.get(id)) }),
  "GET /pricing": ({ project }) => ({ pricing: wire.pricing(project) }),
  "GET /datacenters": removed,
  "GET /datacenters/{id}": removed,
};
