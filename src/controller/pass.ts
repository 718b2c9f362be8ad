import type { KubernetesClient } from "../clients/kubernetes/client";
import { EventRecorder } from "../clients/kubernetes/events";
import { LeaseObserver } from "../clients/kubernetes/leaseObserver";
import { describeOwnEvent } from "../messages/controller";
import { describeReason } from "../messages/reasons";
import { hideSecrets, hideValues } from "../messages/secrets";
import type { GroupRecord } from "../model/groupRecord";
import { groupLease } from "../model/objectNames";
import type { Runner } from "../model/runner";
import type { Clients } from "../reconcile/context";
import type { Reporter } from "../reconcile/events";
import type { GroupEvent } from "../reconcile/groupEvents";
import { reconcileRecorded, type PassOutcome } from "../reconcile/recorded";
import { recordEvents } from "../reconcile/recordEvents";
import type { GroupNews } from "./observer";

const COMPONENT = "hcloud-nodegroup-controller";

export interface PassOptions {
  /** What its leases tell a person who finds them held. */
  readonly runner: Runner;
  /** The Node that the controller itself runs on. */
  readonly ownNode?: string;
}

interface Controls extends PassOptions {
  readonly signal: AbortSignal;
  readonly tell: (news: GroupNews) => void;
}

/** One pass, with its Events. It never rejects, and has no outcome if `signal` has stopped it. */
export async function runPass(
  record: GroupRecord,
  clients: Clients,
  { runner, ownNode, signal, tell }: Controls,
): Promise<PassOutcome | undefined> {
  const kubernetes = clients.kubernetes.with({ signal });
  const report: Reporter = {
    progress: (progress) => tell({ kind: "progress", progress }),
    warn: (warning) => tell({ kind: "warning", warning }),
  };
  let read: { record: GroupRecord; userData?: string } = { record };
  const redact = (text: string): string =>
    hideValues(hideSecrets(text, [read.userData ?? ""]), read.record.secretKeys);
  const describe = (event: GroupEvent): string => {
    tell({ kind: "event", event });
    return redact(describeOwnEvent(event));
  };

  // One for each pass, since a recorder gives up for good when it is refused.
  const recorder = new EventRecorder(kubernetes.clock, {
    component: COMPONENT,
    instance: runner.user,
  });
  let outcome: PassOutcome | undefined;
  await recordEvents({ recorder, kubernetes, report, describe }, record, async (publish) => {
    outcome = await reconcileRecorded(
      record.id,
      { ...clients, kubernetes },
      {
        report,
        publish,
        signal,
        runner,
        ownNode,
        yields: true,
        onRead: (latest) => {
          read = latest;
          tell({ kind: "pass read", redact });
        },
        describeReason: (reason) => redact(describeReason(reason)),
      },
    ).catch(() => undefined);
    // So that it becomes an Event.
    if (outcome?.kind === "failed") throw outcome.error;
  }).catch(() => undefined);
  recorder.close();
  return outcome;
}

/** Whether another run has the group. */
export const wasPreempted = (outcome: PassOutcome): boolean =>
  outcome.kind === "skipped" && (outcome.why === "busy" || outcome.why === "yielded");

/** Waits until the group's lease is released, or lapses. It takes nothing. */
export async function awaitRelease(kubernetes: KubernetesClient, groupId: string): Promise<void> {
  const observer = new LeaseObserver(kubernetes, groupLease(groupId));
  try {
    await observer.read();
    while (observer.lease && !observer.hasStoodStill) await observer.next();
  } finally {
    observer.stop();
  }
}
