// Ways in which the servers of a new template join the cluster, and then do not serve.

import { expect } from "chai";
import type { Node, Pod } from "../../src/testing/kubernetes";
import { BIGGER, type TestGroup } from "./group";

export const CNI_TAINT = { key: "node.cilium.io/agent-not-ready", effect: "NoSchedule" } as const;

const isBigger = ({ hetzner }: TestGroup, name = "") =>
  hetzner.server(name)?.serverType.name === BIGGER.serverType;

/** Calls back as each Node of the bigger type registers. */
export function onBiggerNode(group: TestGroup, act: (name: string, node: Node) => unknown) {
  return group.kubernetes.onChange(({ kind, type, object }: any) => {
    const { name } = object.metadata;
    if (kind === "Node" && type === "ADDED" && isBigger(group, name)) {
      group.clock.after(0, () => act(name, group.kubernetes.node(name)!));
    }
  });
}

export function addTaint({ kubernetes }: TestGroup, name: string, taint: object) {
  const taints = [...(kubernetes.node(name)?.spec?.taints ?? []), taint];
  kubernetes.patchNode(name, { spec: { taints } });
}

export function crashOnBigger(group: TestGroup, app = "web") {
  group.kubernetes.faults.crash = ({ metadata, spec }: Pod) =>
    metadata.labels?.app === app && isBigger(group, spec.nodeName);
}

/** Each node of the bigger type dies this long after it turns Ready. */
export function dieAfter(group: TestGroup, ms: number) {
  const { kubernetes, clock, machines, hetzner } = group;
  onBiggerNode(group, async (name) => {
    await kubernetes.until(() => kubernetes.isReady(name));
    clock.after(ms, () => hetzner.server(name) && void machines.kill(name));
  });
}

/** The group is as it was before the roll, and so is its app. */
export async function expectRolledBack(group: TestGroup, replicas = group.old.length) {
  expect(group.members).to.deep.equal(group.old);
  await group.clock.advance(60_000);
  for (const server of group.old) {
    expect(group.node(server)).to.deep.include({ cordoned: false, taints: [] });
  }
  expect(group.kubernetes.availableReplicas("web")).to.equal(replicas);
}
