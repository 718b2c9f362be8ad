// Every key of the args, with the schema that reads it. Rules across keys are in parse.ts.

import { z } from "zod";
import type { Misplaced } from "./check";
import { firewallRules } from "./fields/firewall";
import * as hardware from "./fields/hardware";
import { ipFamilies } from "./fields/ipFamilies";
import { kubeconfig } from "./fields/kubeconfig";
import { kubeletArgs } from "./fields/kubeletArgs";
import { adopt, nodeLabels, serverLabels, startupTaints, taints } from "./fields/labels";
import { maintenanceWindows } from "./fields/maintenanceWindows";
import { age, rollingUpdateFields } from "./fields/rollingUpdate";
import { flag, line, MAX_SERVERS, oneOf, wholeNumber } from "./fields/scalars";
import { kubernetesVersion } from "./fields/version";
import { cloudInit } from "./fields/yaml";
import { toLabelValue } from "../model/labelSyntax";
import { synonym } from "./suggest";

/** An object whose own fields are checked in a step of their own. */
const nested = z.unknown().optional();

const size = wholeNumber(0, MAX_SERVERS).optional();

export const clusterFields = {
  name: line.transform(toLabelValue),
  kubeconfig,
  kubernetesVersion,
  bootstrap: nested,
  network: hardware.nameOrId.optional(),
  subnet: hardware.subnet.optional(),
  sshKeys: hardware.sshKeys,
  publicIpv4: flag.default(true),
  publicIpv6: flag.default(true),
  ipFamilies,
  nodeLabels,
  startupTaints,
  serverLabels,
  externalCloudProvider: flag.default(false),
  hcloudToken: line
    .regex(/^[!-~]*$/, "holds a space or a character that no Hetzner API token has")
    .optional(),
};

export const groupFields = {
  cluster: nested,
  serverType: hardware.serverType.optional(),
  requirements: hardware.requirements.optional(),
  location: hardware.location.optional(),
  locations: hardware.locations.optional(),
  image: hardware.image.optional(),
  fallbacks: hardware.fallbacks,
  size,
  minSize: size,
  maxSize: size,
  nodeLabels,
  taints,
  startupTaints,
  serverLabels,
  kubeletArgs,
  cloudInit: cloudInit.optional(),
  rollingUpdate: nested,
  expireAfter: age.optional(),
  repairAfter: age.optional(),
  controller: nested,
  maintenanceWindows: maintenanceWindows.optional(),
  placementGroup: oneOf(["spread"]).optional(),
  firewallRules: firewallRules.optional(),
  adopt: adopt.optional(),
  skipAwait: flag.default(false),
  autoscaler: z.union([z.boolean(), z.looseObject({})]).optional(),
  priority: wholeNumber(0, 1_000_000).optional(),
};

const PLACES = [
  { place: "on the group itself", fields: groupFields },
  { place: "under cluster", fields: clusterFields },
  { place: "under the group's rollingUpdate", fields: rollingUpdateFields },
];

/** Where in a group's args a key belongs. */
export const misplaced: Misplaced = (key) => {
  for (const { place, fields } of PLACES) {
    const meant = synonym(key, Object.keys(fields));
    if (meant) return `set ${meant} ${place}`;
  }
  return undefined;
};
