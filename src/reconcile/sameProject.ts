// With another project's token a group looks empty. Nothing may conclude "no servers" without this.

import { canSee, type Project, type Tenancy } from "../clients/hetzner/project";
import { Servers } from "../clients/hetzner/servers";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { clusterUid } from "../clients/kubernetes/cluster";
import { getGroupRecord } from "../clients/kubernetes/groupRecords";
import { listNodes } from "../clients/kubernetes/nodes";
import type { GroupRecord } from "../model/groupRecord";
import { Label } from "../model/keys";
import { memberSelector, shortMemberSelector } from "../model/pools";
import type { Template } from "../model/types";
import { projectResources, signOfServers, type SavedGroup } from "../plan/project";
import { RolloutError } from "./failures";

export interface ProjectClaim {
  readonly id: string;
  /** The UID of `kube-system` in the cluster that the members joined. */
  readonly clusterUid?: string;
  /** What the caller has saved of the group, beside the record in the cluster. */
  readonly saved?: SavedGroup;
  /** Whether Hetzner lists a member, if the caller has just asked. */
  readonly hasMembers?: boolean;
  /** The record, if the caller has listed it, and so may lack the right to get it. */
  readonly record?: GroupRecord;
}

/** `kubernetes` is left out when the cluster cannot be reached. */
interface Access {
  readonly hetzner: Project;
  readonly kubernetes?: KubernetesClient;
}

/**
 * Rejects unless the token is the one on record, or sees something that only the
 * group's project has. It is `assumed` on the user's word, or for a group that has left no trace.
 */
export async function requireSameProject(claim: ProjectClaim, access: Access): Promise<Tenancy> {
  const { groups } = access.hetzner;
  const tenancy = groups.get(claim.id) ?? (await prove(claim, access));
  groups.set(claim.id, tenancy);
  return tenancy;
}

/** What to save with a template, so that a new token can be proven when the group is empty. */
export async function findLandmark(
  { api }: Project,
  template: Template,
): Promise<number | undefined> {
  if (projectResources([{ template }]).length > 0) return undefined;
  return new Servers(api).oldest(`!${Label.group}`);
}

async function prove(claim: ProjectClaim, { hetzner, kubernetes }: Access): Promise<Tenancy> {
  const { id, saved, hasMembers } = claim;
  if (saved?.tokenFingerprint === hetzner.tokenFingerprint) return "proven";
  if (hasMembers ?? (await new Servers(hetzner.api).oldest(memberSelector(id))) !== undefined)
    return "proven";
  if (hetzner.isTrusted) return "assumed";

  const record = claim.record ?? (kubernetes && (await getGroupRecord(kubernetes, id)));
  if (record?.tokenFingerprint === hetzner.tokenFingerprint) return "proven";

  const selector = shortMemberSelector(id, Boolean((record ?? saved)?.template.pools));
  const missing = projectResources([saved, record].filter((each) => each !== undefined));
  for (const resource of missing) if (await canSee(hetzner, resource)) return "proven";
  if (missing.length > 0) throw new RolloutError({ code: "another-project", selector, missing });

  const isOwnCluster =
    kubernetes && (!claim.clusterUid || claim.clusterUid === (await clusterUid(kubernetes)));
  const traces = isOwnCluster ? { record, nodes: await listNodes(kubernetes, "") } : undefined;
  const sign = signOfServers(id, saved, traces);
  if (sign) throw new RolloutError({ code: "another-project", selector, missing, sign });
  return "assumed";
}
