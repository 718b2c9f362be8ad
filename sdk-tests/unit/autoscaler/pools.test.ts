import { expect } from "chai";
import type { Group } from "../../../src/autoscaler/group";
import { planInstallation } from "../../../src/autoscaler/installation";
import { patchFor, type LabelerConfig } from "../../../src/autoscaler/labeler";
import { parseOptions } from "../../../src/autoscaler/options";
import { findIssues } from "../../../src/autoscaler/review";
import type { SecretData } from "../../../src/autoscaler/secret";
import { helmValues, type ChartSettings } from "../../../src/autoscaler/values";
import { findWarnings } from "../../../src/autoscaler/warnings";
import { readGroup } from "../../../src/components/groupSpec";
import { TaintKey } from "../../../src/model/keys";
import type { Pools, Template } from "../../../src/model/types";
import { UNKNOWN } from "../../../src/model/unknown";
import { CLUSTER, group, setup, TEMPLATE } from "../../support/autoscaler";

const THREE = ["fsn1", "hel1", "nbg1"];
const [REGION, ZONE] = ["topology.kubernetes.io/region", "topology.kubernetes.io/zone"];

function spread(name: string, args: Record<string, any> = {}, pools: Partial<Pools> = {}) {
  const { locations = THREE } = args;
  const offers = locations.map((location: string) => ({ ...TEMPLATE.offers[0], location }));
  const template: Partial<Template> = { offers, pools: { locations, ...pools } };
  return group(name, { location: undefined, locations, maxSize: 6, ...args }, template);
}

function install(groups: Group[], flags = {}) {
  const { secret, settings, labeler } = planInstallation(
    setup(groups),
    parseOptions({ flags }).parsed,
  );
  const values: any = helmValues(settings as ChartSettings, "the-secret");
  return {
    values,
    labeler: labeler as LabelerConfig,
    configs: JSON.parse((secret as SecretData)["cluster-config"]).nodeConfigs,
    pools: values.autoscalingGroups.map(
      ({ minSize, maxSize, region, name }: any) => `${minSize}:${maxSize}:${region}:${name}`,
    ),
    balancing: Object.entries(values.extraArgs)
      .filter(([name]) => name.startsWith("balanc"))
      .map(([name, value]) => `${name}=${String(value)}`),
  };
}

const issuesOf = (groups: Group[], release = "1.34.5") =>
  findIssues(setup(groups, { release })).map(({ path, message }) => `${path}: ${message}`);

describe("the autoscaler's pools of a group with locations", () => {
  it("share minSize and maxSize, of which the first locations get what is left over", () => {
    expect(install([spread("a", { minSize: 1, maxSize: 8 })]).pools).to.deep.equal([
      "1:3:fsn1:prod-a-abcde-fsn1",
      "0:3:hel1:prod-a-abcde-hel1",
      "0:2:nbg1:prod-a-abcde-nbg1",
    ]);
  });

  it("have their groups named on the pod, unlike groups in one location", () => {
    const annotationsOf = (groups: Group[]) => install(groups).values.podAnnotations;
    expect(annotationsOf([spread("a"), group("b"), spread("c")])).to.include({
      "hcloud-nodegroup/groups": "prod-a-abcde,prod-c-abcde",
    });
    expect(annotationsOf([group("b")])).to.have.keys("checksum/hcloud-cluster-config");
  });

  it("keep the group's id where the group was before", () => {
    const { configs } = install([spread("a", {}, { home: "nbg1" })]);
    expect(configs).to.have.keys("prod-a-abcde-fsn1", "prod-a-abcde-hel1", "prod-a-abcde");
    for (const [id, { serverLabels }] of Object.entries<any>(configs)) {
      expect(serverLabels["hcloud/node-group"]).to.equal(id);
    }
  });

  it("keep their id, and lose the topology labels, back on one location", () => {
    const { pools, configs } = install([group("a", {}, { pools: { locations: ["nbg1"] } })]);
    expect(pools).to.deep.equal(["0:5:nbg1:prod-a-abcde-nbg1"]);
    expect(configs["prod-a-abcde-nbg1"].labels).not.to.have.any.keys(REGION, ZONE);
  });

  it("have their region and zone in the template and in the user data, under one hash", () => {
    const { cloudInit, labels } = install([spread("a")]).configs["prod-a-abcde-hel1"];
    expect(labels).to.include({ [REGION]: "hel1", [ZONE]: "hel1-dc2" });
    expect(cloudInit).to.include(`${REGION}=hel1`).and.include(`${ZONE}=hel1-dc2`);
    expect(cloudInit).not.to.include(TaintKey.unlabeled);
    const { hash, text } = group("a").userData as any;
    expect(spread("a").userData).to.include({ hash, text });
  });

  it("wait for the labeler where the group has a label that a kubelet may not set", () => {
    const { configs } = install([spread("a", { nodeLabels: { "kubernetes.io/role": "a" } })]);
    expect(configs["prod-a-abcde-hel1"].cloudInit).to.include(TaintKey.unlabeled);
  });

  it("get region and zone from the labeler where the user data is a string", () => {
    const cluster = { bootstrap: { custom: { userData: "#!/bin/sh\n./join\n" } } };
    const { labeler } = install([spread("a", { cluster }, { home: "nbg1" })]);
    const labelsOf = (name: string) =>
      (patchFor(labeler, { metadata: { name } }) as any).metadata.labels;
    expect(labelsOf("prod-a-abcde-fsn1-7f3a")).to.include({ [ZONE]: "fsn1-dc14" });
    expect(labelsOf("prod-a-abcde-7f3a")).to.include({ [REGION]: "nbg1", [ZONE]: "nbg1-dc3" });
  });

  it("leave out a location whose type is withdrawn, with a warning", () => {
    const groups = [spread("a", {}, { withdrawn: ["hel1"] })];
    expect(install(groups).pools).to.deep.equal([
      "0:2:fsn1:prod-a-abcde-fsn1",
      "0:2:nbg1:prod-a-abcde-nbg1",
    ]);
    expect(findWarnings(setup(groups)).join()).to.match(/not autoscaled in hel1, because cpx32/);
  });

  it("are unknown in a preview that does not know the locations", () => {
    const known = spread("a");
    const parsed = { ...known.parsed, locations: UNKNOWN } as const;
    const groups: Group[] = [{ ...known, parsed, template: UNKNOWN }];
    expect(Object.values(planInstallation(setup(groups), parseOptions({}).parsed))).to.deep.equal([
      UNKNOWN,
      UNKNOWN,
      UNKNOWN,
    ]);
    expect([...issuesOf(groups), ...findWarnings(setup(groups))]).to.be.empty;
  });

  it("are refused if one would have a ceiling of 0 while others grow", () => {
    expect(issuesOf([spread("a", { maxSize: 2 })]).join()).to.match(/^nodeGroups\["a"\]\.maxSize/);
    expect(issuesOf([spread("a", { maxSize: 3 })])).to.be.empty;
  });

  it("share one placement group of ten", () => {
    const issues = (maxSize: number) =>
      issuesOf([spread("a", { maxSize, placementGroup: "spread" })]);
    expect(issues(9)).to.be.empty;
    expect(issues(10).join()).to.include("do not fit");
  });

  it("each count towards the size of the config", () => {
    const cloudInit = { runcmd: [`echo ${"x".repeat(20_000)}`] };
    const two = (make: typeof group) => [make("a", { cloudInit }), make("b", { cloudInit })];
    expect(issuesOf(two(group), "1.32.7")).to.be.empty;
    expect(issuesOf(two(spread as any), "1.32.7").join()).to.include("a copy for each location");
    expect(issuesOf(two(spread as any))).to.be.empty;
  });

  it("are refused if the bootstrap's config names one zone for all", () => {
    const k3s = { ...CLUSTER.bootstrap.k3s, config: { "node-label": [`${ZONE}=mine`] } };
    const args = { cluster: { ...CLUSTER, bootstrap: { k3s } }, serverType: "cpx32" };
    expect(readGroup("a", { ...args, location: "nbg1" }).issues).to.be.empty;
    const [issue] = readGroup("a", { ...args, locations: THREE }).issues;
    expect(issue?.message).to.include(ZONE).and.include("Remove it there");
  });
});

describe("the autoscaler's balancing", () => {
  const ON = "balance-similar-node-groups=true";
  const BY_NAME = [ON, "balancing-label=hcloud-nodegroup/name"];
  const warnings = (groups: Group[], flags = {}) => findWarnings(setup(groups), flags).join();

  it("goes by the group's name once a group has several pools, which every template has", () => {
    const { balancing, configs } = install([spread("a"), group("b", { nodeLabels: { b: "b" } })]);
    expect(balancing).to.deep.equal(BY_NAME);
    const names = Object.values<any>(configs).map(({ labels }) => labels["hcloud-nodegroup/name"]);
    expect(names).to.deep.equal(["a", "a", "a", "b"]);
  });

  it("is as without locations when there is only one", () => {
    const one = spread("a", { locations: ["nbg1"] });
    expect(install([one]).balancing).to.be.empty;
    expect(install([one, group("b")]).balancing).to.deep.equal(
      install([group("a"), group("b")]).balancing,
    );
  });

  it("stays on beside priorities, which a group's pools share", () => {
    const { balancing, values } = install([spread("a", { priority: 5 }), group("b")]);
    expect(balancing).to.deep.equal(BY_NAME);
    expect(values.expanderPriorities).to.deep.equal({
      0: ["^prod-b-abcde$"],
      5: THREE.map((location) => `^prod-a-abcde-${location}$`),
    });
  });

  it("asks for no ConfigMap of priorities for a lone group", () => {
    expect(install([spread("a", { priority: 5 })]).values).not.to.have.property(
      "expanderPriorities",
    );
  });

  it("takes the user's label, and goes by similarity if they drop the flag", () => {
    const withLabel = (label: unknown) =>
      install([spread("a")], { "balancing-label": label }).balancing;
    expect(withLabel("team")).to.deep.equal([ON, "balancing-label=team"]);
    expect(withLabel([])).to.deep.equal(install([group("a"), group("b")]).balancing);
  });

  it("warns that labels to ignore have no effect", () => {
    const flags = { "balancing-ignore-label": ["rack"] };
    expect(warnings([spread("a")], flags)).to.include("ignores the flag balancing-ignore-label");
    expect(warnings([group("a"), group("b")], flags)).to.equal("");
  });

  it("warns of similar groups that it no longer keeps even", () => {
    const own = spread("a", { nodeLabels: { team: "a" } });
    const groups = [own, group("b"), group("c")];
    expect(warnings(groups)).to.include(`does not keep the node groups "b", "c" even`);
    expect(warnings(groups, { "balancing-label": ["team"] })).to.equal("");
    expect(warnings([own, group("b", { priority: 1 }), group("c")])).to.equal("");
    expect(warnings([own, group("b")])).to.equal("");
  });
});
