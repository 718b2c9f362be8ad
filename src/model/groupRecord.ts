import { z } from "zod";
import { readBackOffs, type BackOffs } from "./backOff";
import { CodedError } from "./errors";
import type { GroupSettings, Template } from "./types";
import { readUserDataChanges, type UserDataChange } from "./userDataChange";

/** A group as the roll and the command see it. */
export interface Group {
  readonly id: string;
  readonly settings: GroupSettings;
  readonly template: Template;
}

/** What a node had in order to take pods, and its successor must have too. */
export interface Baseline {
  /** The NoSchedule and NoExecute taints that its successor may have, as `key:Effect`. */
  readonly taints: readonly string[];
  /** As `namespace/name`. */
  readonly daemonSets: readonly string[];
  readonly csiDrivers: readonly string[];
}

/** What keeps a set of pods running, such as a Deployment. */
export interface Workload {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

/** A workload that drains have taken pods from, and that has not been seen to have them back. */
export interface Displaced {
  readonly workload: Workload;
  /** How many Ready pods it had. */
  readonly ready: number;
  /** The servers that they were taken from, which may be gone. */
  readonly serverIds: readonly number[];
  /** The fingerprint of the template whose servers were to take them. */
  readonly template: string;
}

/** What a server's disk is being reinstalled with. */
export interface PendingRebuild {
  readonly userDataHash: string;
  readonly image: string;
  /** When this was recorded, by Hetzner's clock. The request is sent only afterwards. */
  readonly since: number;
  /** The Node of its earlier install, if it had one. */
  readonly staleNodeUid?: string;
}

/** A server that was deleted before its successor was available, or that is to succeed itself. */
export interface PendingReplacement {
  readonly serverId: number;
  /** Set when it had a volume, which ties the successor to this location. */
  readonly location?: string;
  /** In a group with `locations`: where the successor goes, unless that is sold out. */
  readonly preferredLocation?: string;
  /** Missing if it had no Node, or if a release that kept none deleted it. */
  readonly baseline?: Baseline;
  /** Set from just before a rebuild until the server is available again. */
  readonly rebuild?: PendingRebuild;
}

/** What a group declared once and declares no longer, as `key=value` and `key=value:Effect`. */
export interface Undeclared {
  readonly nodeLabels: readonly string[];
  readonly taints: readonly string[];
  readonly serverLabels: readonly string[];
}

/** What a group keeps in the cluster, for the command and for its own next run. It has no secret. */
export interface GroupRecord extends Group {
  readonly formatVersion: 1;
  readonly pendingReplacements: readonly PendingReplacement[];
  readonly undeclared: Undeclared;
  /** Left out when there are none. */
  readonly displaced?: readonly Displaced[];
  /**
   * Set from when a location is added until the servers that balance needs have moved. It lists
   * where a move may still begin to, which is not where stock or joins have failed.
   */
  readonly rebalancing?: readonly string[];
  /** The fingerprints of its last few templates, by which a revert is known. Left out if none. */
  readonly earlierTemplates?: readonly string[];
  /** The last few changes of user data that a run has begun, accepted or not. Left out if none. */
  readonly attemptedChanges?: readonly UserDataChange[];
  /** Of the Hetzner token that its last run used. */
  readonly tokenFingerprint?: string;
  /** The URN of the resource that declares it. Release 0.1.0 stored none. */
  readonly owner?: string;
  /** This and the rest are only for a group with a controller, which acts only once this is set. */
  readonly clusterUid?: string;
  /** It rises with each `up` that has other settings or another template. */
  readonly revision?: number;
  /** The id of a server that is in no group, by which a group that uses nothing else knows its project. */
  readonly landmark?: number;
  /** The keys of the labels and taints whose values nothing may show. Left out if none. */
  readonly secretKeys?: readonly string[];
  /** Left out when there is none. */
  readonly backOff?: BackOffs;
  /** Its deletion has begun, and no `up` has run since. */
  readonly deleting?: boolean;
}

/** What the ConfigMap of a group's record holds. */
export type StoredGroup =
  | { readonly id: string; readonly record: GroupRecord }
  | { readonly id: string; readonly record?: undefined; readonly fault: "newer" | "damaged" };

/** The record as its ConfigMap has it. These keys are stored: never change one. */
interface StoredRecord extends Omit<GroupRecord, "pendingReplacements" | "undeclared"> {
  readonly owed: readonly PendingReplacement[];
  readonly withdrawn: Undeclared;
}

const texts = z.array(z.string());
const labels = z.record(z.string(), z.string());
const storedRecord = z.looseObject({
  id: z.string(),
  settings: z.looseObject({ nodeLabels: labels, serverLabels: labels, taints: z.array(z.any()) }),
  template: z.looseObject({ userDataHash: z.string(), offers: z.array(z.any()).min(1) }),
  owed: z.array(z.looseObject({ serverId: z.number() })),
  displaced: z
    .array(
      z.object({ workload: z.looseObject({}), ready: z.number(), serverIds: z.array(z.number()) }),
    )
    .optional(),
  earlierTemplates: texts.optional(),
  secretKeys: texts.optional(),
  withdrawn: z.object({ nodeLabels: texts, taints: texts, serverLabels: texts }),
});

/** An `up` brings settings of its own. A controller has only these, and must not trip over them. */
const wholeSettings = z.looseObject({
  minSize: z.number(),
  rollingUpdate: z.looseObject({ healthChecks: z.array(z.looseObject({})).optional() }),
  controller: z.looseObject({}).optional(),
  maintenanceWindows: z
    .array(z.looseObject({ schedule: z.string(), durationMs: z.number(), timeZone: z.string() }))
    .optional(),
});

export function writeGroupRecord({
  pendingReplacements,
  undeclared,
  ...rest
}: GroupRecord): string {
  const stored: StoredRecord = { ...rest, owed: pendingReplacements, withdrawn: undeclared };
  return JSON.stringify(stored);
}

/** A record that is missing or damaged reads as none, and the next `up` writes it anew. */
export function readGroupRecord(text: string | undefined): GroupRecord | undefined {
  const json = parse(text);
  if (isNewer(json)) {
    throw new CodedError(
      "newer-release",
      `the record of ${String(json?.id)} in kube-system was written by a newer release of ` +
        `pulumi-hcloud-nodegroup. Nothing was changed. Upgrade the package.`,
    );
  }
  return recordIn(json);
}

/** The same for a reader that goes on with other groups. It never throws. */
export function readStoredGroup(id: string, text: string | undefined): StoredGroup {
  const json = parse(text);
  if (isNewer(json)) return { id, fault: "newer" };
  const record = recordIn(json);
  // A copy of the ConfigMap under another name is no second group.
  const isWhole = record?.id === id && wholeSettings.safeParse(record.settings).success;
  return isWhole ? { id, record } : { id, fault: "damaged" };
}

type Parsed = { readonly formatVersion?: unknown; readonly id?: unknown } | null;

function parse(text: string | undefined): Parsed {
  try {
    return JSON.parse(text ?? "") as Parsed;
  } catch {
    return null;
  }
}

const isNewer = (json: Parsed): boolean => Number(json?.formatVersion) > 1;

function recordIn(json: Parsed): GroupRecord | undefined {
  if (!storedRecord.safeParse(json).success) return undefined;
  const {
    owed,
    withdrawn,
    attemptedChanges,
    backOff: backOffs,
    rebalancing,
    ...rest
  } = json as StoredRecord;
  const { userDataChanges, ...template } = rest.template;
  const [changes, attempted] = [userDataChanges, attemptedChanges].map(readUserDataChanges);
  const backOff = readBackOffs(backOffs);
  return {
    ...rest,
    template: { ...template, ...(changes && { userDataChanges: changes }) },
    ...(attempted && { attemptedChanges: attempted }),
    ...(backOff && { backOff }),
    ...(texts.safeParse(rebalancing).success && { rebalancing }),
    pendingReplacements: owed,
    undeclared: withdrawn,
  };
}
