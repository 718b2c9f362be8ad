// Passes of a controller, one at a time and with no loop around them.

import { openProject } from "../../src/clients/hetzner/project";
import { KubernetesClient } from "../../src/clients/kubernetes/client";
import type { Clients } from "../../src/reconcile/context";
import type { GroupEvent } from "../../src/reconcile/groupEvents";
import { previewRecorded, reconcileRecorded } from "../../src/reconcile/recorded";
import type { RecordedOptions } from "../../src/reconcile/recorded";
import type { TestGroup } from "./group";

const HOME = "/api/v1/namespaces/kube-system";

/** As a process that has just started has them. */
export function freshClients({ world }: TestGroup, token = world.hetzner.token): Clients {
  const { clock, hetzner, kubernetes, random } = world;
  const authorization = `Bearer ${kubernetes.token}`;
  return {
    hetzner: openProject(hetzner.transport, token, clock),
    kubernetes: new KubernetesClient(
      (request) =>
        kubernetes.transport({ ...request, headers: { ...request.headers, authorization } }),
      clock,
    ),
    randomText: (length) => random.string(length),
  };
}

type Options = Partial<RecordedOptions> & { token?: string; id?: string };

/** It does not drive the clock. */
export async function startPass(group: TestGroup, { token, id, ...options }: Options = {}) {
  const events: GroupEvent[] = [];
  const outcome = await reconcileRecorded(id ?? group.id, freshClients(group, token), {
    report: { progress: () => undefined, warn: () => undefined },
    publish: (event) => events.push(event),
    ...options,
  });
  return { ...(outcome as any), events };
}

export const pass = (group: TestGroup, options?: Options) =>
  group.clock.run(startPass(group, options));

export const dryRun = (group: TestGroup): Promise<any> =>
  group.clock.run(previewRecorded(group.id, freshClients(group)));

function call(group: TestGroup, method: "GET" | "PUT" | "DELETE", path: string, body?: object) {
  const request = { method, path: `${HOME}/${path}`, body, expect: [404] };
  return group.clock.run(freshClients(group).kubernetes.call(request));
}

const recordMap = ({ kubernetes, id }: TestGroup) =>
  kubernetes.configMaps().find(({ metadata }) => metadata.name === id)!;

/** The record's JSON. */
export const storedRecord = (group: TestGroup) =>
  JSON.parse(recordMap(group).data!["summary.json"]);

export async function editRecord(group: TestGroup, edit: (record: any) => void) {
  const record = storedRecord(group);
  edit(record);
  const data = { "summary.json": JSON.stringify(record) };
  await call(group, "PUT", `configmaps/${group.id}`, { ...recordMap(group), data });
}

export async function storedUserData(group: TestGroup, id = group.id) {
  const { json } = await call(group, "GET", `secrets/${id}.user-data`);
  const encoded = (json as any).data?.["user-data"];
  return encoded === undefined ? undefined : Buffer.from(encoded, "base64").toString();
}

export const deleteSecret = (group: TestGroup) =>
  call(group, "DELETE", `secrets/${group.id}.user-data`);
