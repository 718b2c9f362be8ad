// What is put in the cluster. Each part is unknown in a preview that lacks any of its inputs.

import { isKnown, knownFields, UNKNOWN, type MaybeUnknown, type Unknown } from "../model/unknown";
import { clusterConfig } from "./config";
import { poolOf, registersItself, type Group } from "./group";
import type { LabelerConfig } from "./labeler";
import { labelerConfig } from "./labelerConfig";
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

  // Up to 1.34, one pool whose type has left Hetzner's catalogue fails every pool's scale-up.
  const pools = groups.filter((group) => group.withdrawn !== true).map(poolOf);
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
  const labeled = groups.map((group) => {
    const { groupId, parsed } = group;
    const registers = registersItself(group);
    const declared = knownFields(parsed, ["nodeLabels", "taints"]);
    return declared && isKnown(groupId) ? { ...declared, groupId, registers } : undefined;
  });
  return labeled.every((group) => group !== undefined) ? labelerConfig(labeled) : UNKNOWN;
}
