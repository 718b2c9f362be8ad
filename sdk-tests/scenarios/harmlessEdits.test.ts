// No edit that the reference calls harmless may replace a server. A seed draws a group, and then
// edits each such arg, a few at a time, through the real component and providers.

import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { mock } from "node:test";
import { inspect } from "node:util";
import { properties, readDeclarations, tag } from "../../scripts/generate/declarations";
import { NodeGroup, type NodeGroupArgs } from "../../src";
import { JOIN_TOKEN, Random, type SimulatedServer } from "../../src/testing";
import {
  BOOTSTRAPS,
  edited,
  furnish,
  harmlessEdits,
  STARTUP_KEY,
  type BootstrapName,
} from "../support/harmlessEdits";
import { MockedStack, valueOf } from "../support/mockedStack";
import { createWorld, type Args, type World } from "../support/virtualStack";

const NAMES = Object.keys(BOOTSTRAPS) as BootstrapName[];
/** Each bootstrap once. Set `TEST_SEEDS` to play more. */
const SEEDS = Number(process.env.TEST_SEEDS ?? NAMES.length);
const EDITS_PER_UP = 8;
/** Long enough for a server to stop counting as new. */
const REST = 15 * 60_000;

/** Those that say "no", and those that say "yes" with an exception. */
function harmlessArgs(): string[] {
  const folder = path.join(__dirname, "../../src/components/args");
  const types = readDeclarations(fs.readdirSync(folder).map((file) => path.join(folder, file)));
  return [...types].flatMap(([type, declaration]) =>
    properties(declaration)
      .filter((arg) => /^(no|yes \((except|only|adopted|.*; neither))/.test(tag(arg, "replaces")))
      .map((arg) => `${type}.${arg.name.getText()}`),
  );
}

function shuffled<T>(items: readonly T[], random: Random): T[] {
  const ranked = items.map((item) => ({ item, rank: random.next() }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}

function liftStartupTaints({ kubernetes, clock }: World): void {
  kubernetes.onChange(({ kind, object, previous }: any) => {
    if (kind !== "Node" || previous) return;
    clock.after(1000, () => {
      const { name } = object.metadata;
      const taints = kubernetes.node(name)?.spec?.taints;
      const others = taints?.filter(({ key }) => !key.startsWith(STARTUP_KEY));
      if (taints) kubernetes.patchNode(name, { spec: { taints: others } });
    });
  });
}

describe("an edit that the reference calls harmless", () => {
  const harmless = harmlessArgs();

  // With no engine, Pulumi prints a program's warnings.
  before(() => mock.method(console, "warn", () => undefined));
  after(() => mock.restoreAll());

  it("has values to be tried with, for every such arg", () => {
    const tables = NAMES.map((name) => harmlessEdits(createWorld(), name));
    const untried = harmless.filter((arg) => !tables.some((edits) => edits[arg]?.length > 1));
    expect(harmless).to.include.members(["NodeGroupArgs.size", "ClusterArgs.bootstrap"]);
    expect(untried, "add these to support/harmlessEdits.ts").to.eql([]);
  });

  for (let seed = 0; seed < SEEDS; seed++) {
    const bootstrap = NAMES[seed % NAMES.length];

    it(`replaces no server, and leaves a group that rolls and goes: seed ${seed}, ${bootstrap}`, async () => {
      const random = new Random(seed);
      const world = createWorld({
        seed,
        hetzner: { serverLimit: 100 },
        kubernetes: { version: "1.34.3" },
        machines: { cloudController: true },
      });
      const { hetzner, clock } = world;
      furnish(world);
      liftStartupTaints(world);
      const stack = new MockedStack(world);
      const edits = harmlessEdits(world, bootstrap);
      const tried = harmless.filter((arg) => edits[arg]?.length > 0);

      const ids = () => hetzner.servers().map(({ id }) => id);
      const created: SimulatedServer[] = [];
      hetzner.onCreate((server) => created.push(server));

      let args: Args = {
        cluster: {
          ...world.clusterArgs,
          bootstrap: BOOTSTRAPS[bootstrap](JOIN_TOKEN),
          network: "prod",
          externalCloudProvider: true,
        },
        serverType: "cpx32",
        location: "nbg1",
        image: "os=any",
        minSize: 10,
        rollingUpdate: { maxSurge: "100%" },
        placementGroup: random.chance(0.8) ? "spread" : undefined,
      };
      function edit(arg: string): Args {
        const changes = (each: Args) => JSON.stringify(edited(args, each)) !== JSON.stringify(args);
        const changing = edits[arg].filter(changes);
        const next = random.pick(changing.length > 0 ? changing : edits[arg]);
        args = edited(args, next);
        return next;
      }
      async function up(): Promise<NodeGroup> {
        const group = await stack.up(() => new NodeGroup("workers", args as NodeGroupArgs));
        await clock.advance(REST);
        return group;
      }

      // A roll moves servers out of the first placement group, into those that an edit could drop.
      await up();
      hetzner.addSnapshot({ labels: { os: "any" } });
      await up();

      const order = shuffled(tried, random);
      while (order.length > 0) {
        // Sizes meet every other arg, so one of them is edited more often.
        const size = random.pick(["size", "minSize", "maxSize"]);
        const extra = random.chance(0.3) ? [`NodeGroupArgs.${size}`] : [];
        const made = [...extra, ...order.splice(0, EDITS_PER_UP)].map(edit);
        const story = inspect(made, { depth: 5 });
        const before = ids();
        created.length = 0;
        const group = await up().catch((cause) => Promise.reject(new Error(`${story}: ${cause}`)));

        const { size: fixed, minSize = fixed ?? 1, maxSize = fixed ?? Infinity } = args;
        const gone = before.filter((id) => !ids().includes(id));
        const added = created.filter(({ labels }) => labels["hcloud-nodegroup/origin"] !== "trial");
        expect(gone.length, `gone after ${story}`).to.be.at.most(
          Math.max(0, before.length - maxSize),
        );
        expect(added.length, `added by ${story}`).to.equal(Math.max(0, minSize - before.length));

        if (args.autoscaler && ids().length < maxSize) {
          const [name, config] = await valueOf([group.groupId, group.autoscalerConfig]);
          const pool = { name, serverType: "cpx32", location: "nbg1", network: "prod" };
          await clock.run(world.scaleUp(pool, config, { ignoreServerLabels: random.chance(0.5) }));
          await clock.advance(REST);
        }
      }

      const old = ids();
      const { maxSurge, maxUnavailable } = args.rollingUpdate;
      args = { ...args, rollingUpdate: { maxSurge, maxUnavailable } };
      hetzner.addSnapshot({ labels: { os: "any" } });
      await up();
      expect(ids()).to.have.length(old.length);
      expect(ids().filter((id) => old.includes(id))).to.eql([]);
      await stack.destroy();
      expect([...ids(), ...stack.hcloud.ids()]).to.eql([]);
    });
  }
});
