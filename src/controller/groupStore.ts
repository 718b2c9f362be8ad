import { SECOND } from "../clients/clock";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { CONFIG_MAPS, type ConfigMap } from "../clients/kubernetes/configMaps";
import { readEnrollment } from "../clients/kubernetes/enrollments";
import { storedGroupIn } from "../clients/kubernetes/groupRecords";
import { ListWatch } from "../clients/kubernetes/listWatch";
import { groupPausedBy } from "../clients/kubernetes/pause";
import { rolloutStatusIn } from "../clients/kubernetes/rolloutStatus";
import type { GroupRecord, StoredGroup } from "../model/groupRecord";
import { sameJson } from "../model/json";
import { Label } from "../model/keys";
import { standingOf, type Unserved } from "../plan/served";

/** For a user who may not watch ConfigMaps. */
const POLL_EVERY = 15 * SECOND;

/** Which groups a controller looks after. With neither, it is all that have `controller`. */
export interface Scope {
  /** Those that have joined this installation. */
  readonly installation?: string;
  /** Those with one of these ids. */
  readonly groupIds?: readonly string[];
}

export interface ServedGroup {
  readonly record: GroupRecord;
  readonly isPaused: boolean;
  /** The fingerprint of the template, while the roll's status says that a run is rolling to it. */
  readonly rollingTo?: string;
}

export interface Groups {
  readonly served: ReadonlyMap<string, ServedGroup>;
  readonly unserved: ReadonlyMap<string, Unserved>;
}

/** What one ConfigMap says of a group. */
interface Part extends Partial<Omit<ServedGroup, "record">> {
  readonly groupId: string;
  readonly stored?: StoredGroup;
  readonly installation?: string;
}

/**
 * What the groups keep in `kube-system`. No label selector matches all of it, and a pause needs no
 * label, so one watch follows the namespace's ConfigMaps and drops the others.
 */
export class GroupStore {
  /** By the ConfigMap's name. */
  private readonly parts = new Map<string, Part>();
  private readonly source: ListWatch<ConfigMap, [string, Part | undefined]>;
  private hasNews = false;

  constructor(
    client: KubernetesClient,
    private readonly scope: Scope,
  ) {
    const replace = (listed: readonly [string, Part | undefined][]): void => {
      const names = new Set(listed.map(([name]) => name));
      for (const name of this.parts.keys()) if (!names.has(name)) this.set(name, undefined);
      for (const entry of listed) this.set(...entry);
    };
    this.source = new ListWatch(
      client,
      CONFIG_MAPS,
      {
        trim: (map) => [map.metadata.name, partIn(map)],
        replace,
        store: (entry) => this.set(...entry),
        forget: ({ metadata }) => this.set(metadata.name, undefined),
      },
      POLL_EVERY,
    );
  }

  load(): Promise<void> {
    return this.source.load();
  }

  watch(onChange: () => void, watchSeconds: number): Promise<never> {
    return this.source.watch(() => {
      if (this.hasNews) onChange();
      this.hasNews = false;
    }, watchSeconds);
  }

  /** Those in its scope, by id. */
  current(): Groups {
    const { installation, groupIds } = this.scope;
    const groups = new Map<string, Part>(groupIds?.map((groupId) => [groupId, { groupId }]));
    for (const part of this.parts.values()) {
      if (groupIds && !groups.has(part.groupId)) continue;
      groups.set(part.groupId, { ...groups.get(part.groupId), ...part });
    }

    const served = new Map<string, ServedGroup>();
    const unserved = new Map<string, Unserved>();
    for (const [id, { stored, isPaused = false, rollingTo, ...group }] of groups) {
      if (installation !== undefined && group.installation !== installation) continue;
      const standing = standingOf(stored);
      if (standing.isServed) {
        served.set(id, { record: standing.record, isPaused, rollingTo });
        continue;
      }
      const { isServed, ...why } = standing;
      const wantsOne = why.why !== "no record" && why.why !== "no controller";
      if (wantsOne || groupIds) unserved.set(id, why);
    }
    return { served, unserved };
  }

  private set(name: string, part: Part | undefined): void {
    if (sameJson(this.parts.get(name), part)) return;
    this.hasNews = true;
    if (part) this.parts.set(name, part);
    else this.parts.delete(name);
  }
}

function partIn(map: ConfigMap): Part | undefined {
  const { name, labels = {} } = map.metadata;
  if (Label.summary in labels) return { groupId: name, stored: storedGroupIn(map) };
  const paused = groupPausedBy(name);
  if (paused) return { groupId: paused, isPaused: true };
  const enrollment = readEnrollment(map);
  if (enrollment) return { groupId: enrollment.groupId, installation: enrollment.installation };

  const status = Label.rolloutStatus in labels ? rolloutStatusIn(map) : undefined;
  const isRolling = status?.state === "running" && !status.isCanary;
  return isRolling ? { groupId: status.groupId, rollingTo: status.template } : undefined;
}
