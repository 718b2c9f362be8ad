import { publicAddresses } from "./addresses";
import { locations } from "./catalogue";
import { ApiError, invalidInput, invalidRequest } from "./errors";
import type { Project } from "./project";
import type { ServerSeed, SimulatedImage, SimulatedServer, SimulatedServerType } from "./types";

const PLACEMENT_GROUP_LIMIT = 10;
const NOT_SOLD_THERE = "unsupported location for server type";

/** Throws when the cloud cannot take one more server of this type in this location. */
type Admission = (serverType: SimulatedServerType, location: string) => void;

/** Resolves what a seed names and records the server. A refusal leaves nothing behind. */
export function provision(project: Project, seed: ServerSeed, admit?: Admission): SimulatedServer {
  const serverType = project.catalogue.serverTypes.get(seed.serverType ?? "cpx22");
  const soldIn = [...project.catalogue.offers(serverType).keys()];
  const location = locations.find(seed.location ?? soldIn[0] ?? "");
  if (!location) throw invalidInput("location", "unknown location");
  if (!soldIn.includes(location.name)) throw invalidRequest(NOT_SOLD_THERE);
  const image = resolveImage(project, seed.image ?? "ubuntu-24.04", serverType);
  const sshKeys = (seed.sshKeys ?? []).map((key) => project.sshKeys.get(key).id);
  const firewalls = (seed.firewalls ?? []).map((firewall) => project.firewalls.get(firewall));
  const privateNets = (seed.networks ?? []).map((idOrName) => {
    const network = project.networks.get(idOrName);
    return {
      network: network.id,
      ip: project.freeAddress(network, { zone: location.networkZone }),
    };
  });
  if (seed.name !== undefined) project.servers.requireFreeName(seed.name);
  const placementGroup = resolvePlacementGroup(project, seed.placementGroup);
  admit?.(serverType, location.name);

  const { id, created } = project.stamp();
  const { ipv4, ipv6 } = publicAddresses(id);
  for (const firewall of firewalls) firewall.serverIds.add(id);
  return project.servers.add({
    id,
    name: seed.name ?? `server-${id}`,
    status: "initializing",
    labels: { ...seed.labels },
    userData: seed.userData ?? "",
    serverType,
    location: location.name,
    image,
    ipv4: seed.publicIpv4 === false ? undefined : ipv4,
    ipv6: seed.publicIpv6 === false ? undefined : ipv6,
    privateNets,
    sshKeys,
    placementGroup,
    volumes: [...(seed.volumes ?? [])],
    protected: seed.protected ?? false,
    created: seed.created ?? created,
  });
}

/** Admits a server while the project's quota and the type's stock last. */
export function withinQuotaAndStock(project: Project): Admission {
  return (serverType, location) => {
    const stock = project.catalogue.offers(serverType).get(location)?.stock;
    if (stock === "withdrawn" || stock === "unavailable") throw invalidRequest(NOT_SOLD_THERE);
    if (project.serversInQuota >= project.serverLimit) {
      const details = { limits: [{ name: "server_limit" }] };
      throw new ApiError("resource_limit_exceeded", "server limit reached", details);
    }
    if (stock === "sold-out") throw new ApiError("resource_unavailable", "error during placement");
  };
}

/** The image of this name or id, if a server of this type can be installed from it. */
export function resolveImage(
  project: Project,
  idOrName: string | number,
  serverType: SimulatedServerType,
): SimulatedImage {
  const image = project.findImage(idOrName, serverType.architecture);
  if (!image) throw invalidInput("image", "unknown image");
  if (image.architecture !== serverType.architecture) {
    throw invalidRequest("image has another architecture than the server type");
  }
  if (image.diskSize > serverType.disk) {
    throw invalidRequest("image disk is bigger than server type disk");
  }
  if ((image.status ?? "available") !== "available") throw invalidRequest("image is not available");
  return image;
}

function resolvePlacementGroup(project: Project, idOrName?: string | number): number | undefined {
  if (idOrName === undefined) return undefined;
  const group = project.placementGroups.get(idOrName);
  if (project.membersOf(group).length >= PLACEMENT_GROUP_LIMIT) {
    throw new ApiError(
      "placement_group_member_limit_reached",
      `placement group ${group.id} already has ${PLACEMENT_GROUP_LIMIT} servers`,
    );
  }
  return group.id;
}
