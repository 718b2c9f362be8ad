import { expect } from "chai";
import { describeEdit } from "../../../src/messages/changes";
import type { GroupRecord } from "../../../src/model/groupRecord";
import { Annotation, Label, TaintKey } from "../../../src/model/keys";
import type { Node, NodePatch } from "../../../src/model/kubernetes";
import type { Labels, Taint } from "../../../src/model/types";
import { nodeEdit, type NodeRole } from "../../../src/plan/nodeEdits";

const gpu: Taint = { key: "gpu", value: "a", effect: "NoSchedule" };
const evicting: Taint = { key: "evict", effect: "NoExecute" };
const foreign: Taint = { key: "theirs", effect: "NoSchedule" };
const steering: Taint = { key: TaintKey.outdated, effect: "PreferNoSchedule" };
const unlabeled: Taint = { key: TaintKey.unlabeled, effect: "NoSchedule" };

const shield = { [Annotation.shielded]: "true", [Annotation.scaleDownDisabled]: "true" };
const excluded = { [Label.excludeFromLoadBalancers]: "" };
const retiring = (marks: string | null) => ({ [Annotation.retiring]: marks }) as Labels;
const owning = (labels: Labels = {}, taints: string[] = []) => ({
  [Annotation.owned]: JSON.stringify({ group: "workers", labels, taints }),
});

/** By default a Node has a provider id, and records that the group has put nothing on it. */
type NodeSketch = { labels?: Labels; annotations?: Labels } & Node["spec"];

function node({ labels, annotations = owning(), ...spec }: NodeSketch = {}): Node {
  return {
    metadata: { name: "a", labels, annotations },
    spec: { providerID: "hcloud://7", ...spec },
  };
}

interface GroupSketch {
  nodeLabels?: Labels;
  taints?: Taint[];
  onceDeclared?: { nodeLabels: string[]; taints: string[] };
}

function group({ nodeLabels = {}, taints = [], onceDeclared }: GroupSketch = {}): GroupRecord {
  const undeclared = { nodeLabels: [], taints: [], serverLabels: [], ...onceDeclared };
  return { id: "workers", settings: { nodeLabels, taints }, undeclared } as unknown as GroupRecord;
}

type EditSketch = NodePatch["metadata"] & NodePatch["spec"] & { changes?: string[] };

function edit({ labels = {}, annotations = {}, changes = [], ...spec }: EditSketch) {
  return { patch: { metadata: { labels, annotations }, spec }, changes };
}

describe("nodeEdit", () => {
  const staying: NodeRole = {
    serverId: 7,
    going: false,
    shielded: false,
    upToDate: true,
    rolling: false,
  };

  const cases: {
    rule: string;
    node?: NodeSketch;
    group?: GroupSketch;
    role?: Partial<NodeRole>;
    /** Left out when the Node must be left alone. */
    edit?: EditSketch;
  }[] = [
    {
      rule: "leaves a Node alone that has what the group declares",
      node: {
        labels: { tier: "web" },
        taints: [gpu],
        annotations: owning({ tier: "web" }, ["gpu=a:NoSchedule"]),
      },
      group: { nodeLabels: { tier: "web" }, taints: [gpu] },
    },
    {
      rule: "leaves the labels and taints of others alone",
      node: { labels: { theirs: "1" }, taints: [foreign] },
    },
    {
      rule: "adds a declared label, and records it as the group's",
      group: { nodeLabels: { tier: "web" } },
      edit: {
        labels: { tier: "web" },
        annotations: owning({ tier: "web" }),
        changes: ["add label tier=web"],
      },
    },
    {
      rule: "corrects a declared label that has another value",
      node: { labels: { tier: "" }, annotations: owning({ tier: "web" }) },
      group: { nodeLabels: { tier: "web" } },
      edit: { labels: { tier: "web" }, changes: ["change label tier  → web"] },
    },
    {
      rule: "removes a label of the group's that is no longer declared",
      node: { labels: { tier: "web" }, annotations: owning({ tier: "web" }) },
      edit: { labels: { tier: null }, annotations: owning(), changes: ["remove label tier=web"] },
    },
    {
      rule: "keeps such a label when someone has given it another value",
      node: { labels: { tier: "mine" }, annotations: owning({ tier: "web" }) },
      edit: { annotations: owning() },
    },
    {
      rule: "removes what the group once declared from a Node with no record",
      node: { labels: { tier: "web" }, taints: [gpu], annotations: {} },
      group: { onceDeclared: { nodeLabels: ["tier=web"], taints: ["gpu=a:NoSchedule"] } },
      edit: {
        labels: { tier: null },
        taints: [],
        annotations: owning(),
        changes: ["remove label tier=web", "remove taint gpu=a:NoSchedule"],
      },
    },
    {
      rule: "trusts a Node's own record over what the group once declared",
      node: { labels: { tier: "web" }, taints: [gpu] },
      group: { onceDeclared: { nodeLabels: ["tier=web"], taints: ["gpu=a:NoSchedule"] } },
    },
    {
      rule: "records labels in sorted order, so that reordering them changes nothing",
      node: { labels: { a: "1", b: "2" }, annotations: owning({ a: "1", b: "2" }) },
      group: { nodeLabels: { b: "2", a: "1" } },
    },
    {
      rule: "adds a declared taint beside those of others",
      node: { taints: [foreign] },
      group: { taints: [gpu] },
      edit: {
        taints: [foreign, gpu],
        annotations: owning({}, ["gpu=a:NoSchedule"]),
        changes: ["add taint gpu=a:NoSchedule"],
      },
    },
    {
      rule: "removes a taint of the group's that is no longer declared",
      node: { taints: [gpu, foreign], annotations: owning({}, ["gpu=a:NoSchedule"]) },
      edit: {
        taints: [foreign],
        annotations: owning(),
        changes: ["remove taint gpu=a:NoSchedule"],
      },
    },
    {
      rule: "replaces anyone's taint that has the key and effect of a declared one",
      node: { taints: [{ ...gpu, value: "b" }] },
      group: { taints: [gpu] },
      edit: {
        taints: [gpu],
        annotations: owning({}, ["gpu=a:NoSchedule"]),
        changes: ["remove taint gpu=b:NoSchedule", "add taint gpu=a:NoSchedule"],
      },
    },
    {
      rule: "lifts the taint that waits for the labeler",
      node: { taints: [unlabeled] },
      edit: { taints: [], changes: [`remove taint ${TaintKey.unlabeled}:NoSchedule`] },
    },
    {
      rule: "adds a NoExecute taint to an up-to-date node",
      group: { taints: [evicting] },
      edit: {
        taints: [evicting],
        annotations: owning({}, ["evict:NoExecute"]),
        changes: ["add taint evict:NoExecute"],
      },
    },
    {
      rule: "holds a NoExecute taint back from an outdated node",
      group: { taints: [evicting] },
      role: { upToDate: false },
    },
    {
      rule: "keeps a NoExecute taint that an outdated node already has",
      node: { taints: [evicting], annotations: owning({}, ["evict:NoExecute"]) },
      group: { taints: [evicting] },
      role: { upToDate: false },
    },
    {
      rule: "steers pods away from a node that is going, once the roll is under way",
      role: { going: true, rolling: true },
      edit: { taints: [steering], changes: [`add taint ${TaintKey.outdated}:PreferNoSchedule`] },
    },
    { rule: "does not steer before the roll is under way", role: { going: true } },
    {
      rule: "keeps the steering taint of an interrupted roll",
      node: { taints: [steering] },
      role: { going: true },
    },
    {
      rule: "stops steering when the node stays after all",
      node: { taints: [steering] },
      role: { rolling: true },
      edit: { taints: [], changes: [`remove taint ${TaintKey.outdated}:PreferNoSchedule`] },
    },
    {
      rule: "records the server's id on a Node with no provider id",
      node: { providerID: undefined },
      edit: { annotations: { [Annotation.server]: "7" } },
    },
    {
      rule: "records the server's id only once",
      node: { providerID: undefined, annotations: { ...owning(), [Annotation.server]: "7" } },
    },
    {
      rule: "shields a successor against scale-down",
      role: { shielded: true },
      edit: { annotations: shield },
    },
    {
      rule: "does not claim a shield that someone else raised",
      node: { annotations: { ...owning(), [Annotation.scaleDownDisabled]: "true" } },
      role: { shielded: true },
    },
    {
      rule: "lifts its own shield when the node needs it no longer",
      node: { annotations: { ...owning(), ...shield } },
      edit: {
        annotations: { [Annotation.shielded]: null, [Annotation.scaleDownDisabled]: null },
        changes: ["lift its shield against scale-down"],
      },
    },
    {
      rule: "does not lift a shield that someone else raised",
      node: { annotations: { ...owning(), [Annotation.scaleDownDisabled]: "true" } },
    },
    {
      rule: "puts a node back in service when its drain is called off",
      node: {
        labels: excluded,
        unschedulable: true,
        annotations: { ...owning(), ...retiring("draining,cordoned,excluded") },
      },
      edit: {
        labels: { [Label.excludeFromLoadBalancers]: null },
        unschedulable: false,
        annotations: retiring(null),
        changes: ["put it back in service after an interrupted drain"],
      },
    },
    {
      rule: "keeps a cordon and an exclusion that were there before the drain",
      node: {
        labels: excluded,
        unschedulable: true,
        annotations: { ...owning(), ...retiring("draining") },
      },
      edit: {
        annotations: retiring(null),
        changes: ["put it back in service after an interrupted drain"],
      },
    },
    {
      rule: "keeps a node cordoned that is still going",
      node: { unschedulable: true, annotations: { ...owning(), ...retiring("draining,cordoned") } },
      role: { going: true },
    },
  ];

  for (const { rule, ...given } of cases) {
    it(rule, () => {
      const actual = nodeEdit(node(given.node), group(given.group), { ...staying, ...given.role });
      const inWords = actual && { ...actual, changes: actual.changes.map(describeEdit) };
      expect(inWords).to.deep.equal(given.edit && edit(given.edit));
    });
  }
});
