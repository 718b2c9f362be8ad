import { expect } from "chai";
import { installationFor, type InstallationSpec } from "../../../src/installation/installation";
import { parseControllerOptions, type ControllerOptions } from "../../../src/installation/options";
import { tolerates } from "../../../src/model/kubernetes";
import type { Taint } from "../../../src/model/types";

function install(controller: object = {}, more: Partial<InstallationSpec> = {}) {
  const { parsed, issues } = parseControllerOptions(controller);
  expect(issues).to.be.empty;
  const options = parsed as ControllerOptions;
  const { name, objects } = installationFor({ bundle: "//", token: "the-token", options, ...more });
  const find = (kind: string): any => objects.find((each) => each.kind === kind);
  const { metadata, spec: pod } = find("Deployment").spec.template;
  return { name, find, metadata, pod, container: pod.containers[0] };
}

describe("an installation", () => {
  it("has another name for anything that it holds otherwise", () => {
    const names = [
      install(),
      install({}, { bundle: "// later" }),
      install({}, { token: "another" }),
      install({}, { endpoint: "https://hetzner.example.com/v1" }),
      install({ namespace: "ops" }),
      install({ image: "node:26" }),
      install({ env: { TZ: "UTC" } }),
      install({ env: { TZ: "CET" } }),
    ].map(({ name }) => name);
    expect(new Set(names).size).to.equal(names.length);
  });

  it("has the same name whatever the order of the keys, which the engine does not keep", () => {
    const nameWith = (pairs: object) => install({ env: pairs, podLabels: pairs }).name;
    expect(nameWith({ A: "1", B: "2" })).to.equal(nameWith({ B: "2", A: "1" }));
  });

  it("keeps the token and the user's variables in its Secret alone", () => {
    const { find, container, name } = install({ env: { HTTPS_PROXY: "http://me:hunter2@proxy" } });
    expect(JSON.stringify(find("Deployment"))).not.to.match(/the-token|hunter2/);
    const values = container.env.flatMap(({ name: variable, valueFrom }: any) =>
      valueFrom?.secretKeyRef?.name === name
        ? `${variable}=${atob(find("Secret").data[valueFrom.secretKeyRef.key])}`
        : [],
    );
    expect(values).to.have.members([
      "HCLOUD_TOKEN=the-token",
      "HTTPS_PROXY=http://me:hunter2@proxy",
      "NODE_USE_ENV_PROXY=1",
    ]);
  });

  it("runs as no root, on a read-only root, with no capability, and with requests and probes", () => {
    const { container } = install();
    expect(container.securityContext).to.deep.include({
      runAsNonRoot: true,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ["ALL"] },
      seccompProfile: { type: "RuntimeDefault" },
    });
    expect(container.resources.requests).to.have.keys("cpu", "memory");
    const probes = [container.livenessProbe, container.readinessProbe];
    expect(probes.map(({ httpGet }) => httpGet.path)).to.eql(["/healthz", "/readyz"]);
  });

  it("may run on the control plane, but starts on no cordoned or dead node", () => {
    const { tolerations } = install({ tolerations: [{ key: "ops", operator: "Exists" }] }).pod;
    const keys = ["unschedulable", "unreachable", "not-ready"].map(
      (key) => `node.kubernetes.io/${key}`,
    );
    const tolerated = ["node-role.kubernetes.io/control-plane", "ops", ...keys].filter((key) =>
      tolerations.some((each: Taint) => tolerates(each, { key, effect: "NoSchedule" })),
    );
    expect(tolerated).to.eql(["node-role.kubernetes.io/control-plane", "ops"]);
  });

  it("requests no more than a limit of the user's, which the API server would refuse", () => {
    const requests = (resources: object) => install({ resources }).container.resources.requests;
    expect(requests({ limits: { memory: "100Mi", cpu: 1 } })).to.eql({
      cpu: "10m",
      memory: "100Mi",
    });
    expect(requests({ requests: { memory: "1Gi" } })).to.eql({ cpu: "10m", memory: "1Gi" });
  });

  it("gives the pod the user's values, and keeps the labels that it is found by", () => {
    const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
    const { pod, metadata, container, find } = install({
      image: "mirror.example.com/node:24-alpine",
      imagePullSecrets: ["mirror"],
      nodeSelector: { pool: "ops" },
      affinity: { nodeAffinity },
      priorityClassName: "",
      podLabels: { team: "platform" },
      podAnnotations: { "prometheus.io/scrape": "false" },
    });
    expect(container.image).to.equal("mirror.example.com/node:24-alpine");
    expect(JSON.parse(JSON.stringify(pod))).to.deep.include({
      imagePullSecrets: [{ name: "mirror" }],
      nodeSelector: { pool: "ops" },
      affinity: { nodeAffinity },
      priorityClassName: "",
    });
    const { matchLabels } = find("Deployment").spec.selector;
    expect(metadata.labels).to.include({ team: "platform", ...matchLabels });
    expect(metadata.annotations).to.include({ "prometheus.io/scrape": "false" });
  });

  it("keeps its preference for other nodes beside a pod affinity", () => {
    const podAntiAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
    const { affinity } = install({ affinity: { podAntiAffinity } }).pod;
    expect(JSON.parse(JSON.stringify(affinity))).to.have.keys("nodeAffinity", "podAntiAffinity");
  });
});
