import { SECOND, type Clock } from "../clients/clock";
import type { KubernetesClient } from "../clients/kubernetes/client";
import { EventRecorder } from "../clients/kubernetes/events";
import { DURATION, LeaseObserver } from "../clients/kubernetes/leaseObserver";
import { describeOwnEvent } from "../messages/controller";
import { describeReason } from "../messages/reasons";
import { hideSecrets, hideValues } from "../messages/secrets";
import type { GroupRecord } from "../model/groupRecord";
import { groupLease } from "../model/objectNames";
import type { Runner } from "../model/runner";
import type { Clients } from "../reconcile/context";
import type { Progress, Reporter } from "../reconcile/events";
import type { GroupEvent, Publish } from "../reconcile/groupEvents";
import { reconcileRecorded, type PassOutcome } from "../reconcile/recorded";
import { recordEvents } from "../reconcile/recordEvents";
import { Yielded } from "../reconcile/takeover";
import type { GroupNews } from "./observer";

const COMPONENT = "hcloud-nodegroup-controller";
/** By then, the lease of a run that was killed has lapsed. */
const GIVES_UP_TURN_AFTER = DURATION + 10 * SECOND;

export interface PassOptions {
  /** What its leases tell a person who finds them held. */
  readonly runner: Runner;
  /** The Node that the controller itself runs on. */
  readonly ownNode?: string;
}

export interface PassControls extends PassOptions {
  readonly signal: AbortSignal;
  readonly tell: (news: GroupNews) => void;
  /** Whether to wait for the cluster's turn while this run has it. By default it waits for any. */
  readonly waitsFor?: (holder: string) => boolean;
}

/** One pass, with its Events. It never rejects, and has no outcome if `signal` has stopped it. */
export async function runPass(
  record: GroupRecord,
  clients: Clients,
  controls: PassControls,
): Promise<PassOutcome | undefined> {
  const { runner, ownNode, tell, waitsFor = () => true } = controls;
  let read: { record: GroupRecord; userData?: string } = { record };
  const redact = (text: string): string =>
    hideValues(hideSecrets(text, [read.userData ?? ""]), read.record.secretKeys);

  let outcome: PassOutcome | undefined;
  const ending = new AbortController();
  const stop = (): void => ending.abort(controls.signal.reason);
  const limitWait = turnWaitLimit(clients.kubernetes.clock, waitsFor, ({ holder, runner }) => {
    outcome = { kind: "skipped", why: "busy", holder, runner };
    ending.abort(new Yielded(holder));
  });
  const report: Reporter = {
    progress: (progress) => {
      tell({ kind: "progress", progress });
      limitWait(progress);
    },
    warn: (warning) => tell({ kind: "warning", warning }),
  };

  const { signal } = ending;
  const kubernetes = clients.kubernetes.with({ signal });
  if (controls.signal.aborted) stop();
  controls.signal.addEventListener("abort", stop);
  await withEvents(record, kubernetes, { ...controls, redact }, async (publish) => {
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
    ).catch(() => outcome);
    // So that it becomes an Event.
    if (outcome?.kind === "failed") throw outcome.error;
  });
  controls.signal.removeEventListener("abort", stop);
  return outcome;
}

/** Writes what `work` publishes, and the failure that it ends in. It never rejects. */
export async function withEvents(
  record: GroupRecord,
  kubernetes: KubernetesClient,
  { runner, tell, redact }: PassControls & { readonly redact?: (text: string) => string },
  work: (publish: Publish) => Promise<void>,
): Promise<void> {
  const report: Reporter = {
    progress: () => undefined,
    warn: (warning) => tell({ kind: "warning", warning }),
  };
  const describe = (event: GroupEvent): string => {
    tell({ kind: "event", event });
    const text = describeOwnEvent(event);
    return redact ? redact(text) : hideValues(text, record.secretKeys);
  };
  // A new one each time, since a recorder gives up for good when it is refused.
  const source = { component: COMPONENT, instance: runner.user };
  const recorder = new EventRecorder(kubernetes.clock, source);
  await recordEvents({ recorder, kubernetes, report, describe }, record, work).catch(() => {});
  recorder.close();
}

/** Takes a pass's progress, and calls `giveUp` once it has waited too long for its turn. */
function turnWaitLimit(
  clock: Clock,
  waitsFor: (holder: string) => boolean,
  giveUp: (wait: Progress & { kind: "awaiting lease" }) => void,
): (progress: Progress) => void {
  let since: number | undefined;
  return (progress) => {
    const isKeptWaiting = progress.kind === "awaiting lease" && !waitsFor(progress.holder);
    since = isKeptWaiting ? (since ?? clock.now()) : undefined;
    if (isKeptWaiting && clock.now() - (since ?? 0) >= GIVES_UP_TURN_AFTER) giveUp(progress);
  };
}

/** Whether another run has the group. */
export const wasPreempted = (outcome: PassOutcome): boolean =>
  outcome.kind === "skipped" && (outcome.why === "busy" || outcome.why === "yielded");

/** Waits until the group's lease is free. It has lapsed if its holder was killed. */
export async function awaitFreeLease(
  kubernetes: KubernetesClient,
  groupId: string,
): Promise<"released" | "lapsed"> {
  const observer = new LeaseObserver(kubernetes, groupLease(groupId));
  try {
    await observer.read();
    while (observer.lease && !observer.hasStoodStill) await observer.next();
    return observer.lease ? "lapsed" : "released";
  } finally {
    observer.stop();
  }
}
