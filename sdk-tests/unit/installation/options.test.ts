import * as pulumi from "@pulumi/pulumi";
import { expect } from "chai";
import { NodeGroup } from "../../../src";
import { readGroup } from "../../../src/components/groupSpec";
import { parseControllerOptions } from "../../../src/installation/options";
import { UNKNOWN } from "../../../src/model/unknown";
import { MockedStack } from "../../support/mockedStack";
import { argsWith, SECRET } from "../../support/specArgs";
import { createWorld } from "../../support/virtualStack";

const DIGEST = `sha256:${"ab".repeat(32)}`;
const read = (controller: unknown) => readGroup("workers", argsWith({ controller }));

function optionsOf(controller: unknown) {
  const { controllerOptions, issues } = read(controller);
  expect(issues).to.eql([]);
  return controllerOptions;
}

describe("the controller's options", () => {
  it("are the same for true, for an empty object, and for values that are null", () => {
    const keys = Object.keys(parseControllerOptions(true).parsed);
    expect(optionsOf({})).to.eql(optionsOf(true));
    expect(optionsOf(Object.fromEntries(keys.map((key) => [key, null])))).to.eql(optionsOf(true));
  });

  it("take an image from a mirror, by tag, by digest, or by both", () => {
    const mirrors = [
      "node",
      "localhost:5000/node",
      "[fd00::1]:5000/a/b_c/node",
      "Mirror.example.com/node",
    ];
    for (const name of mirrors) {
      for (const version of ["", ":24.1-alpine", `@${DIGEST}`, `:24@${DIGEST}`]) {
        expect(optionsOf({ image: `${name}${version}\n` }).image).to.equal(name + version);
      }
    }
  });

  it("take values as they stand in a manifest or in stack config", () => {
    const affinity = {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchFields: [] }],
        },
      },
    };
    expect(
      optionsOf({
        resources: {
          requests: { cpu: 0.5, memory: "1Gi" },
          limits: { memory: "1024Mi", cpu: null },
        },
        nodeSelector: { "node-role.kubernetes.io/control-plane": true, unset: undefined },
        tolerations: [
          { operator: "exists" },
          {
            key: "class",
            operator: "Equal",
            value: "",
            effect: "noexecute",
            tolerationSeconds: "30",
          },
        ],
        affinity: { ...affinity, podAffinity: undefined },
        priorityClassName: "",
        imagePullSecrets: ["mirror", { name: "mirror" }, { name: "hub" }],
        podAnnotations: { "example.com/note": "any: text, {{ at all }}" },
        env: { NODE_USE_ENV_PROXY: 1 },
      }),
    ).to.deep.include({
      resources: { requests: { cpu: "0.5", memory: "1Gi" }, limits: { memory: "1024Mi" } },
      nodeSelector: { "node-role.kubernetes.io/control-plane": "true" },
      tolerations: [
        { operator: "Exists" },
        { key: "class", operator: "Equal", effect: "NoExecute", tolerationSeconds: 30 },
      ],
      affinity,
      priorityClassName: "",
      imagePullSecrets: ["mirror", "hub"],
      podAnnotations: { "example.com/note": "any: text, {{ at all }}" },
      env: { NODE_USE_ENV_PROXY: "1" },
    });
  });

  it("may each be unknown, as a whole or in part, and hide no other", () => {
    const known = optionsOf(true);
    const inPart = Object.entries({
      resources: { requests: { memory: UNKNOWN }, limits: { memory: "1Gi", cpu: UNKNOWN } },
      tolerations: [{ operator: UNKNOWN }, { operator: "Exists", value: UNKNOWN }, UNKNOWN],
      affinity: { nodeAffinity: UNKNOWN },
      imagePullSecrets: [{ name: UNKNOWN }],
      env: { HTTPS_PROXY: UNKNOWN },
    });
    for (const [key, value] of [
      ...Object.keys(known).map((key) => [key, UNKNOWN] as const),
      ...inPart,
    ]) {
      expect(optionsOf({ [key]: value }), key).to.eql({ ...known, [key]: UNKNOWN });
    }
  });

  it("take a proxy with no scheme, as curl and kubectl do", () => {
    const env = { HTTPS_PROXY: "proxy:3128\n", http_proxy: "", NO_PROXY: "a,b" };
    expect(optionsOf({ env }).env).to.eql({ ...env, HTTPS_PROXY: "http://proxy:3128" });
  });

  it("get a warning when nothing is installed", () => {
    const { warnings } = read({ install: false, namespace: "ops", image: undefined });
    expect(warnings).to.eql([
      { path: "controller.namespace", message: "has no effect with install: false" },
    ]);
    expect(read({ namespace: "ops" }).warnings).to.eql([]);
  });

  it("stay out of the group's settings, and so do not make those secret", async () => {
    const world = createWorld();
    const stack = new MockedStack(world);
    const controller = { env: { HTTPS_PROXY: pulumi.secret(SECRET) } };
    const args: any = { ...argsWith({ controller }), cluster: world.clusterArgs };
    await stack.up(() => new NodeGroup("workers", args), { providers: false });
    const { inputs, secretInputs } = stack.one("ServerGroup");
    expect(inputs.settings.controller).to.eql({ install: true });
    expect(JSON.stringify(inputs)).not.to.contain(SECRET);
    expect(secretInputs).not.to.contain("settings");
  });

  const many = Object.fromEntries(Array.from({ length: 51 }, (_, i) => [`k${i}`, "v"]));
  const refusals: [rule: string, controller: object, path: string, message: RegExp][] = [
    ["a misspelt key", { imagePullSecret: [] }, "imagePullSecret", /mean imagePullSecrets/],
    ["Helm's word", { labels: {} }, "labels", /mean podLabels/],
    ["an arg of the group", { repairAfter: "5m" }, "repairAfter", /on the group itself/],
    ["a namespace in capitals", { namespace: "Ops" }, "namespace", /namespace's name/],
    [
      "an image as a URL",
      { image: `https://me:${SECRET}@example.com/node` },
      "image",
      /not an image/,
    ],
    ["half a digest", { image: `node@${DIGEST.slice(0, 20)}` }, "image", /not an image/],
    [
      "a wrong unit",
      { resources: { limits: { memory: "256MB" } } },
      "resources.limits.memory",
      /not a quantity/,
    ],
    [
      "millibytes",
      { resources: { limits: { memory: "256m" } } },
      "resources.limits.memory",
      /Mind the unit/,
    ],
    [
      "a request above its limit",
      { resources: { requests: { cpu: 1 }, limits: { cpu: "900m" } } },
      "resources.requests.cpu",
      /above limits.cpu/,
    ],
    [
      "an unknown resource",
      { resources: { requests: { cpus: 1 } } },
      "resources.requests.cpus",
      /mean cpu/,
    ],
    ["a toleration of nothing", { tolerations: [{}] }, "tolerations[0].key", /is required/],
    [
      "a value with Exists",
      { tolerations: [{ operator: "Exists", value: "a" }] },
      "tolerations[0].value",
      /left out/,
    ],
    [
      "seconds without NoExecute",
      { tolerations: [{ key: "a", tolerationSeconds: 5 }] },
      "tolerations[0].tolerationSeconds",
      /NoExecute/,
    ],
    [
      "an affinity that lacks a level",
      { affinity: { nodeAffinity: { nodeSelectorTerms: [] } } },
      "affinity.nodeAffinity.nodeSelectorTerms",
      /requiredDuringScheduling/,
    ],
    [
      "a huge affinity",
      {
        affinity: {
          podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: Array(50).fill(many) },
        },
      },
      "affinity",
      /limit of 2000 values/,
    ],
    [
      "a priority class that is no name",
      { priorityClassName: "Very High" },
      "priorityClassName",
      /object's name/,
    ],
    [
      "a label's value with a space",
      { nodeSelector: { a: `${SECRET} b` } },
      "nodeSelector.a",
      /not a valid value/,
    ],
    [
      "a label that selects the pod",
      { podLabels: { "app.kubernetes.io/name": "x" } },
      'podLabels["app.kubernetes.io/name"]',
      /reserved/,
    ],
    ["another token", { env: { HCLOUD_TOKEN: SECRET } }, "env.HCLOUD_TOKEN", /reserved/],
    ["a variable that is no name", { env: { "A=B": SECRET } }, 'env["A=B"]', /variable's name/],
    [
      "a proxy that Node.js would not start with",
      { env: { HTTPS_PROXY: `http://me:#${SECRET}@proxy:3128` } },
      "env.HTTPS_PROXY",
      /must be a URL/,
    ],
    ["a SOCKS proxy", { env: { https_proxy: "socks5://proxy" } }, "env.https_proxy", /http:/],
    ["51 variables", { env: many }, "env", /limit of 50 entries/],
  ];
  for (const [rule, controller, path, message] of refusals) {
    it(`refuse ${rule}`, () => {
      const { issues } = read(controller);
      expect(issues.map((issue) => issue.path)).to.eql([`controller.${path}`]);
      expect(issues[0].message).to.match(message).and.not.contain(SECRET);
    });
  }
});
