// Where the engine's calls come in and go out: JSON only, errors in the user's terms, no secrets.

import type * as pulumi from "@pulumi/pulumi";
import { failureNotice } from "../automation/notices";
import { hasCode, HetznerError } from "../clients/hetzner/errors";
import { KubernetesError } from "../clients/kubernetes/client";
import { waitForCluster } from "../clients/kubernetes/cluster";
import { sameJson } from "../model/json";
import { describeError } from "../messages/failures";
import { describeEvent } from "../messages/groupEvents";
import { hideSecrets, hideValues } from "../messages/secrets";
import type { Clients } from "../reconcile/context";
import { rootCause } from "../reconcile/failures";
import { recordEvents, type EventOutlet } from "../reconcile/recordEvents";
import { CodedError, InvalidArgsError, NodeGroupError } from "../model/errors";
import type { GroupSettings } from "../model/types";
import { isKnown, type MaybeUnknown } from "../model/unknown";
import type { GroupLog, Host, Session } from "./host";
import { STATE_VERSION, type CallInputs, type CommonInputs } from "./state";

/** The engine takes no `undefined`, and hands over `null` for a secret that is not set. */
export function plain<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_, each: unknown) => each ?? undefined) as T;
}

/** Whether any input differs from the saved outputs, but for those ignored. */
export function differs(saved: object, inputs: object, ignored: readonly string[]): boolean {
  const keys = new Set([...Object.keys(saved), ...Object.keys(inputs)]);
  for (const key of ["__provider", "__internal", ...ignored]) keys.delete(key);
  const at = (object: object, key: string): unknown => (object as Record<string, unknown>)[key];
  return [...keys].some((key) => !sameJson(at(saved, key), at(inputs, key)));
}

export function nameOf({ componentUrn }: Received): string {
  const [, , type, ...name] = componentUrn.split("::");
  const noun = type?.endsWith(":ClusterAutoscaler") ? "cluster autoscaler" : "node group";
  return `${noun} "${name.join("::")}"`;
}

/** Any resource's inputs, as a preview or an `up` has them. */
type Received = MaybeUnknown<CallInputs> & {
  readonly userData?: string;
  readonly joinToken?: string;
  readonly secretKeys?: readonly string[];
};

/** Runs one of the engine's calls in a session of its own. */
export async function serve<T>(
  host: Host,
  received: Received,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const props = plain(received);
  const redact = redactorFor(host, props);
  const log = host.logFor(props.componentUrn, redact);
  try {
    if (Number(props.stateVersion) > STATE_VERSION) {
      throw new CodedError(
        "newer-release",
        "its state was written by a newer release of pulumi-hcloud-nodegroup. Nothing was changed. Upgrade the package.",
      );
    }
    const result = await host.queue.duringCall(props.componentUrn, () =>
      host.run(props, log, (session) => work(onBehalfOf(props, host, session))),
    );
    return result === undefined ? result : plain(result);
  } catch (error) {
    const message = explain(error, nameOf(props));
    log.notify(failureNotice(error, message));
    if (describeError(error) === undefined) throw new Error(redact(message));
    throw Object.assign(new NodeGroupError(redact(message)), { stack: "" });
  } finally {
    await log.flush();
  }
}

/** Adds what the group's leases say of the run, and the group's place among the stack's. */
function onBehalfOf({ componentUrn }: Received, host: Host, session: Session): Session {
  const [stack, project] = componentUrn.replace("urn:pulumi:", "").split("::");
  const runner = { command: `pulumi on ${project}/${stack}`, user: host.world.user?.() };
  const place = host.queue.placeOf(componentUrn);
  return { ...session, controls: { ...session.controls, runner, place } };
}

function redactorFor(host: Host, props: Received): (text: string) => string {
  const secrets = [
    props.userData,
    props.kubeconfig,
    props.joinToken,
    props.hcloudToken,
    host.environmentToken,
  ].filter((secret): secret is string => secret !== undefined && isKnown(secret));
  return (text) => hideValues(hideSecrets(text, secrets), props.secretKeys);
}

/** Logs from a call that needs no session. */
export async function tell(
  host: Host,
  props: Received,
  say: (log: GroupLog) => void,
): Promise<void> {
  const log = host.logFor(props.componentUrn, redactorFor(host, plain(props)));
  say(log);
  await log.flush();
}

/** Runs a call that may change a group's servers, and records its Kubernetes Events. */
export function serveRun<T>(
  host: Host,
  received: CommonInputs,
  groupId: string,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  return serve(host, received, (session) => {
    const { clients, controls } = session;
    const props = plain(received);
    const redact = redactorFor(host, props);
    const outlet: EventOutlet = {
      recorder: host.recorderFor(props),
      kubernetes: clients.kubernetes,
      report: controls.report,
      describe: (event) => redact(describeEvent(event)),
    };
    return recordEvents(outlet, { id: groupId, settings: props.settings }, (publish) =>
      work({ ...session, controls: { ...controls, publish } }),
    );
  });
}

/** Delete and refresh run on saved outputs, whose token may have been revoked since. */
export function withSavedToken<T>(
  host: Host,
  saved: CommonInputs,
  work: (session: Session) => Promise<T>,
): (session: Session) => Promise<T> {
  return async (session) => {
    try {
      return await work(session);
    } catch (error) {
      const hcloudToken = host.environmentToken;
      const hasOther = saved.hcloudToken && hcloudToken && hcloudToken !== saved.hcloudToken;
      if (!hasCode(rootCause(error), "unauthorized") || !hasOther) throw error;
      session.log.warn(
        "the saved Hetzner token is refused, so HCLOUD_TOKEN is used",
        "saved-token-refused",
      );
      return host.run({ ...plain(saved), hcloudToken }, session.log, ({ clients }) =>
        work({ ...session, clients }),
      );
    }
  };
}

export function serveSaved<T>(
  host: Host,
  saved: CommonInputs,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  return serve(host, saved, withSavedToken(host, saved, work));
}

/** A `check` that throws gets a stack trace printed, so what is wrong is returned instead. */
export async function serveCheck<T extends object>(
  host: Host,
  news: Received,
  work: (session: Session) => Promise<T>,
): Promise<pulumi.dynamic.CheckResult<T>> {
  try {
    return { inputs: await host.queue.duringCheck(serve(host, news, work)) };
  } catch (error) {
    if (!(error instanceof NodeGroupError)) throw error;
    // With a property named, the engine would print its value.
    return { failures: [{ property: "", reason: error.message }] };
  }
}

function explain(error: unknown, subject: string): string {
  if (error instanceof InvalidArgsError) return new InvalidArgsError(subject, error.issues).message;
  const cause = rootCause(error);
  const text = describeError(error);
  if (text === undefined) {
    const detail = cause instanceof Error ? (cause.stack ?? cause.message) : String(cause);
    return `${subject}: unexpected failure, which is a bug to report: ${detail}`;
  }
  const isOutage = cause instanceof HetznerError || cause instanceof KubernetesError;
  return `${subject}: ${text}${isOutage ? " It stopped there, and running the command again resumes it." : ""}`;
}

/** In a stack that also creates the control plane, the API server may still be starting. */
export function reachCluster(
  { clients, controls }: Session,
  { rollingUpdate }: GroupSettings,
): Promise<string> {
  const signal = AbortSignal.any([controls.signal, controls.stop].flatMap((each) => each ?? []));
  return waitForCluster(clients.kubernetes.with({ signal }), rollingUpdate.joinTimeoutMs, (error) =>
    controls.report.progress({ kind: "awaiting cluster", error }),
  );
}

/** A preview asks the cluster once more after a failure, and then does without. */
export function impatient(clients: Clients): Clients {
  return { ...clients, kubernetes: clients.kubernetes.with({ patienceMs: 2000 }) };
}
