// What is put in the cluster. Each part is unknown in a preview that lacks any of its inputs.

import { mergeLabels } from "../model/labels";
import { firstChoices } from "../model/locations";
import { poolIdIn } from "../model/pools";
import { topologyLabels } from "../model/topology";
import { isKnown, knownFields, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import { clusterConfig } from "./config";
import { poolsOf, registersItself, type Group } from "./group";
import type { LabelerConfig } from "./labeler";
import { labelerConfig, type LabeledGroup } from "./labelerConfig";
import type { AutoscalerOptions } from "./options";
import type { Setup } from "./review";
import { checksum, secretData, type SecretData } from "./secret";
import type { ChartSettings } from "./values";

export interface Installation {
  readonly secret: SecretData | Unknown;
  readonly settings: ChartSettings | Unknown;
  readonly labeler: LabelerConfig | Unknown;
}

export function planInstallation(
  setup: Setup,
  options: MaybeUnknown<AutoscalerOptions>,
): Installation {
  const { release, token = "", endpoint } = setup;
  // The order of `nodeGroups` means nothing, so it must not restart anything.
  const groups = setup.groups.toSorted((a, b) => (a.groupId < b.groupId ? -1 : 1));
  const labeler = planLabeler(groups);

  const pools = groups.flatMap(poolsOf);
  if (!pools.every((pool) => pool !== undefined) || !isKnown([release, token])) {
    return { secret: UNKNOWN, settings: UNKNOWN, labeler };
  }
  const secret = secretData(release, token, clusterConfig(pools));
  const overrides = knownFields(options, ["flags", "values"]);
  if (!overrides || !isKnown(endpoint)) return { secret, settings: UNKNOWN, labeler };
  const settings = { ...overrides, release, pools, endpoint, checksum: checksum(secret) };
  return { secret, settings, labeler };
}

function planLabeler(groups: readonly Group[]): LabelerConfig | Unknown {
  const labeled = groups.flatMap(labeledPools);
  return labeled.every((pool) => pool !== undefined) ? labelerConfig(labeled) : UNKNOWN;
}

/** The labeler knows a node's pool by its name, and so its location. */
function labeledPools(group: Group): LabeledGroup[] | undefined {
  const { groupId: id, parsed, template } = group;
  const declared = knownFields(parsed, ["nodeLabels", "taints", "locations"]);
  if (!declared || !isKnown(id)) return undefined;
  const whole = { ...declared, groupId: id, registers: registersItself(group) };
  if (!isKnown(template)) return declared.locations ? undefined : [whole];
  return firstChoices(template).map(({ location }) => ({
    ...whole,
    groupId: poolIdIn({ id, template }, location),
    nodeLabels: mergeLabels(declared.nodeLabels, topologyLabels(declared, location)),
  }));
}
