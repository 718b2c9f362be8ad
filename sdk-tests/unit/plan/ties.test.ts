import { expect } from "chai";
import type { KubernetesClient } from "../../../src/clients/kubernetes/client";
import type { Pod } from "../../../src/model/kubernetes";
import type { PersistentVolume } from "../../../src/model/volumes";
import { readTiedNodes } from "../../../src/reconcile/tieReader";

const REGION = "topology.kubernetes.io/region";

const terms = (key: string, operator: string, ...values: string[]) => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }],
});
const needing = (...term: Parameters<typeof terms>): Pod["spec"] => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms(...term) } },
});
const CLAIMING = { volumes: [{ persistentVolumeClaim: { claimName: "db" } }] };
const claimRef = { namespace: "default", name: "db" };
const ZONAL = {
  spec: { claimRef, nodeAffinity: { required: terms("csi.hetzner.cloud/location", "In", "nbg1") } },
};

async function isTied(spec: Pod["spec"], volumes?: PersistentVolume[], owner = "ReplicaSet") {
  const ownerReferences = [{ kind: owner, controller: true }];
  const pod = {
    metadata: { namespace: "default", ownerReferences },
    spec: { ...spec, nodeName: "a" },
  };
  const client = {
    scan: async (_path: string, _query: object, onPage: (page: object[]) => void) => onPage([pod]),
    listIfAllowed: async () => volumes,
  };
  return (await readTiedNodes(client as unknown as KubernetesClient, ["fsn1", "nbg1"])).has("a");
}

describe("a node in a group with locations", () => {
  const cases: [boolean, string, ...Parameters<typeof isTied>][] = [
    [true, "selects its zone", { nodeSelector: { "topology.kubernetes.io/zone": "nbg1-dc3" } }],
    [true, "shuns another of them", needing(REGION, "NotIn", "fsn1")],
    [true, "has a zonal volume, attached or not", CLAIMING, [ZONAL]],
    [true, "has a claim, if volumes may not be listed", CLAIMING],
    [false, "has a volume that any node can mount", CLAIMING, [{ spec: { claimRef } }]],
    [false, "allows all of them", needing(REGION, "In", "fsn1", "hel1", "nbg1")],
    [false, "selects something else", { nodeSelector: { role: "web" } }],
    [false, "belongs to a DaemonSet", needing(REGION, "In", "nbg1"), [], "DaemonSet"],
  ];
  for (const [expected, rule, ...given] of cases) {
    it(`is ${expected ? "" : "not "}tied by a pod that ${rule}`, async () => {
      expect(await isTied(...given)).to.equal(expected);
    });
  }
});
