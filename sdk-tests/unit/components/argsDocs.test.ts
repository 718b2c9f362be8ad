// What the doc comments say, and so docs/reference.md, against what the code does.

import { expect } from "chai";
import { properties, readDeclarations, tag } from "../../../scripts/generate/declarations";
import { parseOptions } from "../../../src/autoscaler/options";
import { DISTRIBUTIONS } from "../../../src/bootstrap";
import { parseControllerOptions } from "../../../src/installation/options";
import { parseGroup } from "../../../src/validate/parse";
import { CLUSTER } from "../../support/autoscaler";
import { createWorld, VirtualStack, type Args } from "../../support/virtualStack";

const declarations = readDeclarations(
  ["group", "cluster", "rollingUpdate", "autoscaler", "controller"].map((file) =>
    require.resolve(`../../../src/components/args/${file}`),
  ),
);
const argsOf = (type: string) =>
  properties(declarations.get(type)!).map((arg) => ({
    name: arg.name.getText(),
    fallback: tag(arg, "default"),
    replaces: tag(arg, "replaces").startsWith("yes"),
  }));

/** How each type's args sit in a group's. */
const PLACES: Record<string, (args: Args) => Args> = {
  NodeGroupArgs: (args) => args,
  ClusterArgs: (cluster) => ({ cluster }),
  RollingUpdateArgs: (rollingUpdate) => ({ rollingUpdate }),
};

describe("an arg's documented default", () => {
  const group = (place: (args: Args) => Args) => (args: Args) => {
    const { cluster, ...rest } = place(args);
    const all = { serverType: "cpx32", location: "nbg1", cluster: { ...CLUSTER, ...cluster } };
    return parseGroup("workers", { ...all, ...rest }, DISTRIBUTIONS);
  };
  const readers = {
    ...Object.fromEntries(Object.entries(PLACES).map(([type, place]) => [type, group(place)])),
    ClusterAutoscalerOptions: parseOptions,
    RemoteChartArgs: (chart: Args) => parseOptions({ chart }),
    ControllerArgs: (controller: Args) => ({
      ...group(PLACES.NodeGroupArgs)({ controller }),
      options: parseControllerOptions(controller),
    }),
    MaintenanceWindowArgs: (window: Args) =>
      group(PLACES.NodeGroupArgs)({
        controller: true,
        maintenanceWindows: [{ schedule: "@daily", duration: "4h", ...window }],
      }),
  };

  for (const [type, read] of Object.entries(readers)) {
    it(`is the same as leaving it out, in ${type}`, () => {
      const literal = argsOf(type).filter(({ fallback }) =>
        /^(".*"|\d+|true|false)$/.test(fallback),
      );
      expect(literal).not.to.be.empty;
      expect(read({}).issues).to.be.empty;
      for (const { name, fallback } of literal) {
        expect(read({ [name]: JSON.parse(fallback) }), name).to.deep.equal(read({}));
      }
    });
  }
});

describe("an arg's documented effect on servers", () => {
  /** A new value for each arg. A function makes it from the world that the group is in. */
  const CHANGES: Args = {
    cluster: { kubernetesVersion: "1.34.1" },
    serverType: "cpx42",
    requirements: [{ key: "cpu", operator: "Gt", values: [4] }],
    location: "fsn1",
    locations: ["fsn1", "hel1"],
    image: "debian-12",
    fallbacks: [{ location: "fsn1" }],
    size: 2,
    minSize: 2,
    maxSize: 3,
    nodeLabels: { team: "web" },
    taints: ["class=limited:NoSchedule"],
    startupTaints: ["starting:NoExecute"],
    serverLabels: { owner: "web" },
    kubeletArgs: { "max-pods": 200 },
    cloudInit: { packages: ["nfs-common"] },
    rollingUpdate: { maxSurge: 2 },
    expireAfter: "30d",
    repairAfter: "10m",
    controller: true,
    maintenanceWindows: [{ schedule: "0 2 * * sat", duration: "4h" }],
    placementGroup: "spread",
    firewallRules: [],
    adopt: "pool=old",
    skipAwait: true,
    autoscaler: true,
    priority: 10,

    name: "renamed",
    kubeconfig: ({ clusterArgs }: Args) => `${clusterArgs.kubeconfig}preferences: {}\n`,
    kubernetesVersion: "1.34.1",
    bootstrap: ({ cluster }: Args) => ({
      k3s: { ...cluster.bootstrap.k3s, config: { snapshotter: "native" } },
    }),
    network: ({ hetzner }: Args) => hetzner.addNetwork("second").name,
    subnet: "10.0.0.0/16",
    sshKeys: ({ hetzner }: Args) => [hetzner.addSshKey("admin").name],
    publicIpv4: false,
    publicIpv6: false,
    ipFamilies: ["IPv4", "IPv6"],
    externalCloudProvider: true,
    hcloudToken: ({ hetzner }: Args) => hetzner.addToken(),

    strategy: "rebuild",
    maxSurge: 2,
    maxUnavailable: 1,
    joinTimeout: "5m",
    drainTimeout: "5m",
    minReadyTime: "1m",
    workloadTimeout: "5m",
    soakTime: "1m",
    healthChecks: [{ apiVersion: "v1", kind: "Node", condition: "Ready" }],
    deleteAfterDrainTimeout: true,
    deleteLocalVolumes: true,
    keepFailedCanary: true,
    maxReplacements: 1,
    paused: true,
    parallel: true,
    background: true,
  };

  const places = {
    ...PLACES,
    MultiLocationNodeGroupArgs: (args: Args): Args => ({ ...args, location: undefined }),
  };
  for (const [type, place] of Object.entries(places)) {
    for (const { name, replaces } of argsOf(type)) {
      it(`${type}.${name} ${replaces ? "replaces them" : "keeps them"}`, async () => {
        const world = createWorld({ machines: { cloudController: true } });
        world.clusterArgs.network = world.hetzner.addNetwork("first").name;
        const stack = new VirtualStack(world);
        await stack.up({});
        let [server] = stack.members();

        expect(CHANGES).to.have.property(name);
        const value = typeof CHANGES[name] === "function" ? CHANGES[name](world) : CHANGES[name];
        const args = place({ [name]: value });
        if (args.autoscaler) args.maxSize = 3;
        if (args.maintenanceWindows || args.rollingUpdate?.background) args.controller = true;
        if (args.placementGroup) {
          args.placementGroupIds = [`${world.hetzner.addPlacementGroup("spread").id}`];
        }
        if (args.adopt) {
          server = world.hetzner.addServer({ labels: { pool: "old" } });
          await world.clock.run(world.machines.join(server));
        }
        await stack.up(args);

        expect(stack.members()).not.to.be.empty;
        expect(stack.members().some(({ id }) => id === server.id)).to.equal(!replaces);
      });
    }
  }
});
