// The warning of a rename that has no alias. The plugin is not told when the program has declared
// its last group, so one that looks renamed waits until no other has come for a while.

import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { SECOND } from "../clients/clock";
import { settle } from "../components/inputs";
import type { NodeGroup } from "../components/nodeGroup";
import { warn } from "../components/notify";
import { findRenamedGroups } from "../components/renameWatch";
import { describeWarning } from "../messages/warnings";
import { UNKNOWN } from "../model/unknown";

/** For a program to declare the groups that were waiting for the last one. */
const QUIET_TIME = 2 * SECOND;

const OLDER_ENGINES = " (Pulumi before 3.217 ignores the aliases of a plugin's component)";

export class RenameWarnings {
  private readonly previews: Promise<unknown>[] = [];

  /** Resolves once the group has had its warning, if it needs one. It never rejects. */
  async watch(group: NodeGroup): Promise<void> {
    if (!pulumi.runtime.isDryRun()) return;
    const previewed = settle([group.groupId, group.lastRollout]) as Promise<unknown[]>;
    this.previews.push(previewed);
    // A refusal, of this group or of another, is reported through its resources.
    await previewed
      .then(([id]) => (id === UNKNOWN ? this.warnIfRenamed(group) : undefined))
      .catch(() => undefined);
  }

  private async warnIfRenamed(group: NodeGroup): Promise<void> {
    if (!(await findRenamedGroups()).has(group)) return;
    await this.quiet();
    const rename = (await findRenamedGroups()).get(group);
    if (!rename) return;
    const message = describeWarning({ kind: "renamed without alias", ...rename });
    await warn(group, "renamed-without-alias", message + OLDER_ENGINES);
  }

  private async quiet(): Promise<void> {
    const { length } = this.previews;
    await Promise.all(this.previews);
    await sleep(QUIET_TIME);
    if (this.previews.length > length) await this.quiet();
  }
}
