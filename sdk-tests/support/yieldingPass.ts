// One call of `reconcile()` as a controller makes it, with none of a controller around it.

import { openProject } from "../../src/clients/hetzner/project";
import { KubernetesClient } from "../../src/clients/kubernetes/client";
import { getRolloutStatus } from "../../src/clients/kubernetes/rolloutStatus";
import { reasonsHiding } from "../../src/messages/report";
import type { Progress } from "../../src/reconcile/events";
import type { GroupEvent } from "../../src/reconcile/groupEvents";
import { reconcile, type ReconcileOptions } from "../../src/reconcile/reconcile";
import type { Transport } from "../../src/testing";
import { BIGGER, running, type TestGroup } from "./group";
import type { Args, World } from "./virtualStack";

export const BACKGROUND = { controller: { install: false }, rollingUpdate: { background: true } };

function clientsOf({ clock, hetzner, kubernetes, random }: World, isDead = () => false) {
  const mortal =
    (transport: Transport): Transport =>
    (request) =>
      isDead() ? new Promise(() => undefined) : transport(request);
  const authorization = `Bearer ${kubernetes.token}`;
  const authorized: Transport = (request) =>
    kubernetes.transport({ ...request, headers: { ...request.headers, authorization } });
  return {
    hetzner: openProject(mortal(hetzner.transport), hetzner.token, clock),
    kubernetes: new KubernetesClient(mortal(authorized), clock),
    randomText: (length: number) => random.string(length),
  };
}

/** Starts a pass on what the group's last `up` has saved. */
export function startPass({ world, stack }: TestGroup, options: Partial<ReconcileOptions> = {}) {
  const { settings, template, userData } = stack.serverGroup!.outputs;
  const progress: Progress[] = [];
  const events: GroupEvent[] = [];
  let isDead = false;
  const clients = clientsOf(world, () => isDead);
  const result = reconcile({ id: stack.groupId, settings, template }, clients, {
    mode: "rollout",
    userData,
    yields: true,
    runner: { command: "the controller" },
    report: { progress: (each) => void progress.push(each), warn: () => undefined },
    publish: (event) => void events.push(event),
    describeReason: reasonsHiding(),
    ...options,
  });
  result.catch(() => undefined);
  return { result, progress, events, kill: () => void (isDead = true) };
}

export const pass = (group: TestGroup, options?: Partial<ReconcileOptions>) =>
  group.clock.run(startPass(group, options).result);

/** A group with an app, whose `up` to `BIGGER` has returned after the canary. */
export async function afterCanary(args: Args, world?: World, name?: string) {
  const rollingUpdate = { ...BACKGROUND.rollingUpdate, ...args.rollingUpdate };
  const group = await running({ ...BACKGROUND, ...args, rollingUpdate }, world, name);
  const app = group.stack.name;
  await group.addApp({ name: app, nodeSelector: { "hcloud-nodegroup/name": app } });
  await group.up(BIGGER);
  return group;
}

export const statusOf = async ({ world, id }: TestGroup) =>
  (await world.clock.run(getRolloutStatus(clientsOf(world).kubernetes, id)))!;

export const outdatedIn = ({ members }: TestGroup) =>
  members.filter(({ serverType }) => serverType.name !== BIGGER.serverType);
