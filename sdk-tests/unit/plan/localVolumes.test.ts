import { expect } from "chai";
import type { NodeSelectorTerm, PersistentVolumeClaim } from "../../../src/model/volumes";
import { claimsOn, findLocalVolumes } from "../../../src/plan/localVolumes";
import { member } from "../../support/planner";

const HOSTNAME = "kubernetes.io/hostname";
const among = (key: string, ...values: string[]) => ({ key, operator: "In", values });
const onHost = (...values: string[]) => ({ matchExpressions: [among(HOSTNAME, ...values)] });

describe("a server's local volumes", () => {
  const { server } = member({ id: 1 });
  const node = { metadata: { name: "node", labels: { [HOSTNAME]: "host" } } };
  const owner = (kind: string, name: string) => [{ kind, name, controller: true }];

  const cases: {
    rule: string;
    terms?: NodeSelectorTerm[];
    phase?: string;
    ownerReferences?: PersistentVolumeClaim["metadata"]["ownerReferences"];
    hasNode?: false;
    counts: boolean;
  }[] = [
    {
      rule: "include one with affinity to its hostname label",
      terms: [onHost("host")],
      counts: true,
    },
    {
      rule: "leave out one whose hostname is only its Node's name",
      terms: [onHost("node")],
      counts: false,
    },
    {
      rule: "include one with affinity to its Node's name as a field",
      terms: [{ matchFields: [among("metadata.name", "node")] }],
      counts: true,
    },
    {
      rule: "include one whose term has further requirements",
      terms: [{ matchExpressions: [among("zone", "a", "b"), among(HOSTNAME, "host")] }],
      counts: true,
    },
    {
      rule: "include one on its name once its Node is gone",
      terms: [onHost("s1")],
      hasNode: false,
      counts: true,
    },
    { rule: "leave out one with no affinity", counts: false },
    { rule: "leave out one that two hosts can mount", terms: [onHost("host", "b")], counts: false },
    {
      rule: "leave out one with a term for another host",
      terms: [onHost("host"), onHost("b")],
      counts: false,
    },
    {
      rule: "leave out one that only excludes the host",
      terms: [{ matchExpressions: [{ key: HOSTNAME, operator: "NotIn", values: ["host"] }] }],
      counts: false,
    },
    {
      rule: "leave out a Hetzner volume, which is tied to a location",
      terms: [{ matchExpressions: [among("csi.hetzner.cloud/location", "nbg1")] }],
      counts: false,
    },
    {
      rule: "leave out one that is released",
      terms: [onHost("host")],
      phase: "Released",
      counts: false,
    },
    {
      rule: "leave out an ephemeral claim's",
      terms: [onHost("host")],
      ownerReferences: owner("Pod", "pg-0"),
      counts: false,
    },
    {
      rule: "include one whose claim an operator owns",
      terms: [onHost("host")],
      ownerReferences: owner("Cluster", "pg"),
      counts: true,
    },
  ];

  for (const { rule, terms, phase = "Bound", ownerReferences, hasNode = true, counts } of cases) {
    it(rule, () => {
      const claimRef = { namespace: "db", name: "pg-0-data" };
      const nodeAffinity = terms && { required: { nodeSelectorTerms: terms } };
      const volumes = findLocalVolumes(
        [{ spec: { claimRef, nodeAffinity }, status: { phase } }],
        [{ metadata: { ...claimRef, ownerReferences } }],
      );
      const claims = claimsOn({ server, node: hasNode ? node : undefined }, volumes);
      expect(claims).to.deep.equal(counts ? ["db/pg-0-data"] : []);
    });
  }
});
