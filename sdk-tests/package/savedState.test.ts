import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import { startSimulator, type RunningSimulator } from "../../src/testing";
import { createStack, type TestStack } from "../support/engine";
import { manifest } from "./release";
import { PROGRAM, restore, STATES } from "./savedState";

describe("a saved stack", function () {
  this.timeout(300_000);
  const files = fs.readdirSync(STATES).filter((file) => file.endsWith(".json"));
  let simulator: RunningSimulator;
  let stack: TestStack;
  afterEach(() => Promise.all([stack?.dispose(), simulator?.stop()]));

  it("exists for this version (npm run record-state)", () => {
    expect(files).to.include(`${manifest.version}.json`);
  });

  for (const file of files) {
    it(`of ${path.parse(file).name} previews with no server or resource made or lost, and is destroyed`, async () => {
      simulator = await startSimulator();
      stack = await createStack({ program: PROGRAM, env: simulator.env });
      const { hetzner, kubernetes } = simulator;
      const saved = await restore(simulator, stack, fs.readFileSync(`${STATES}/${file}`, "utf8"));
      const contents = () => [hetzner.servers(), kubernetes.nodes(), kubernetes.configMaps()];
      for (const objects of contents()) expect(objects).not.to.be.empty;

      // A mended script has its old hash, so the user data is updated and the plan is empty.
      const { steps, messages, log } = await stack.preview(saved.groups);
      expect(
        steps.filter(({ op }) => op !== "update"),
        log,
      ).to.be.empty;
      expect(
        messages.filter(({ severity }) => severity !== "warning"),
        log,
      ).to.be.empty;
      expect(log).to.match(/\b\d+ unchanged$/m);

      const { workers } = saved.groups as any;
      const cluster = { ...workers.cluster, kubernetesVersion: "1.34.4" };
      const upgrade = await stack.preview({ ...saved.groups, workers: { ...workers, cluster } });
      expect(upgrade.log).to.match(/replace \S+: Kubernetes 1.34.3 → 1.34.4(, user data .*)?$/m);

      await stack.destroy();
      expect(contents().flat()).to.be.empty;
      expect((await stack.exportState()).resources).to.be.empty;
    });
  }

  it("of 0.1.0 goes from location to locations, and moves only what balance needs", async () => {
    simulator = await startSimulator();
    stack = await createStack({ program: PROGRAM, env: simulator.env });
    const saved = await restore(simulator, stack, fs.readFileSync(`${STATES}/0.1.0.json`, "utf8"));
    const { location, fallbacks: _fallbacks, ...rest } = (saved.groups as any).workers;
    const over = (...locations: string[]) => ({ ...saved.groups, workers: { ...rest, locations } });
    const { hetzner, kubernetes } = simulator;
    const servers = (areWorkers: boolean) =>
      hetzner
        .servers()
        .filter(({ status }) => status !== "deleting")
        .filter(({ labels }) => (labels["hcloud-nodegroup/name"] === "workers") === areWorkers)
        .map(({ id, name, location, labels }) => {
          return { id, name, location, pool: labels["hcloud/node-group"] };
        });
    const regionOf = ({ name }: { name: string }) =>
      kubernetes.node(name)?.metadata.labels?.["topology.kubernetes.io/region"];
    const [before, bystanders] = [servers(true), servers(false)];
    expect(before.map((server) => server.location)).to.eql([location, location]);
    expect(bystanders).not.to.be.empty;

    await stack.up(over(location, "hel1"));
    const [stayed, moved, ...others] = servers(true);
    expect(before).to.deep.include(stayed);
    expect(moved).to.include({ location: "hel1", pool: `${stayed.pool}-hel1` });
    expect(others).to.be.empty;
    expect([stayed, moved].map(regionOf)).to.eql([location, "hel1"]);
    expect(servers(false)).to.eql(bystanders);

    const { changes, log } = await stack.preview(over("hel1", location));
    expect(changes, log).to.be.empty;

    await stack.destroy();
    expect([...hetzner.servers(), ...kubernetes.nodes(), ...kubernetes.configMaps()]).to.be.empty;
  });
});
