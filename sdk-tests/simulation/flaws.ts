// Templates whose servers join the cluster, and then do not serve. A flaw lasts as long as its type
// or its image.

import { Random, type SimulatedServer } from "../../src/testing";
import { CNI_TAINT } from "../support/badTemplates";
import type { World } from "../support/virtualStack";
import type { InvariantChecker } from "./invariantChecker";
import { APP } from "./workloadChecker";

export const FLAWS = [
  "keeps a taint",
  "is cordoned",
  "is under pressure",
  "daemons crash",
  "pods crash",
  "has no room",
  "dies",
] as const;

export type Flaw = (typeof FLAWS)[number];

export const FLAWED_TYPE = "cpx42";
export const FLAWED_IMAGE = "debian-13";

/** Whether it has the scenario's flaw, if there is one. */
export const hasFlawedTemplate = (server?: SimulatedServer) =>
  server?.serverType.name === FLAWED_TYPE || server?.image.name === FLAWED_IMAGE;

export function injectFlaw(flaw: Flaw, world: World, checker: InvariantChecker, seed: number) {
  const { kubernetes, hetzner, machines, clock } = world;
  const random = new Random(seed + 3);
  checker.isFlawInjected = true;
  const isFlawed = (name = "") => hasFlawedTemplate(hetzner.server(name));
  const report = (name: string, status: object) =>
    kubernetes.systemTransport({
      method: "PATCH",
      path: `/api/v1/nodes/${name}/status`,
      headers: { "content-type": "application/merge-patch+json" },
      body: JSON.stringify({ status }),
    });

  const crashing = { "daemons crash": "logs", "pods crash": APP }[flaw as string];
  kubernetes.faults.crash = ({ metadata, spec }) =>
    metadata.labels?.app === crashing && isFlawed(spec.nodeName);

  const spoil = (name: string) => {
    const node = kubernetes.node(name);
    if (!node) return;
    const taints = [...(node.spec?.taints ?? []), CNI_TAINT];
    const pressure = { type: "DiskPressure", status: "True" };
    if (flaw === "keeps a taint") kubernetes.patchNode(name, { spec: { taints } });
    if (flaw === "is cordoned") kubernetes.patchNode(name, { spec: { unschedulable: true } });
    if (flaw === "has no room") void report(name, { allocatable: { pods: "1" } });
    if (flaw === "is under pressure")
      void report(name, { conditions: [...(node.status?.conditions ?? []), pressure] });
    if (flaw === "dies") clock.after(random.int(500, 20_000), () => die(name));
  };
  const die = (name: string) => {
    if (machines.get(name)?.state !== "joined" || !isFlawed(name)) return;
    checker.note(`flaw: ${name} dies`);
    checker.nodeGoesDown();
    void machines.kill(name);
  };
  kubernetes.onChange(({ kind, type, object: { metadata } }) => {
    if (kind === "Node" && type === "ADDED" && isFlawed(metadata.name))
      clock.after(0, () => spoil(metadata.name));
  });
}
