import { expect } from "chai";
import fc from "fast-check";
import { explainPod, type GroupShape } from "../../../src/explain/explain";
import { formatQuantity, isQuantity, parseQuantity } from "../../../src/explain/quantity";
import { NodeGroupError } from "../../../src/model/errors";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const offer = {
  serverType: "cpx32",
  location: "nbg1",
  architecture: "x86",
  cores: 4,
  memory: 8,
  disk: 160,
} as const;
const group = (more: Partial<GroupShape> = {}): GroupShape => ({
  name: "workers",
  nodeLabels: {},
  taints: [],
  offer,
  size: 0,
  ...more,
});
const asking = (requests: object, more: object = {}) => ({ resources: { requests }, ...more });
const pod = (spec: object = {}) => ({ kind: "Pod", spec: { containers: [{}], ...spec } });
const daemonSet = (name: string, requests: object, spec: object = {}) => ({
  kind: "DaemonSet",
  metadata: { name, namespace: "kube-system" },
  spec: { template: { spec: { containers: [asking(requests)], ...spec } } },
});
const affinity = (...nodeSelectorTerms: object[]) => ({
  affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } },
});
const is = (key: string, operator: string, ...values: unknown[]) => ({ key, operator, values });
const all = (...matchExpressions: object[]) => ({ matchExpressions });
const fit = (spec: object, more: Partial<GroupShape> = {}, daemonSets: object[] = []) =>
  explainPod(pod(spec), [group(more)], daemonSets).groups[0]!;

describe("explainPod", () => {
  describe("on a CI runner", () => {
    const runner = pod({
      nodeSelector: { type: "arc" },
      tolerations: [{ key: "type", operator: "Equal", value: "arc", effect: "NoSchedule" }],
      containers: [asking({ cpu: "3000m" })],
      initContainers: [asking({ cpu: 2 })],
      topologySpreadConstraints: [{ topologyKey: "rack", whenUnsatisfiable: "ScheduleAnyway" }],
    });
    const {
      groups: [arc, limited],
      notJudged,
    } = explainPod(
      runner,
      [
        group({
          nodeLabels: { type: "arc" },
          taints: [{ key: "type", value: "arc", effect: "NoSchedule" }],
        }),
        group({
          taints: [{ key: "class", value: "limited", effect: "NoSchedule" }],
          allocatable: { cpu: "3900m" },
          size: 2,
          maxSize: 2,
        }),
      ],
      [
        daemonSet("cni", { cpu: "250m" }, { tolerations: [{ operator: "Exists" }] }),
        daemonSet("logs", { cpu: 0.8 }, { tolerations: [{ key: "class", operator: "Exists" }] }),
      ],
    );

    it("finds the group that fits, and passes over the soft constraint", () => {
      expect(arc).to.deep.include({ fits: true, reasons: [], daemonSets: ["kube-system/cni"] });
      expect(arc!.free).to.deep.equal({
        cpu: "3750m",
        memory: "8Gi",
        "ephemeral-storage": "160Gi",
        pods: "109",
      });
      expect(notJudged).to.deep.equal([]);
    });

    it("gives every reason against the other, with its fix", () => {
      expect(limited!.fits).to.equal(false);
      expect(limited!.reasons).to.deep.equal([
        {
          code: "node-selector",
          message: "nodeSelector needs type=arc, but the node has no such label",
          fix: 'Set nodeLabels: { "type": "arc" }.',
        },
        {
          code: "taint",
          message: "the pod does not tolerate the taint class=limited:NoSchedule",
          fix: `Add {"key":"class","value":"limited","effect":"NoSchedule"} to the pod's tolerations, or remove "class=limited:NoSchedule" from taints.`,
        },
        {
          code: "cpu",
          message: "the pod requests 3 cpu, but a cpx32 has 2850m left of 3900m after DaemonSets",
          fix: "Choose a serverType with at least 150m more cpu, or lower the request to 2850m.",
        },
        {
          code: "max-size",
          message: "the group cannot grow: its size is 2 and its maxSize is 2",
          fix: "Raise maxSize, or size, to 3 or more.",
        },
      ]);
    });

    it("says so when it has only the capacity to go by", () => {
      expect([arc!.overestimated, limited!.overestimated]).to.deep.equal([true, false]);
      expect(arc!.notes.join()).to.include("overestimates");
      expect(limited!.notes).to.deep.equal([]);
    });
  });

  describe("reasons", () => {
    const cloud = { externalCloudProvider: true };
    const ranked = { nodeLabels: { rank: "10", tier: "gold" } };
    const tainted = { taints: [{ key: "sla", value: "950", effect: "NoExecute" }] } as const;
    const cases: [
      rule: string,
      spec: object,
      group: Partial<GroupShape>,
      codes: string[],
      fix?: string,
    ][] = [
      [
        "the kubelet's labels count",
        { nodeSelector: { "kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64" } },
        {},
        [],
      ],
      [
        "the cloud controller's labels count",
        {
          nodeSelector: {
            "topology.kubernetes.io/zone": "nbg1-dc3",
            "node.kubernetes.io/instance-type": "cpx32",
          },
        },
        cloud,
        [],
      ],
      [
        "they need the cloud controller",
        { nodeSelector: { "topology.kubernetes.io/region": "nbg1" } },
        {},
        ["node-selector"],
        "externalCloudProvider",
      ],
      [
        "another region needs another location",
        { nodeSelector: { "topology.kubernetes.io/region": "hel1" } },
        cloud,
        ["node-selector"],
        "location whose name is hel1",
      ],
      [
        "an excluded type needs another",
        affinity(all(is("node.kubernetes.io/instance-type", "NotIn", "cpx32"))),
        cloud,
        ["node-affinity"],
        "serverType other than cpx32",
      ],
      [
        "architecture has its own code",
        { nodeSelector: { "kubernetes.io/arch": "arm64" } },
        {},
        ["architecture"],
        "architecture is arm64",
      ],
      [
        "no label makes a node run Windows",
        { nodeSelector: { "kubernetes.io/os": "windows" } },
        {},
        ["node-selector"],
        "linux",
      ],
      [
        "a reserved label is never advised",
        { nodeSelector: { "hcloud/node-group": "a" } },
        {},
        ["node-selector"],
        "nodeSelector output",
      ],
      [
        "a new node has a new hostname",
        { nodeSelector: { "kubernetes.io/hostname": "a" } },
        {},
        ["node-selector"],
        "never reused",
      ],
      [
        "an empty value is not a missing label",
        { nodeSelector: { role: "" } },
        {},
        ["node-selector"],
      ],
      [
        "a label may be named like a built-in property",
        affinity(all(is("constructor", "DoesNotExist"))),
        {},
        [],
      ],
      ["nodeName rules out a new node", { nodeName: "a" }, {}, ["node-name"]],
      [
        "Gt and Lt compare numbers, not text",
        affinity(all(is("rank", "Gt", 9), is("rank", "Lt", 100))),
        ranked,
        [],
      ],
      [
        "each missed expression is a reason",
        affinity(all(is("rank", "Gt", 10), is("tier", "Lt", 1), is("tier", "DoesNotExist"))),
        ranked,
        ["node-affinity", "node-affinity", "node-affinity"],
        "above 10",
      ],
      ["one term is enough", affinity(all(is("a", "Exists")), all(is("a", "NotIn", "b"))), {}, []],
      [
        "the closest term gives the fix",
        affinity(all(is("a", "Exists"), is("b", "Exists")), all(is("c", "In", "d"))),
        {},
        ["node-affinity"],
        '"c": "d"',
      ],
      ["an empty term matches nothing", affinity({}), {}, ["node-affinity"]],
      [
        "matchFields cannot name a new node",
        affinity({ matchFields: [is("metadata.name", "In", "a")] }),
        {},
        ["node-affinity"],
      ],
      [
        "matchFields can avoid an old node",
        affinity({ matchFields: [is("metadata.name", "NotIn", "a")] }),
        {},
        [],
      ],
      ["PreferNoSchedule is soft", {}, { taints: [{ key: "a", effect: "PreferNoSchedule" }] }, []],
      [
        "a toleration holds for its effect alone",
        { tolerations: [{ key: "sla", value: 950, effect: "NoSchedule" }] },
        tainted,
        ["taint"],
      ],
      [
        "a toleration may compare numbers",
        { tolerations: [{ key: "sla", operator: "Gt", value: 900 }] },
        tainted,
        [],
      ],
      [
        "a pod may fill the node",
        { containers: [asking({ cpu: 4, memory: "8Gi", "example.com/gpu": 0 })] },
        {},
        [],
      ],
      [
        "one byte more is too much",
        { containers: [asking({ memory: 8 * 2 ** 30 + 1, "ephemeral-storage": "1T" })] },
        {},
        ["memory", "ephemeral-storage"],
      ],
      [
        "a device needs its plugin",
        { containers: [asking({ "example.com/gpu": 1 })] },
        {},
        ["extended-resource"],
        "device plugin",
      ],
      [
        "a live node shows its devices",
        { containers: [asking({ "example.com/gpu": 1 })] },
        { allocatable: { "example.com/gpu": 1 } },
        [],
      ],
      ["a pod needs a place", {}, { allocatable: { pods: 0 } }, ["pods"], "max-pods"],
      ["a group below maxSize can grow", {}, { size: 1, maxSize: 2 }, []],
      ["a group of size 0 cannot", {}, { maxSize: 0 }, ["max-size"]],
    ];
    for (const [rule, spec, shape, codes, fix] of cases) {
      it(rule, () => {
        const { reasons } = fit(spec, shape);
        expect(reasons.map(({ code }) => code)).to.deep.equal(codes);
        if (fix) expect(reasons[0]!.fix).to.include(fix);
      });
    }
  });

  describe("requests", () => {
    const sidecar = asking({ cpu: 1 }, { restartPolicy: "Always" });
    const containers = [asking({ cpu: 0.1 }), asking({ cpu: 0.2 })];
    const cases: [rule: string, spec: object, requests: object][] = [
      ["containers add up exactly", { containers }, { cpu: "300m" }],
      [
        "a limit stands in for a missing request",
        { containers: [{ resources: { requests: { cpu: 0 }, limits: { cpu: 2, memory: "1G" } } }] },
        { cpu: "0", memory: "1G" },
      ],
      [
        "init containers run one at a time",
        { containers, initContainers: [asking({ cpu: 2 }), asking({ cpu: 1 })] },
        { cpu: "2" },
      ],
      [
        "a sidecar runs beside the containers",
        { containers, initContainers: [sidecar] },
        { cpu: "1300m" },
      ],
      [
        "a sidecar runs beside later init containers",
        { initContainers: [sidecar, asking({ cpu: 2 })] },
        { cpu: "3" },
      ],
      [
        "a sidecar does not run beside earlier ones",
        { initContainers: [asking({ cpu: 2 }), sidecar] },
        { cpu: "2" },
      ],
      [
        "the pod's request replaces its containers', and overhead is added",
        { containers, ...asking({ cpu: 2 }), overhead: { cpu: "50m" } },
        { cpu: "2050m" },
      ],
      [
        "the pod's limit stands in where no container asks",
        { containers, resources: { limits: { cpu: 2, memory: "1Gi" } } },
        { cpu: "300m", memory: "1Gi" },
      ],
      [
        "bytes are rounded up once a pod",
        { containers: [asking({ memory: "100m" }), asking({ memory: "100m" })] },
        { memory: "1" },
      ],
    ];
    for (const [rule, spec, requests] of cases) {
      it(rule, () => {
        expect(explainPod(pod(spec), []).requests).to.deep.equal({ ...requests, pods: "1" });
      });
    }
  });

  describe("DaemonSets", () => {
    it("does not count one that has no room itself, and says so", () => {
      const { fits, notes } = fit({ containers: [asking({ cpu: 4 })] }, {}, [
        daemonSet("huge", { cpu: 5 }),
      ]);
      expect(fits).to.equal(true);
      expect(notes.join()).to.include("kube-system/huge does not fit");
    });

    it("does not count the one that is being explained twice", () => {
      const logs = daemonSet("logs", { cpu: 3 });
      expect(explainPod(logs, [group()], [logs]).groups[0]).to.deep.include({
        fits: true,
        daemonSets: [],
      });
    });

    it("knows the label that Hetzner's CSI driver adds", () => {
      const spec = { nodeSelector: { "csi.hetzner.cloud/location": "nbg1" } };
      const driver = daemonSet(
        "csi",
        {},
        { containers: [{ image: "hetznercloud/hcloud-csi-driver:v2" }] },
      );
      expect(fit(spec, {}, [driver]).fits).to.equal(true);
      expect(fit(spec).reasons[0]!.fix).to.include("CSI driver");
    });
  });

  describe("constraints that it does not judge", () => {
    const cases: [code: string, spec: object][] = [
      ["pod-affinity", { affinity: { podAffinity: { [REQUIRED]: [{ topologyKey: "a" }] } } }],
      [
        "pod-anti-affinity",
        { affinity: { podAntiAffinity: { [REQUIRED]: [{ topologyKey: "a" }] } } },
      ],
      ["topology-spread", { topologySpreadConstraints: [{ whenUnsatisfiable: "DoNotSchedule" }] }],
      ["volumes", { volumes: [{ persistentVolumeClaim: { claimName: "a" } }] }],
      ["host-ports", { containers: [{ ports: [{ hostPort: 80 }] }] }],
      ["host-ports", { hostNetwork: true, containers: [{ ports: [{ containerPort: 80 }] }] }],
      ["resource-claims", { resourceClaims: [{ name: "a" }] }],
      ["scheduling-gates", { schedulingGates: [{ name: "a" }] }],
      ["runtime-class", { runtimeClassName: "kata" }],
      ["scheduler", { schedulerName: "volcano" }],
    ];
    for (const [code, spec] of cases) {
      it(`lists ${code} for ${Object.keys(spec).join(" and ")}, never as a reason`, () => {
        const { notJudged, groups } = explainPod(pod(spec), [group()]);
        expect(notJudged.map((constraint) => constraint.code)).to.deep.equal([code]);
        expect(groups[0]!.fits).to.equal(true);
      });
    }

    it("lists a StatefulSet's claim templates", () => {
      const statefulSet = {
        kind: "StatefulSet",
        spec: { template: pod(), volumeClaimTemplates: [{}] },
      };
      expect(explainPod(statefulSet, []).notJudged[0]).to.include({ code: "volumes" });
    });

    it("lists nothing for an ordinary pod", () => {
      const ordinary = pod({
        schedulerName: "default-scheduler",
        volumes: [{ emptyDir: {} }],
        containers: [{ ports: [{ containerPort: 80 }] }],
      });
      expect(explainPod(ordinary, []).notJudged).to.deep.equal([]);
    });
  });

  describe("input", () => {
    it("takes objects with no kind, as the API lists them", () => {
      const { spec } = pod({ containers: [asking({ cpu: 4 })] });
      const listed = { ...daemonSet("cni", { cpu: 1 }), kind: undefined };
      expect(explainPod({ spec }, [group()], [listed]).groups[0]!.reasons[0]).to.include({
        code: "cpu",
      });
    });

    const refusals: [message: string, run: () => unknown][] = [
      ["pod must be an object", () => explainPod("kind: Pod" as never, [])],
      ["has no pod template", () => explainPod({ kind: "Service", spec: {} }, [])],
      [
        "several pod specs (spec.head.spec, spec.workers[0].spec)",
        () => explainPod({ kind: "Fleet", spec: { head: pod(), workers: [pod()] } }, []),
      ],
      ["daemonSets[0] is invalid", () => explainPod(pod(), [], [daemonSet("a", { cpu: "lots" })])],
      [
        '"workers" has an invalid offer or allocatable: memory',
        () => fit({}, { allocatable: { memory: "8GB" } }),
      ],
    ];
    for (const [message, run] of refusals) {
      it(`refuses with: ${message}`, () => expect(run).to.throw(NodeGroupError, message));
    }
  });
});

describe("quantities", () => {
  it("are read exactly, and rounded up to a thousandth", () => {
    const thousandths = {
      "0.1": 100n,
      ".5": 500n,
      "5.": 5000n,
      "+1": 1000n,
      "1n": 1n,
      "1500u": 2n,
      "1e-7": 1n,
      "1E3": 1_000_000n,
      "1E": 10n ** 21n,
      "1.5Ki": 1_536_000n,
      "0.1Gi": 107_374_182_400n,
      "9007199254740993": 9_007_199_254_740_993_000n,
    };
    for (const [text, amount] of Object.entries(thousandths))
      expect(parseQuantity(text), text).to.equal(amount);
  });

  it("are refused where Kubernetes would refuse the request", () => {
    const accepted = [
      "-1",
      "1GB",
      "1gi",
      "1K",
      "1 Gi",
      "1,5",
      "1e",
      "0x10",
      "1e3Ki",
      "Infinity",
    ].filter(isQuantity);
    expect(accepted).to.deep.equal([]);
  });

  it("are written without loss", () => {
    const amounts = fc.tuple(
      fc.bigInt(0n, 10n ** 6n),
      fc.constantFrom("1m", "1", "1k", "1Ki", "1M", "1Gi"),
    );
    fc.assert(
      fc.property(amounts, fc.constantFrom("cpu", "memory"), ([count, unit], resource) => {
        const amount = count * parseQuantity(unit);
        return parseQuantity(formatQuantity(resource, amount)) === amount;
      }),
      { seed: 1 },
    );
  });
});
