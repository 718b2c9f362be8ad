// Kubernetes Events, written as client-go's recorder does: in the background, and best effort.

import { randomBytes } from "node:crypto";
import type { ObjectMeta } from "../../model/kubernetes";
import type { Labels } from "../../model/types";
import { SECOND, type Clock } from "../clock";
import { sharedAbortController } from "../concurrency";
import { isForbidden, type KubernetesClient } from "./client";

/** A Node's Events may be here if they have an `eventTime`, so one Role covers all of a group's. */
const NAMESPACE = "kube-system";
const NAMESPACE_PATH = `/api/v1/namespaces/${NAMESPACE}`;
/** The API server refuses a longer one. */
const MAX_MESSAGE_BYTES = 1024;
const MAX_QUEUED = 1000;
const WRITES_AT_ONCE = 4;
const PATIENCE = 10 * SECOND;
/** It leaves a provider that is shutting down the time to release its leases. */
const FLUSH_TIMEOUT = 2 * SECOND;

export interface EventDraft {
  readonly groupId: string;
  /** The Node that it is about, which need not exist. Otherwise it is the group's ConfigMap. */
  readonly node?: string;
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
  readonly labels: Labels;
}

/** Who reports an Event. */
export interface EventSource {
  readonly component: string;
  /** Such as a pod's name. The group's id stands in for it. */
  readonly instance?: string;
}

interface Entry {
  readonly client: KubernetesClient;
  readonly draft: EventDraft;
  /** By the cluster's clock. */
  readonly microseconds: number;
  readonly onForbidden: () => void;
}

/** Writes one cluster's Events. Nothing that goes wrong with them reaches the caller. */
export class EventRecorder {
  private readonly queue: Entry[] = [];
  private readonly writers = new Set<Promise<void>>();
  private readonly controller = sharedAbortController();
  /** Tells its names from those that another process gives out in the same microsecond. */
  private readonly suffix = randomBytes(2).toString("hex");
  private lastMicroseconds = 0;

  constructor(
    private readonly clock: Clock,
    private readonly source: EventSource = { component: "hcloud-nodegroup" },
  ) {}

  /** The first 403 calls `onForbidden`, and closes the recorder. */
  record(client: KubernetesClient, draft: EventDraft, onForbidden: () => void): void {
    if (this.controller.signal.aborted) return;
    const now = Math.floor(1000 * client.remoteClock.now());
    const microseconds = Math.max(now, this.lastMicroseconds + 1);
    this.lastMicroseconds = microseconds;
    const entry = { client, draft, microseconds, onForbidden };
    // A failure comes last, so it would be the first to be lost to a full queue or a short flush.
    if (draft.type === "Warning") this.queue.unshift(entry);
    else this.queue.push(entry);
    this.queue.splice(MAX_QUEUED);
    this.writeNext();
  }

  /** Waits briefly for what is queued. */
  async flush(): Promise<void> {
    let cancel: (() => void) | undefined;
    const timeout = new Promise<"late">((resolve) => {
      cancel = this.clock.after(FLUSH_TIMEOUT, () => resolve("late"));
    });
    while (this.writers.size > 0) {
      if ((await Promise.race([timeout, ...this.writers])) === "late") break;
    }
    cancel?.();
  }

  /** Drops what is left, so that no request keeps the process alive. */
  close(): void {
    this.queue.length = 0;
    this.controller.abort();
  }

  private writeNext(): void {
    const entry = this.writers.size < WRITES_AT_ONCE && this.queue.shift();
    if (!entry) return;
    const writer = this.write(entry).then(() => {
      this.writers.delete(writer);
      this.writeNext();
    });
    this.writers.add(writer);
  }

  private async write({ draft, microseconds, onForbidden, ...entry }: Entry): Promise<void> {
    const { signal } = this.controller;
    const client = entry.client.with({ signal, patienceMs: PATIENCE });
    const { groupId, node, type, reason, message, labels } = draft;
    const { component, instance = groupId } = this.source;
    const time = new Date(Math.floor(microseconds / 1000)).toISOString();
    const second = `${time.slice(0, 19)}Z`;
    const body = {
      apiVersion: "v1",
      kind: "Event",
      // Lists are sorted by name, so a group's Events come in the order in which they happened.
      metadata: { name: `${groupId}.${microseconds.toString(16)}${this.suffix}`, labels },
      involvedObject: node ? nodeReference(node) : await recordReference(client, groupId),
      type,
      reason,
      action: reason,
      message: shorten(message),
      reportingComponent: component,
      reportingInstance: instance,
      eventTime: time.replace("Z", `${String(microseconds % 1000).padStart(3, "0")}Z`),
      // kubectl describe sorts by these older fields, and many tools read no others.
      source: { component },
      firstTimestamp: second,
      lastTimestamp: second,
      count: 1,
    };
    try {
      // 409 answers the repeat of a write whose reply was lost.
      await client.call({ method: "POST", path: `${NAMESPACE_PATH}/events`, body, expect: [409] });
    } catch (error) {
      if (!isForbidden(error) || signal.aborted) return;
      this.close();
      onForbidden();
    }
  }
}

/** The name stands for the uid, as with the kubelet: kubectl finds that, and it is known sooner. */
function nodeReference(name: string): object {
  return { apiVersion: "v1", kind: "Node", name, uid: name };
}

/** kubectl describe looks for the uid. A group that has no record has none. */
async function recordReference(client: KubernetesClient, name: string): Promise<object> {
  const path = `${NAMESPACE_PATH}/configmaps/${name}`;
  const record = await client.get<{ metadata: ObjectMeta }>(path).catch(() => undefined);
  const uid = record?.metadata.uid;
  return { apiVersion: "v1", kind: "ConfigMap", namespace: NAMESPACE, name, uid };
}

function shorten(message: string): string {
  if (Buffer.byteLength(message) <= MAX_MESSAGE_BYTES) return message;
  const room = new Uint8Array(MAX_MESSAGE_BYTES - Buffer.byteLength("…"));
  return `${message.slice(0, new TextEncoder().encodeInto(message, room).read)}…`;
}
