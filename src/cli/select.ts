// From what a person typed to the groups and the servers that they mean.

import type { Project } from "../clients/hetzner/project";
import { Servers } from "../clients/hetzner/servers";
import type { Member } from "../plan/members";
import { knownServerId } from "../plan/nodes";
import { NodeGroupError } from "../model/errors";
import { Label } from "../model/keys";
import { isPoolOf } from "../model/pools";
import { alternatives } from "../validate/suggest";
import type { GroupRecord } from "../model/groupRecord";
import { noGroupsIn, type Cluster } from "./connect";
import type { Survey } from "./survey";

/** The members of one group that were asked for. */
export interface Selection extends Survey {
  readonly chosen: readonly Member[];
}

const normal = (word: string): string => word.trim().toLowerCase();

/**
 * Two stacks may each have a group of the same name, so a name can stand for several.
 * A pool's id, which is what a server's label shows, stands for its group.
 */
export function selectGroups(cluster: Cluster, word: string): GroupRecord[] {
  const { groups } = cluster;
  const found = groups.filter(
    ({ id, settings }) => isPoolOf(id, normal(word)) || normal(settings.name) === normal(word),
  );
  if (found.length > 0) return found;
  if (groups.length === 0) throw new NodeGroupError(noGroupsIn(cluster));
  const names = [...new Set(groups.map(({ settings }) => settings.name))];
  throw new NodeGroupError(`there is no group "${word}". Try ${alternatives(names)}.`);
}

/** For a command that changes a group, and so must not guess. */
export function selectOneGroup(cluster: Cluster, word: string): GroupRecord {
  const found = selectGroups(cluster, word);
  const group = found.length === 1 ? found[0] : found.find(({ id }) => isPoolOf(id, normal(word)));
  if (group) return group;
  throw new NodeGroupError(
    `${found.length} groups are named "${word.trim()}", so nothing was changed. Give the id: ` +
      `${alternatives(found.map(({ id }) => id))}.`,
  );
}

/** Every word must name exactly one member. Otherwise it throws, with all that is wrong. */
export async function selectMembers(
  surveys: readonly Survey[],
  words: readonly string[],
  { api }: Project,
): Promise<Selection[]> {
  const members = surveys.flatMap((each) => each.members);
  const chosen = new Set<Member>();
  const problems: string[] = [];
  for (const word of new Set(words.map((each) => each.trim()))) {
    // As `kubectl get nodes -o name` and a Node's provider id spell them.
    const bare = word.replace(/^(nodes?\/|hcloud:\/\/)/i, "");
    const [match, another] = members.filter((member) => namesOf(member).includes(normal(bare)));
    if (!match)
      problems.push(asOrphan(surveys, bare) ?? (await whyNoMember(new Servers(api), bare)));
    else if (!another) chosen.add(match);
    else {
      const both = [match, another].map(({ server }) => `${server.name} (id ${server.id})`);
      problems.push(`"${word}" could be ${alternatives(both)}`);
    }
  }
  refuseAll(problems);
  return surveys
    .map((each) => ({ ...each, chosen: each.members.filter((member) => chosen.has(member)) }))
    .filter((selection) => selection.chosen.length > 0);
}

/** Throws if there is any problem. It is for checks that come before the first change. */
export function refuseAll(problems: readonly string[]): void {
  if (problems.length === 0) return;
  const lines = problems.map((problem) => `  - ${problem}`);
  throw new NodeGroupError(["no server was touched, because:", ...lines].join("\n"));
}

function namesOf({ server, node }: Member): (string | undefined)[] {
  return [`${server.id}`, normal(server.name), node?.metadata.name];
}

function asOrphan(surveys: readonly Survey[], word: string): string | undefined {
  const node = surveys
    .flatMap(({ orphans }) => orphans)
    .find((each) => [each.metadata.name, knownServerId(each)?.toString()].includes(normal(word)));
  if (!node) return undefined;
  const { name } = node.metadata;
  return (
    `the server of ${name} is gone already. kubectl delete node ${name} frees its pods, and ` +
    `pulumi up creates the servers that the group lacks`
  );
}

async function whyNoMember(hetzner: Servers, word: string): Promise<string> {
  const byId = /^[1-9]\d{0,14}$/.test(word) ? await hetzner.get(Number(word)) : undefined;
  const server = byId ?? (/^[\w.-]{1,253}$/.test(word) ? await hetzner.find(word) : undefined);
  if (!server) return `there is no server "${word}". hcloud-nodegroup list shows the members`;
  if (server.status === "deleting") return `${server.name} is being deleted already`;
  const owner = server.labels[Label.group];
  return owner === undefined
    ? `${server.name} is no member of a node group: it has no label ${Label.group}`
    : `${server.name} belongs to ${owner}, which is no node group of this cluster. Check the context`;
}
