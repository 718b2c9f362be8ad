import { setsProviderId } from "../bootstrap";
import { isKnown } from "../model/unknown";
import type { Group } from "./group";
import { FIRST_WITH, supports } from "./release";
import type { Setup } from "./review";

/** What works, but not as the program may lead one to expect. */
export function findWarnings({ groups, release }: Setup): string[] {
  const warnings: string[] = [];
  for (const group of groups) {
    const { name, withdrawn, template, userData } = group;
    if (withdrawn === true && isKnown(template)) {
      const [{ serverType, location }] = template.offers;
      warnings.push(
        `node group "${name}" is left out of the autoscaler, because ${serverType} can no longer ` +
          `be ordered in ${location}. It keeps its servers, and other groups keep scaling. ` +
          `Give it another serverType.`,
      );
    }
    if (mayLackProviderId(group)) {
      warnings.push(
        `node group "${name}": its user data does not mention hcloud://. The autoscaler deletes ` +
          `servers undrained unless their nodes have that provider id. Pass the kubelet ` +
          `--provider-id, or run Hetzner's cloud controller and set cluster.externalCloudProvider.`,
      );
    }
    if (!isKnown(userData) || userData.registers) continue;
    // A plain function is trusted when the program starts, so it brings no labeler.
    if (group.registers) {
      warnings.push(
        `node group "${name}": its userData function ignores the nodeLabels that it is given, so ` +
          `the autoscaler's nodes may lack them. Pass them and the taints to the kubelet, or give ` +
          `userData as a string, which installs the node labeler.`,
      );
    }
    if (isKnown(release) && !supports(release, "serverLabels")) {
      warnings.push(
        `node group "${name}": autoscaler ${release} does not label its servers, and the custom ` +
          `userData does not label its nodes. What such a server was made from cannot be ` +
          `known, so the next pulumi up replaces it. Make userData a function that passes on ` +
          `its nodeLabels, or set version to ${FIRST_WITH.serverLabels} or later.`,
      );
    }
  }
  return warnings;
}

/** Custom user data can set the id in ways that cannot be seen, so this is no more than a doubt. */
function mayLackProviderId({ parsed, userData }: Group): boolean {
  if (setsProviderId(parsed) !== undefined || parsed.externalCloudProvider !== false) return false;
  return isKnown(userData) && !userData.text.includes("hcloud://");
}
