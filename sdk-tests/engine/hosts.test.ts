// One table of cases, previewed on one stack by a Node.js program and through the plugin.

import { expect } from "chai";
import { watchNodeGroups } from "../../src/automation";
import type { RunOptions } from "../support/engine";
import { later, output, PLUGIN_STACK_TRACE, said, Scene, secret } from "../support/engine/scene";
import { startHcloudPlugin } from "../support/hcloudPlugin";
import { HcloudResources } from "../support/hcloudResources";

interface Case {
  readonly rule: string;
  /** The group as a Node.js program has deployed it, if it exists. */
  readonly before?: object;
  readonly args: object;
  /** The groups that a shared autoscaler is given. The case's own is called `workers`. */
  readonly scaled?: string[];
  /** What the preview says of the group, or the lines of the error that it ends with. */
  readonly expected: { readonly plan: RegExp } | { readonly errors: RegExp[] };
}

/** The engine sorts the keys of what it hands to the plugin. */
const UNSORTED = {
  kubeletArgs: { "max-pods": 200, "image-gc-high-threshold": 80 },
  cloudInit: { timezone: "UTC", packages: ["jq"], apt: { preserve_sources_list: true, conf: "" } },
  nodeLabels: { zone: "b", disk: "ssd" },
};

/** A watch must learn why a run has failed, however late the word of it is. */
const REFUSED: RunOptions = {
  expectFailure: true,
  env: {
    NODE_OPTIONS: `--require ${JSON.stringify(require.resolve("../support/engine/slowNotices.cjs"))}`,
  },
};

const CASES: Case[] = [
  {
    rule: "counts the servers of a new group",
    args: { size: 2, taints: ["gpu=true:NoSchedule", { key: "slow", effect: "NoExecute" }] },
    expected: { plan: /create 2 servers/ },
  },
  {
    rule: "names the server that a new type replaces, in any form of the args",
    before: {},
    args: { serverType: output(" CPX22\n"), size: "1", rollingUpdate: { maxSurge: "100%" } },
    expected: { plan: /replace sim-.*cpx32.*cpx22/ },
  },
  {
    rule: "replaces nothing for the order of keys",
    before: UNSORTED,
    args: { ...UNSORTED, size: 2 },
    expected: { plan: /^(?![^]*replace sim-)[^]*create 1 server/ },
  },
  {
    rule: "takes null for not set, also beside another resource's output",
    before: { rollingUpdate: { maxSurge: later(1) } },
    args: { size: 0, image: null, rollingUpdate: { drainTimeout: null, maxSurge: later(1) } },
    expected: { plan: /remove sim-/ },
  },
  {
    rule: "hides a secret label",
    before: {},
    args: { nodeLabels: { tenant: secret("the-secret-tenant") } },
    expected: { plan: /^(?![^]*the-secret-tenant)[^]*tenant/ },
  },
  {
    rule: "says that the plan is unknown",
    before: {},
    args: { serverType: later("cpx22") },
    expected: { plan: /not known|unknown/ },
  },
  {
    rule: "plans the controller",
    before: {},
    args: { controller: {} },
    expected: { plan: /install .*controller/ },
  },
  {
    rule: "refuses all invalid args at once, each with its path",
    args: { size: later(3), taints: ["a:Never"], rollingUpdate: { maxSurg: 1 }, minSize: 1.5 },
    expected: {
      errors: [
        /size: must be a plain value/,
        /minSize: must be a whole number/,
        /taints\[0\]: /,
        /rollingUpdate\.maxSurg: .*Did you mean maxSurge/,
      ],
    },
  },
  {
    rule: "refuses what Outputs and secrets turn out to hold, beside an unknown",
    args: { expireAfter: output("soon"), priority: secret(-1), image: later("debian-13") },
    expected: { errors: [/expireAfter: "soon" is not a duration/, /priority: must be a whole/] },
  },
  {
    rule: "refuses what Hetzner does not have",
    args: { serverType: "cpx33" },
    expected: { errors: [/serverType: .*cpx33/] },
  },
  {
    rule: "refuses the groups that a shared autoscaler cannot scale",
    args: {},
    scaled: ["workers", "workers"],
    expected: { errors: [/maxSize: is required/, /nodeGroups\[1\]: .* is listed twice/] },
  },
];

describe("a Node.js program and the plugin", function () {
  const scene = Scene.of(this, { program: "sdk-tests/engine/programs/hosts.ts", plugin: true });
  const nameOf = (each: Case) => `case-${CASES.indexOf(each)}`;
  const valid = CASES.filter(({ expected }) => "plan" in expected);
  const groupsOf = (pick: (each: Case) => object | undefined) =>
    Object.fromEntries(valid.filter(pick).map((each) => [nameOf(each), pick(each)!]));

  async function previewOnBoth(args: object, options: RunOptions = {}) {
    const previews = [];
    for (const host of ["node", "plugin"]) {
      const watch = watchNodeGroups();
      const { onEvent } = watch;
      const result = await scene.stack.preview({ ...args, host }, { onEvent, ...options });
      previews.push({ ...result, plans: watch.plans, failures: watch.failures });
    }
    return previews;
  }

  let planned: Awaited<ReturnType<typeof previewOnBoth>>;

  // The groups do not meet, so one preview serves all that are valid.
  before(async () => {
    await scene.stack.up(scene.args(groupsOf(({ before }) => before)));
    planned = await previewOnBoth(scene.args(groupsOf(({ args }) => args)));
  });

  it("each give a shared autoscaler the same Kubernetes resources", async () => {
    // In a preview it only echoes what it is given, so it can stand in for any plugin.
    const standIn = await startHcloudPlugin(new HcloudResources(scene.hetzner));
    const env = {
      PULUMI_DEBUG_PROVIDERS: standIn.env.PULUMI_DEBUG_PROVIDERS!.replace("hcloud", "kubernetes"),
    };
    const scaled = valid
      .filter(({ before }) => before)
      .slice(0, 2)
      .map(nameOf);
    const groups = scene.args(Object.fromEntries(scaled.map((name) => [name, { maxSize: 3 }])));
    const declaredBy = async (host: string) => {
      const inputs: Record<string, unknown> = {};
      await scene.stack.preview(
        { ...groups, scaled, host },
        {
          env,
          onEvent({ resourcePreEvent: event }) {
            const step = event?.metadata;
            if (step?.type.startsWith("kubernetes:")) inputs[step.urn] = step.new?.inputs;
          },
        },
      );
      return inputs;
    };

    try {
      const plugin = await declaredBy("plugin");
      expect(plugin).to.deep.equal(await declaredBy("node"));
      for (const name of scaled) expect(JSON.stringify(plugin)).to.include(`sim-${name}-`);
    } finally {
      standIn.stop();
    }
  });

  for (const each of CASES) {
    const { rule, args, scaled, expected } = each;

    it(`each ${rule}`, async () => {
      if ("plan" in expected) {
        const [node, plugin] = planned.map(({ plans, messages }) => ({
          plan: plans.find(({ group }) => group === nameOf(each)),
          words: messages
            .filter(({ urn, ephemeral }) => urn?.endsWith(`::${nameOf(each)}`) && !ephemeral)
            .map(({ text }) => text)
            .sort(),
        }));
        expect(plugin).to.deep.equal(node);
        expect(plugin.words.join("\n")).to.match(expected.plan);
        return;
      }

      const groups = { workers: args };
      const [node, plugin] = await previewOnBoth({ ...scene.args(groups), scaled }, REFUSED);
      expect(plugin.failures).to.have.lengthOf(1).and.deep.equal(node.failures);
      const [{ code, message }] = plugin.failures;
      expect(code).to.equal("invalid-args");
      for (const error of expected.errors) expect(message).to.match(error);
      expect(said(plugin)).to.include(message);
      expect(plugin.log).not.to.match(PLUGIN_STACK_TRACE);
    });
  }
});
