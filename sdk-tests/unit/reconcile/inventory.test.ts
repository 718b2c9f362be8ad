import { expect } from "chai";
import { openProject } from "../../../src/clients/hetzner/project";
import { Servers } from "../../../src/clients/hetzner/servers";
import { KubernetesClient } from "../../../src/clients/kubernetes/client";
import { NodeStore } from "../../../src/clients/kubernetes/nodes";
import { Inventory } from "../../../src/reconcile/inventory";
import type { Transport } from "../../../src/testing";
import { running } from "../../support/group";

describe("an inventory", () => {
  it("finds a Node orphaned, though it changed while its server was first looked up", async () => {
    const { id, members, clock, hetzner, kubernetes } = await running({ size: 1 });
    const [server] = members;
    const nodes = new NodeStore(new KubernetesClient(kubernetes.systemTransport, clock));
    const patchingFirst: Transport = async (request) => {
      await nodes.edit(server.name, () => ({ metadata: { labels: { seen: `${clock.now()}` } } }));
      return hetzner.transport(request);
    };
    const { api, remoteClock } = openProject(patchingFirst, hetzner.token, clock);
    const inventory = new Inventory(id, new Servers(api), nodes, clock, remoteClock);
    await clock.run(nodes.load());
    expect(await clock.run(inventory.findOrphans())).to.be.empty;

    hetzner.removeServer(server.id);
    await clock.run(inventory.list());
    const orphans = await clock.run(inventory.findOrphans());
    expect(orphans.map(({ metadata }) => metadata.name)).to.deep.equal([server.name]);
  });
});
