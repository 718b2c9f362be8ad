import { expect } from "chai";
import fc from "fast-check";
import { explainPod, type GroupFit, type GroupShape } from "../../src/explain/explain";
import { parseQuantity } from "../../src/explain/quantity";
import { type ControlPlane, startControlPlane } from "../support/controlPlane";
import { eventually } from "../support/eventually";

// Each case is one pod and one Node, kept from the others by a label. The real controller places
// the DaemonSets, and the real scheduler the pods.
const SEED = Number(process.env.SEED ?? 1);
const CASES = 300;
const GPU = "example.com/gpu";
const OVERHEAD = { cpu: "120m", memory: "90M" };
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

const pick = fc.constantFrom;
const sometimes = <T>(arbitrary: fc.Arbitrary<T>, outOf = 4) =>
  fc
    .integer({ min: 1, max: outOf })
    .chain((roll) => (roll === 1 ? arbitrary : fc.constant(undefined)));

const groups = fc.record({
  offer: pick(
    { serverType: "cx33", location: "nbg1", architecture: "x86", cores: 4, memory: 8, disk: 80 },
    { serverType: "cpx42", location: "hel1", architecture: "x86", cores: 8, memory: 16, disk: 320 },
    { serverType: "cax31", location: "nbg1", architecture: "arm", cores: 8, memory: 16, disk: 160 },
  ),
  nodeLabels: fc.record(
    { type: pick("arc", "arc", "web", ""), rank: pick("5", "10", "010", "high") },
    { requiredKeys: [] },
  ),
  taints: fc.subarray(
    [
      { key: "type", value: "arc", effect: "NoSchedule" },
      { key: "dedicated", effect: "NoExecute" },
      { key: "spot", value: "true", effect: "PreferNoSchedule" },
    ] as const as GroupShape["taints"][number][],
    { maxLength: 1 },
  ),
  externalCloudProvider: fc.boolean(),
});

const expressions = pick<object[]>(
  { key: "type", operator: "In", values: ["arc", ""] },
  { key: "type", operator: "NotIn", values: ["web"] },
  { key: "type", operator: "Exists" },
  { key: "rank", operator: "DoesNotExist" },
  { key: "rank", operator: "Gt", values: ["5"] },
  { key: "rank", operator: "Lt", values: ["10"] },
  { key: "kubernetes.io/arch", operator: "In", values: ["arm64"] },
  { key: "kubernetes.io/hostname", operator: "Exists" },
  { key: "topology.kubernetes.io/region", operator: "NotIn", values: ["hel1"] },
);
const terms = fc.record({
  matchExpressions: fc.array(expressions, { maxLength: 2 }),
  matchFields: sometimes(
    pick("In", "NotIn").map((operator) => [{ key: "metadata.name", operator, values: ["old"] }]),
  ),
});

const amounts = fc.record({
  cpu: sometimes(pick<(string | number)[]>(0, 0.1, 0.0005, "250m", ".5", 1, "1500000u"), 2),
  memory: sometimes(
    pick<(string | number)[]>("0.1Gi", "129e6", "512Mi", "1.5G", 1000000, "100m"),
    2,
  ),
  "ephemeral-storage": sometimes(pick("500M", "2Gi", "1E9")),
});
const containers = fc
  .oneof(
    amounts.map((requests) => ({ requests })),
    amounts.map((limits) => ({ limits })),
    amounts.map((requests) => ({ requests, limits: { memory: "2Gi" } })),
    sometimes(
      pick({ limits: { [GPU]: 1 } }, { limits: { memory: "1Gi", "hugepages-2Mi": "4Mi" } }),
      2,
    ),
  )
  .map((resources) => ({ resources }));

const podSpecs = fc.record({
  containers: fc.array(containers, { minLength: 1, maxLength: 2 }),
  initContainers: fc.array(
    fc
      .tuple(containers, pick("Always", undefined))
      .map(([init, restartPolicy]) => ({ ...init, restartPolicy })),
    { maxLength: 3 },
  ),
  resources: sometimes(
    pick<object[]>({ requests: { cpu: 6.5 } }, { limits: { cpu: 7, memory: "9Gi" } }),
    6,
  ),
  overhead: sometimes(fc.constant(OVERHEAD)),
  nodeSelector: sometimes(
    pick<object[]>(
      { type: "arc" },
      { type: "" },
      { "kubernetes.io/os": "linux" },
      { "kubernetes.io/arch": "amd64" },
      { "kubernetes.io/arch": "arm64" },
      { "node.kubernetes.io/instance-type": "cx33" },
    ),
    3,
  ),
  affinity: sometimes(
    fc
      .oneof(
        {
          weight: 4,
          arbitrary: fc
            .array(terms, { minLength: 1, maxLength: 3 })
            .map((nodeSelectorTerms) => ({ [REQUIRED]: { nodeSelectorTerms } })),
        },
        {
          weight: 1,
          arbitrary: expressions.map((expression) => ({
            preferredDuringSchedulingIgnoredDuringExecution: [
              { weight: 1, preference: { matchExpressions: [expression] } },
            ],
          })),
        },
      )
      .map((nodeAffinity) => ({ nodeAffinity })),
    2,
  ),
  tolerations: fc.subarray<object>([
    { key: "type", value: "arc" },
    { key: "type", value: "web", effect: "NoSchedule" },
    { key: "type", operator: "Exists", effect: "NoExecute" },
    { key: "dedicated", operator: "Equal", effect: "NoExecute" },
    { operator: "Exists", effect: "NoSchedule" },
  ]),
  topologySpreadConstraints: sometimes(
    fc.constant([{ maxSkew: 1, topologyKey: "rack", whenUnsatisfiable: "ScheduleAnyway" }]),
  ),
});

/** How a node is cut down to what `explainPod` says is needed, to catch an error of one unit. */
const squeezes = fc.record({
  resource: pick("cpu", "memory", "ephemeral-storage", GPU, "hugepages-2Mi", "pods"),
  room: pick("capacity", "exact", "exact", "short", "short", "short"),
});

const daemonSet = (name: string, resources: object, spec: object) => ({
  apiVersion: "apps/v1",
  kind: "DaemonSet",
  metadata: { name, namespace: "default" },
  spec: {
    selector: { matchLabels: { name } },
    template: {
      metadata: { labels: { name } },
      spec: { containers: [{ name, image: name, resources }], ...spec },
    },
  },
});
const DAEMON_SETS = [
  daemonSet("logs", { requests: { cpu: "150m", memory: "200Mi", "ephemeral-storage": "1Gi" } }, {}),
  daemonSet(
    "cache",
    { limits: { cpu: 0.3, memory: "0.3Gi" } },
    { nodeSelector: { type: "arc" }, tolerations: [{ operator: "Exists" }] },
  ),
  daemonSet(
    "arm",
    { requests: { memory: "64M" } },
    {
      affinity: {
        nodeAffinity: {
          [REQUIRED]: {
            nodeSelectorTerms: [
              {
                matchExpressions: [
                  { key: "kubernetes.io/arch", operator: "NotIn", values: ["amd64"] },
                ],
              },
            ],
          },
        },
      },
      tolerations: [{ key: "dedicated", operator: "Exists" }],
      initContainers: [{ name: "init", image: "init", resources: { requests: { cpu: "200m" } } }],
    },
  ),
  daemonSet("huge", { requests: { cpu: 64 } }, { nodeSelector: { type: "web", rank: "5" } }),
];

const capacity = ({ offer }: GroupShape) => ({
  cpu: `${offer.cores}`,
  memory: `${offer.memory}Gi`,
  "ephemeral-storage": `${offer.disk}Gi`,
  pods: "110",
});

function generateCases() {
  const samples = fc.sample(fc.tuple(groups, podSpecs, squeezes), {
    seed: SEED,
    numRuns: CASES,
    unbiased: true,
  });
  return samples.map(([shape, spec, { resource, room }], index) => {
    const name = `case-${index}`;
    const named = (prefix: string) => (container: object, i: number) => ({
      ...container,
      name: prefix + i,
      image: "app",
    });
    // The trip through JSON drops what is undefined.
    const pod = JSON.parse(
      JSON.stringify({
        kind: "Pod",
        metadata: { name, labels: { role: "case" } },
        spec: {
          ...spec,
          containers: spec.containers.map(named("app-")),
          initContainers: spec.initContainers.map(named("init-")),
          nodeSelector: { ...spec.nodeSelector, case: name },
          runtimeClassName: spec.overhead && "heavy",
        },
      }),
    );
    let group: GroupShape = {
      ...shape,
      name,
      size: 0,
      nodeLabels: { ...shape.nodeLabels, case: name },
    };

    if (room !== "capacity") {
      const roomy: Record<string, string> = {
        ...capacity(group),
        [GPU]: "4",
        "hugepages-2Mi": "1Gi",
      };
      const {
        requests,
        groups: [fit],
      } = explainPod(pod, [{ ...group, allocatable: roomy }], DAEMON_SETS);
      const needed = Object.entries(roomy).map(([key, amount]) => {
        const requested = parseQuantity(requests[key] ?? "0");
        const byDaemonSets = parseQuantity(amount) - parseQuantity(fit!.free[key]!);
        const isShort = room === "short" && key === resource && requested > 0n;
        const shortfall = isShort ? parseQuantity(key === "cpu" ? "1m" : "1") : 0n;
        return [key, `${byDaemonSets + requested - shortfall}m`];
      });
      group = { ...group, allocatable: Object.fromEntries(needed) };
    }
    return { name, pod, group, fit: explainPod(pod, [group], DAEMON_SETS).groups[0]! };
  });
}

/** The Node that the kubelet and the cloud controller would make of a group's new server. */
function nodeOf(group: GroupShape) {
  const { name, offer } = group;
  const labels = {
    "kubernetes.io/hostname": name,
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": offer.architecture === "arm" ? "arm64" : "amd64",
    ...group.nodeLabels,
    ...(group.externalCloudProvider && {
      "node.kubernetes.io/instance-type": offer.serverType,
      "topology.kubernetes.io/region": offer.location,
    }),
  };
  const allocatable = group.allocatable ?? capacity(group);
  return {
    metadata: { name, labels },
    spec: { taints: group.taints },
    status: { capacity: allocatable, allocatable, conditions: [{ type: "Ready", status: "True" }] },
  };
}

const PLACEMENT = ["node-selector", "node-affinity", "architecture", "taint"];

/** What the scheduler should report as lacking. It looks only once the pod may go on the node. */
function expectedShortages({ reasons }: GroupFit) {
  if (reasons.some(({ code }) => PLACEMENT.includes(code))) return [];
  return reasons.map(({ message }) => /requests \S+ (\S+),/.exec(message)?.[1] ?? "pods").sort();
}

describe(`explainPod against kube-scheduler (seed ${SEED})`, function () {
  this.timeout(600_000);
  const cases = generateCases();
  let cluster: ControlPlane;
  let pods: any[];

  const list = async (path: string): Promise<any[]> =>
    (await cluster.request("GET", path)).body.items;
  const refusal = (pod: any): string | undefined =>
    pod.status.conditions?.find(({ reason }: any) => reason === "Unschedulable")?.message;

  async function create(path: string, objects: object[]) {
    for (const object of objects) {
      const { status, body } = await cluster.request("POST", path, object);
      expect(status, body.message).to.equal(201);
    }
  }

  async function untilPodsAreJudged() {
    await eventually(async () => {
      pods = await list("/api/v1/namespaces/default/pods");
      expect(pods.filter((pod) => !pod.spec.nodeName && !refusal(pod)).length).to.equal(0);
    });
  }

  before(async () => {
    cluster = await startControlPlane();
    await create("/apis/node.k8s.io/v1/runtimeclasses", [
      { metadata: { name: "heavy" }, handler: "heavy", overhead: { podFixed: OVERHEAD } },
    ]);
    await create(
      "/api/v1/nodes",
      cases.map(({ group }) => nodeOf(group)),
    );
    await eventually(async () => {
      const taints = (await list("/api/v1/nodes")).flatMap(({ spec }) => spec.taints ?? []);
      expect(taints.map(({ key }) => key)).not.to.include("node.kubernetes.io/not-ready");
    });

    const daemonSets = "/apis/apps/v1/namespaces/default/daemonsets";
    await create(daemonSets, DAEMON_SETS);
    await eventually(async () => {
      for (const { status } of await list(daemonSets)) {
        expect(status.currentNumberScheduled)
          .to.equal(status.desiredNumberScheduled)
          .and.be.above(0);
      }
    });
    await untilPodsAreJudged();

    await create(
      "/api/v1/namespaces/default/pods",
      cases.map(({ pod }) => pod),
    );
    await untilPodsAreJudged();
  });

  after(() => cluster?.stop());

  it("is tried on many fits, and on each kind of misfit with no other to hide behind", () => {
    const verdicts = cases.map(({ fit }) => fit.reasons.map(({ code }) => code).join() || "fits");
    const count = (verdict: string) => verdicts.filter((other) => other === verdict).length;
    expect(count("fits")).to.be.within(CASES / 5, CASES / 2);
    for (const code of [
      ...PLACEMENT,
      "cpu",
      "memory",
      "ephemeral-storage",
      "extended-resource",
      "pods",
    ]) {
      expect(count(code), code).to.be.at.least(3);
    }
  });

  it("names the DaemonSets that run on each node", () => {
    for (const { name, fit } of cases) {
      const running = pods
        .filter(({ metadata, spec }) => spec.nodeName === name && metadata.ownerReferences)
        .map(({ metadata }) => `default/${metadata.labels.name}`);
      expect(fit.daemonSets, name).to.have.members(running);
    }
  });

  it("says that a pod fits exactly when it is scheduled, and lacks the same resources", () => {
    for (const { name, pod, group, fit } of cases) {
      const live = pods.find(({ metadata }) => metadata.name === name);
      const shortages = [
        ...(refusal(live) ?? "").matchAll(/1 (?:Insufficient|Too many) (\S+)[,.]/g),
      ];
      expect(
        { fits: fit.fits, shortages: expectedShortages(fit) },
        JSON.stringify({ pod, group, reasons: fit.reasons, scheduler: refusal(live) }),
      ).to.deep.equal({
        fits: live.spec.nodeName === name,
        shortages: shortages.map(([, resource]) => resource).sort(),
      });
    }
  });
});
