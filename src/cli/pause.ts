// `pause` and `resume`. They take no lease, which a roll may hold, and ask nothing of Hetzner.

import { liftPause, setPause } from "../clients/kubernetes/pause";
import { HOLDS } from "../messages/changes";
import { describePause, resumeCommand } from "../messages/pause";
import { MAX_PAUSE_REASON } from "../model/pause";
import { openCluster } from "./connect";
import { UsageError, type ClusterOptions, type Context } from "./context";
import { recordEvent } from "./events";
import { selectOneGroup } from "./select";

export interface PauseOptions extends ClusterOptions {
  readonly reason?: string;
}

export async function pause(context: Context, word: string, options: PauseOptions): Promise<void> {
  const { terminal } = context;
  const reason = options.reason?.trim();
  if (reason !== undefined && [...reason].length > MAX_PAUSE_REASON) {
    throw new UsageError(`--reason is over the limit of ${MAX_PAUSE_REASON} characters.`);
  }
  const cluster = await openCluster(context, options);
  const group = selectOneGroup(cluster, word);
  const { id } = group;

  const { pause, isNew } = await setPause(cluster.client, id, reason);
  terminal.print(isNew ? `${id} paused` : describePause(id, pause));
  terminal.info(
    `A roll that is running stops at its next safe point, and no server is replaced or repaired ` +
      `until you run ${resumeCommand(id)}.`,
  );
  const event = { reason: "Paused", note: pause.reason } as const;
  if (isNew) await recordEvent(terminal, cluster.client, group, event);
}

export async function resume(
  context: Context,
  word: string,
  options: ClusterOptions,
): Promise<void> {
  const { terminal } = context;
  const cluster = await openCluster(context, options);
  const group = selectOneGroup(cluster, word);
  const { id, settings } = group;

  const wasPaused = await liftPause(cluster.client, id);
  terminal.print(wasPaused ? `${id} resumed` : `${id} has no pause to lift`);
  if (settings.rollingUpdate.paused) {
    terminal.warn(
      `${id} still replaces nothing, because ${HOLDS.paused}. Remove that from the program, ` +
        `then run pulumi up.`,
    );
  } else if (settings.controller) {
    terminal.info("The controller goes on with the roll, within any maintenance windows.");
  } else {
    terminal.info(
      "Run pulumi up to go on with the roll. One that is still running goes on itself.",
    );
  }
  if (wasPaused) await recordEvent(terminal, cluster.client, group, { reason: "Resumed" });
}
