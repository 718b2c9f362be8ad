import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import type { Group } from "../../../src/autoscaler/group";
import { claimCluster } from "../../../src/components/autoscalerChecks";
import { ClusterAutoscaler } from "../../../src/components/clusterAutoscaler";
import { poolSources } from "../../../src/components/pool";
import { DISTRIBUTIONS } from "../../../src/bootstrap";
import { parseCluster } from "../../../src/validate/parse";
import type { Template } from "../../../src/model/types";
import { CLUSTER, group, kubeconfigOf } from "../../support/autoscaler";

const cluster = { ...CLUSTER, hcloudToken: "the-hetzner-token" };
const ROLE = { nodeLabels: { "node-role.kubernetes.io/worker": "true" } };

/** What a `NodeGroup` hands over, without the resources behind it. */
function nodeGroup(given: Group, secretSettings = false): any {
  const resource = new pulumi.ComponentResource("test:index:Group", given.name);
  poolSources.set(resource, {
    ...given,
    nodeLabelKeys: Object.keys(given.parsed.nodeLabels),
    parsed: Promise.resolve(given.parsed),
    userData: Promise.resolve(given.userData),
    secretSettings: Promise.resolve(secretSettings),
    serverGroup: resource,
    groupId: pulumi.output(given.groupId),
    template: pulumi.output(given.template as Template) as pulumi.Output<Template>,
    withdrawn: pulumi.output(false),
  });
  return resource;
}

const isSecret = (value: unknown) => pulumi.runtime.isRpcSecret(value);
const reveal = (value: unknown) => pulumi.runtime.unwrapRpcSecret(value);

/** Runs a program, and returns the inputs of its Kubernetes resources by kind. */
async function deploy(program: () => unknown) {
  const inputs: Record<string, any> = {};
  await pulumi.runtime.setMocks({
    call: () => ({}),
    newResource({ type, name, inputs: given }) {
      if (type.includes("kubernetes")) inputs[type.split(":").pop()!] = given;
      const metadata = given.metadata && { name: `${name}-x` };
      return { id: name, state: { ...given, metadata } };
    },
  });
  await pulumi.runtime.runInPulumiStack(async () => void program());
  await pulumi.runtime.disconnect();
  return inputs;
}

const autoscaler = (args: object, ...groups: Group[]) =>
  deploy(() => {
    const nodeGroups = groups.map((each) => nodeGroup(each));
    new ClusterAutoscaler("My Autoscaler", { cluster, nodeGroups, ...args });
  });

describe("ClusterAutoscaler", function () {
  this.timeout(120_000);
  const { env } = process;
  beforeEach(() => void (process.env = { ...env, HCLOUD_TOKEN: "", HCLOUD_ENDPOINT: "" }));
  afterEach(() => void (process.env = env));

  it("installs the pinned chart and a Secret, and does not wait for the pod", async () => {
    const made = await autoscaler({}, group("web"));
    expect(made).to.have.all.keys("kubernetes", "Secret", "Release");
    expect(made.Release).to.deep.include({
      chart: "cluster-autoscaler",
      version: "9.59.0",
      repositoryOpts: { repo: "https://kubernetes.github.io/autoscaler" },
      namespace: "kube-system",
      skipAwait: true,
    });
    expect(made.Release.name).to.match(/^hcloud-[0-9a-f]{8}$/);
    expect(made.Release.values.extraEnvSecrets.HCLOUD_TOKEN.name).to.eql(
      "my-autoscaler-hcloud-config-x",
    );
    expect(reveal(made.Secret.stringData).token).to.equal("the-hetzner-token");
    expect([made.Secret.stringData, made.kubernetes.kubeconfig].map(isSecret)).to.eql([true, true]);
  });

  it("adds the labeler only for a group that needs it", async () => {
    const made = await autoscaler({ namespace: "scaling" }, group("web", ROLE), group("db"));
    expect(made.ClusterRole.rules).to.deep.equal([
      { apiGroups: [""], resources: ["nodes"], verbs: ["watch", "patch"] },
    ]);
    expect(made.ClusterRoleBinding.subjects[0].namespace).to.equal("scaling");
    expect(made.Deployment.spec.template.spec.tolerations).to.deep.include({ operator: "Exists" });
    const { pools } = JSON.parse(made.ConfigMap.data["config.json"]);
    expect(pools[1].labels).to.include(ROLE.nodeLabels);
  });

  it("runs the labeler on the image that it was released with, or on the one given", async () => {
    const imageWith = async (options: object) =>
      (await autoscaler(options, group("web", ROLE))).Deployment.spec.template.spec.containers[0]
        .image;
    const pinned = `registry.example.com:5000/node@sha256:${"ab".repeat(32)}`;
    expect(await imageWith({})).to.equal("docker.io/library/node:24-alpine");
    expect(await imageWith({ labelerImage: `${pinned}\n` })).to.equal(pinned);
  });

  it("installs nothing for no groups", async () => {
    expect(await autoscaler({})).to.deep.equal({});
  });

  it("falls back on the environment for the token and the endpoint", async () => {
    Object.assign(process.env, { HCLOUD_TOKEN: "t\n", HCLOUD_ENDPOINT: "http://127.0.0.1:1/v1/" });
    const made = await autoscaler({ cluster: CLUSTER }, group("web"));
    expect(reveal(made.Secret.stringData).token).to.equal("t");
    expect(made.Release.values.extraEnv.HCLOUD_ENDPOINT).to.equal("http://127.0.0.1:1/v1");
  });

  it("takes Outputs, and keeps a secret one secret", async () => {
    const made = await deploy(() => {
      const options = { version: pulumi.output("v1.36.1"), values: { key: pulumi.secret("s") } };
      new ClusterAutoscaler("a", { cluster, nodeGroups: [nodeGroup(group("web"))], ...options });
    });
    expect(isSecret(made.Release.values)).to.equal(true);
    expect(reveal(made.Release.values)).to.deep.include({ key: "s", image: { tag: "v1.36.1" } });
  });

  it("keeps a group's secret settings secret", async () => {
    const made = await deploy(
      () =>
        new ClusterAutoscaler("a", { cluster, nodeGroups: [nodeGroup(group("web", ROLE), true)] }),
    );
    expect(isSecret(made.Release.values)).to.equal(true);
    expect(isSecret(made.ConfigMap.data)).to.equal(true);
  });

  it("refuses what is plainly wrong at once, before it registers anything", async () => {
    const made = await deploy(() => {
      const web = nodeGroup(group("web"));
      const nodeGroups = [web, web, "db", nodeGroup(group("open", { maxSize: undefined }))];
      const construct = () =>
        new ClusterAutoscaler("a", { cluster, nodeGroups, version: "latest" });
      expect(construct)
        .to.throw(`cluster autoscaler "a" has 4 invalid args`)
        .with.property("message")
        .that.includes(`nodeGroups[1]: node group "web" is listed twice`)
        .and.includes("nodeGroups[2]: must be a NodeGroup")
        .and.includes(`nodeGroups["open"].maxSize: is required`)
        .and.includes(`version: "latest"`);
    });
    expect(made).to.deep.equal({});
  });

  it("allows a cluster one autoscaler in each program", async () => {
    const claim = (name: string, overrides = {}) =>
      claimCluster(name, parseCluster({ ...CLUSTER, ...overrides }, DISTRIBUTIONS).parsed).map(
        (f) => f.message,
      );
    const kubeconfig = kubeconfigOf("https://127.0.0.1:2");
    await deploy(() => {
      expect(claim("first")).to.be.empty;
      expect(claim("elsewhere", { name: "test", kubeconfig })).to.be.empty;
      expect(claim("second")[0]).to.include(`has the autoscaler "first" already`);
      expect(claim("renamed", { name: "other" })[0]).to.include(`"first"`);
    });
    await deploy(() => expect(claim("in the next run")).to.be.empty);
  });
});
