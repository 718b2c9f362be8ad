import { expect } from "chai";
import { failureOf } from "../support/failure";
import { followInstalled } from "../support/installed";
import { apiClient } from "../support/kubernetesApi";
import {
  createWorld,
  Killed,
  VirtualProcess,
  VirtualStack,
  type ProcessOptions,
} from "../support/virtualStack";

const ON = { size: 1, controller: true };
const OFF = { size: 1 };
const UNREACHABLE = { env: { PULUMI_K8S_DELETE_UNREACHABLE: "true" } };
const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const OURS = /rbac|serviceaccounts|secrets|deployments|configmaps/;

function scene() {
  const world = createWorld();
  const installed = followInstalled(world);
  const api = apiClient(world.kubernetes.systemTransport);
  return {
    world,
    installed,
    api,
    stack: new VirtualStack(world),
    other: new VirtualStack(world, "batch"),
    deployments: () => installed.ofKind("Deployment").map(({ metadata }) => metadata.name),
    enrollments: () => installed.ofKind("ConfigMap").filter(({ data }) => data.namespace),
    addNamespace: (name: string) => api.send("POST", "/api/v1/namespaces", { metadata: { name } }),
    /** The simulator runs no Deployment. */
    setAvailable(name: string, availableReplicas: number) {
      const lastTransitionTime = new Date(world.clock.now()).toISOString();
      const status = availableReplicas > 0 ? "True" : "False";
      const conditions = [{ type: "Available", status, lastTransitionTime }];
      const path = `/apis/apps/v1/namespaces/kube-system/deployments/${name}/status`;
      return api.send("PATCH", path, { status: { availableReplicas, conditions } });
    },
    refuse(pattern: RegExp, status = 403) {
      world.kubernetes.faults.request = ({ method, path }) =>
        pattern.test(`${method} ${path}`) ? { kind: "error", status } : undefined;
    },
  };
}

/** Kills the command after so many writes to the kinds of an installation. */
function killAfter(writes: number): ProcessOptions {
  return {
    kill: ({ request }) => (OURS.test(request.path) && --writes === 0 ? "after" : undefined),
  };
}

/** Plays with a kill after the first write, then after the second, until none is left to kill at. */
async function atEveryWrite(play: (wasKilled: Killable) => Promise<void>) {
  let isOver = false;
  let writes = 0;
  while (!isOver) {
    const options = killAfter(++writes);
    await play(async (command, more) => {
      isOver = await command({ ...options, ...more }).then(
        () => true,
        (error) => (error instanceof Killed ? false : Promise.reject(error)),
      );
    });
  }
  expect(writes).to.be.above(10);
}
type Killable = (
  command: (options: ProcessOptions) => Promise<unknown>,
  more?: ProcessOptions,
) => Promise<void>;

describe("installing a controller", () => {
  it("is announced by a preview, which writes nothing, and leaves nothing for the next up", async () => {
    const { stack, installed, deployments } = scene();
    await stack.up(OFF);
    const { info } = await stack.preview(ON);
    expect(installed.keys()).to.be.empty;

    await stack.up(ON);
    expect(info).to.include(`install the controller kube-system/${deployments()[0]}`);
    expect(installed.keys()).to.have.length(11);
    expect((await stack.up(ON)).changed).to.equal(false);
  });

  it("is announced for a group that does not exist yet", async () => {
    expect((await scene().stack.preview(ON)).info.join()).to.contain("install a controller");
  });

  it("replaces no server, and neither does removing it, which leaves nothing", async () => {
    const { stack, installed, world } = scene();
    await stack.up(OFF);
    const before = stack.members().map(({ id }) => id);
    await stack.up(ON);
    await stack.up(OFF);
    expect(stack.members().map(({ id }) => id)).to.eql(before);
    expect([installed.keys(), world.kubernetes.leases()]).to.eql([[], []]);
  });

  it("does not happen with install: false, nor does any look for one", async () => {
    const { stack, world } = scene();
    await stack.up({ size: 1, controller: { install: false } });
    await stack.destroy();
    const paths = world.kubernetes.requests.map(({ path }) => path);
    expect(paths.filter((path) => /rbac|serviceaccounts|deployments/.test(path))).to.be.empty;
  });

  it("gives groups that want the same one Deployment, which the last to leave removes", async () => {
    const { stack, other, installed, deployments, enrollments } = scene();
    await stack.up(ON);
    expect((await other.up(ON)).info).to.include(
      `join the controller kube-system/${deployments()[0]}`,
    );
    expect([deployments().length, enrollments().length]).to.eql([1, 2]);

    const { groupId } = stack;
    await stack.destroy();
    expect(installed.keys().join()).not.to.contain(groupId);
    expect((await other.up(ON)).changed).to.equal(false);
    await other.destroy();
    expect(installed.keys()).to.be.empty;
  });

  it("lets stacks with different releases each keep their own, until both have the same", async () => {
    const { stack, other, deployments } = scene();
    const upgraded = { bundle: "// a later release" };
    await stack.up(ON);
    await other.up(ON);
    const [old] = deployments();

    expect((await stack.up(ON, upgraded)).info).to.include(`leave the controller ${old}`);
    expect(deployments()).to.have.length(2);
    expect((await other.up(ON)).changed).to.equal(false);
    expect((await stack.up(ON, upgraded)).changed).to.equal(false);

    expect((await other.up(ON, upgraded)).info.join()).to.contain(`remove the controller ${old}`);
    expect(deployments()).to.have.length(1).and.not.include(old);
  });

  it("never removes what another stack joins at the same moment", async () => {
    for (let lag = 0; lag < 12; lag += 2) {
      const { stack, other, world } = scene();
      await stack.up(ON);
      await other.up(OFF);
      // The one stack begins to leave at one after another of the other's requests.
      let leaving: Promise<unknown> | undefined;
      let requests = 0;
      world.kubernetes.faults.request = ({ path }) => {
        if (!/rbac/.test(path) || ++requests !== lag + 1) return undefined;
        leaving = stack.destroyIn(new VirtualProcess(world));
        return undefined;
      };
      await other.up(ON);
      await world.clock.run(leaving ?? stack.destroyIn(new VirtualProcess(world)));
      expect((await other.preview(ON)).changed, `lag ${lag}`).to.equal(false);
    }
  });

  it("moves to another namespace and leaves nothing in the old one", async () => {
    const { stack, installed, addNamespace } = scene();
    await Promise.all(["a", "b"].map(addNamespace));
    await stack.up({ size: 1, controller: { namespace: "a" } });
    const inB = { size: 1, controller: { namespace: "b" } };
    await stack.up(inB);
    expect(installed.keys().join()).to.contain("Secret b/").and.not.contain(" a/");
    expect((await stack.up(inB)).changed).to.equal(false);
  });

  it("restores whatever someone has deleted, and names it in the preview", async () => {
    const { stack, installed, api } = scene();
    await stack.up(ON);
    const all = installed.keys();
    for (const key of all) {
      const [kind = "", namespace, name] = key.split(/[ /]/);
      const root = /Role/.test(kind) ? RBAC : kind === "Deployment" ? "/apis/apps/v1" : "/api/v1";
      const scope = namespace ? `/namespaces/${namespace}` : "";
      await api.send("DELETE", `${root}${scope}/${kind.toLowerCase()}s/${name}`);
      expect(installed.keys()).not.to.include(key);
      expect((await stack.up(ON)).info.join()).to.contain(key.replace(" /", " "));
      expect(installed.keys()).to.eql(all);
    }
  });

  it("starts a new pod when the ServiceAccount was deleted, since its token went with it", async () => {
    const { stack, installed, api, deployments } = scene();
    await stack.up(ON);
    const uid = () => installed.ofKind("Deployment")[0].metadata.uid;
    const before = uid();
    await api.send("DELETE", `/api/v1/namespaces/kube-system/serviceaccounts/${deployments()[0]}`);
    await stack.up(ON);
    expect(uid()).not.to.equal(before);
  });

  it("leaves a Deployment that someone has scaled to zero", async () => {
    const { stack, api, deployments } = scene();
    await stack.up(ON);
    const path = `/apis/apps/v1/namespaces/kube-system/deployments/${deployments()[0]}`;
    await api.send("PATCH", path, { spec: { replicas: 0 } });
    expect((await stack.up(ON)).changed).to.equal(false);
  });

  it("restores the roll's status, which the controller may not create", async () => {
    const { stack, api } = scene();
    await stack.up(ON);
    const name = `${stack.groupId}.rollout`;
    const path = `/api/v1/namespaces/kube-system/configmaps/${name}`;
    await api.send("DELETE", path);
    expect((await stack.up(ON)).info.join()).to.contain(name);
    expect((await api.send("GET", path)).status).to.equal(200);
    expect((await stack.up(ON)).changed).to.equal(false);
  });

  it("is taken out by an up that also replaces a revoked kubeconfig", async () => {
    const { stack, installed, world } = scene();
    await stack.up(ON);
    const process = new VirtualProcess(world);
    const { kubernetes: connect } = process.host.world;
    const revoked = world.clusterArgs.kubeconfig as string;
    Object.assign(process.host.world, {
      kubernetes: async (given: string) =>
        given.includes("rotated") ? connect(given) : world.kubernetes.transport,
    });
    const kubeconfig = revoked.replace(world.kubernetes.token, "rotated-token");
    await world.clock.run(stack.upIn(process, { ...OFF, cluster: { kubeconfig } }));
    expect([installed.keys(), stack.controller]).to.eql([[], undefined]);
  });

  describe("in the place of one that runs", () => {
    const OTHER_IMAGE = { size: 1, controller: { image: "node:26" } };

    async function withRunning() {
      const at = scene();
      await at.stack.up(ON);
      await at.other.up(ON);
      const [old] = at.deployments();
      await at.setAvailable(old, 1);
      const serving = () =>
        at.enrollments().map(({ metadata }) => metadata.labels["hcloud-nodegroup/controller"]);
      return { ...at, old, serving };
    }

    it("moves the group once the new pod is available, and not before", async () => {
      const { stack, world, old, serving, deployments, setAvailable } = await withRunning();
      let before: string[] = [];
      world.clock.after(60_000, () => {
        before = serving();
        void setAvailable(deployments()[1], 1);
      });
      const { progress } = await stack.up(OTHER_IMAGE);
      expect(before).to.eql([old, old]);
      expect(serving()).to.have.members(deployments());
      expect(progress.join()).to.contain(`waiting for the Deployment kube-system/`);
    });

    it("fails and keeps the old one if the new pod does not start, until that is taken back", async () => {
      const { stack, old, serving, deployments, world } = await withRunning();
      const message = await failureOf(stack.up(OTHER_IMAGE));
      expect(message).to.match(/no available pod.*stays with the controller.*kubectl describe/);
      expect([serving(), world.kubernetes.leases()]).to.eql([[old, old], []]);
      await stack.up(ON);
      expect(deployments()).to.eql([old]);
    });

    it("does not wait again for a pod that has had its time", async () => {
      const { stack, other, world, deployments, setAvailable } = await withRunning();
      world.clock.after(30_000, () => void setAvailable(deployments()[1], 0));
      await failureOf(stack.up(OTHER_IMAGE));
      const began = world.clock.now();
      await failureOf(other.up(OTHER_IMAGE));
      expect(world.clock.now() - began).to.be.below(30_000);
    });

    it("does not wait once the old one is down too", async () => {
      const { stack, old, serving, deployments, setAvailable } = await withRunning();
      await setAvailable(old, 0);
      await stack.up(OTHER_IMAGE);
      expect(serving()).to.have.members(deployments());
    });
  });

  describe("with a kill at any write", () => {
    it("is finished by the next up", () =>
      atEveryWrite(async (killed) => {
        const { stack, installed } = scene();
        await killed((options) => stack.up(ON, options));
        await stack.up(ON);
        expect(installed.keys()).to.have.length(11);
      }));

    it("leaves nothing after a destroy", () =>
      atEveryWrite(async (killed) => {
        const { stack, installed, world } = scene();
        await killed((options) => stack.up(ON, options));
        await stack.destroy();
        const { kubernetes } = world;
        expect([installed.keys(), kubernetes.configMaps(), kubernetes.leases()]).to.eql([
          [],
          [],
          [],
        ]);
      }));

    it("leaves nothing once the arg is taken out again", () =>
      atEveryWrite(async (killed) => {
        const { stack, installed } = scene();
        await killed((options) => stack.up(ON, options));
        await stack.up(OFF);
        expect(installed.keys()).to.be.empty;
      }));

    it("leaves only the old one when an upgrade is taken back", () =>
      atEveryWrite(async (killed) => {
        const { stack, installed } = scene();
        await stack.up(ON);
        const before = installed.keys();
        await killed((options) => stack.up(ON, options), { bundle: "// a later release" });
        await stack.up(ON);
        expect(installed.keys()).to.eql(before);
      }));

    it("of a destroy, is removed by the next", () =>
      atEveryWrite(async (killed) => {
        const { stack, installed, addNamespace, world } = scene();
        await addNamespace("ops");
        await stack.up({ size: 1, controller: { namespace: "ops" } });
        await killed((options) => stack.destroy(options));
        await stack.destroy();
        expect(installed.keys()).to.be.empty;
        expect(JSON.stringify(world.kubernetes.leases())).not.to.contain(".installation");
      }));
  });

  it("takes a write whose reply was lost for done", async () => {
    const { stack, installed, world } = scene();
    const seen = new Set<string>();
    world.kubernetes.faults.request = ({ method, path }) => {
      if (method === "GET" || !OURS.test(path) || seen.has(method + path)) return undefined;
      seen.add(method + path);
      return { kind: "lose-reply" };
    };
    await stack.up(ON);
    expect((await stack.up(ON)).changed).to.equal(false);
    await stack.destroy();
    expect(installed.keys()).to.be.empty;
  });

  describe("the token", () => {
    const fromEnvironment = { ...ON, cluster: { hcloudToken: undefined } };

    it("may come from HCLOUD_TOKEN, and is then in the Secret and not in the state", async () => {
      const { stack, installed, world } = scene();
      const { token } = world.hetzner;
      await stack.up(fromEnvironment, { env: { HCLOUD_TOKEN: `${token}\n` } });
      expect(atob(installed.ofKind("Secret")[0].data.HCLOUD_TOKEN)).to.equal(token);
      expect(JSON.stringify([stack.controller, installed.ofKind("Deployment")])).not.to.contain(
        token,
      );
    });

    it("moves the group to a new installation when it is rotated", async () => {
      const { stack, installed, world } = scene();
      await stack.up(fromEnvironment, { env: { HCLOUD_TOKEN: world.hetzner.token } });
      const rotated = world.hetzner.addToken();
      await stack.up(fromEnvironment, { env: { HCLOUD_TOKEN: rotated } });
      expect(installed.ofKind("Secret").map(({ data }) => atob(data.HCLOUD_TOKEN))).to.eql([
        rotated,
      ]);
    });

    it("is refused if it is another project's, even when only the controller is updated", async () => {
      const { stack, installed, world } = scene();
      await stack.up(ON);
      const before = installed.keys();
      const hcloudToken = world.hetzner.addForeignToken();
      const process = new VirtualProcess(world);
      const { id, inputs, outputs } = stack.controller!;
      const update = process.controller.update(id, outputs, { ...inputs, hcloudToken });
      expect(await failureOf(world.clock.run(update))).to.contain("another project");
      expect(installed.keys()).to.eql(before);
    });
  });

  describe("the rights for health checks", () => {
    const DATABASE = { apiVersion: "example.com/v1", kind: "database", condition: "Ready" };
    const checking = (...healthChecks: object[]) => ({ ...ON, rollingUpdate: { healthChecks } });
    const kind = { apiVersion: "example.com/v1", kind: "Database", plural: "dbs" };
    const rights = ({ installed }: ReturnType<typeof scene>) =>
      [...installed.ofKind("Role"), ...installed.ofKind("ClusterRole")].flatMap(
        ({ metadata, rules }) =>
          rules
            .filter(({ apiGroups }: any) => apiGroups[0] === "example.com")
            .map(({ verbs, resources, resourceNames = [] }: any) =>
              [metadata.namespace ?? "*", ...verbs, ...resources, ...resourceNames].join(" "),
            ),
      );

    it("go no further than each check reads, and go with it", async () => {
      const at = scene();
      at.world.kubernetes.defineKind(kind);
      await at.addNamespace("shop");
      await at.stack.up(
        checking({ ...DATABASE, name: "pg" }, { ...DATABASE, namespace: "shop" }, DATABASE),
      );
      expect(rights(at)).to.have.members(["default get dbs pg", "shop list dbs", "* list dbs"]);
      await at.stack.up(ON);
      expect(rights(at)).to.be.empty;
      expect(at.installed.keys()).to.have.length(11);
    });

    it("are missed aloud while the kind is unknown, and given by the first up after that", async () => {
      const at = scene();
      const { warn } = await at.stack.up(checking(DATABASE));
      expect(warn.join()).to.contain("the controller gets no right to read the database");
      at.world.kubernetes.defineKind(kind);
      await at.stack.up(checking(DATABASE));
      expect(rights(at)).to.eql(["* list dbs"]);
    });
  });

  describe("when it cannot be done", () => {
    it("names a missing namespace before it creates anything", async () => {
      const { stack, installed } = scene();
      const message = await failureOf(stack.up({ size: 1, controller: { namespace: "ops" } }));
      expect(message).to.match(/no namespace ops.*controller\.namespace/);
      expect(installed.keys()).to.be.empty;
    });

    it("names the missing right, and lets the user give up or destroy", async () => {
      for (const giveUp of [(s: VirtualStack) => s.up(OFF), (s: VirtualStack) => s.destroy()]) {
        const { stack, refuse } = scene();
        refuse(/rbac/);
        expect(await failureOf(stack.up(ON))).to.match(/403 to GET .*roles.*install: false/);
        await giveUp(stack);
      }
    });

    it("keeps the old controller when the new Deployment is refused", async () => {
      const { stack, refuse, deployments, enrollments } = scene();
      await stack.up(ON);
      const before = [deployments(), enrollments()];
      refuse(/POST .*deployments/, 422);
      const message = await failureOf(stack.up({ size: 1, controller: { image: "node:26" } }));
      expect(message).to.contain("Correct the values under controller");
      expect([deployments(), enrollments()]).to.eql(before);
    });

    it("warns once, and goes on, for a user who may not look at what is installed", async () => {
      const { stack, refuse } = scene();
      await stack.up(ON);
      refuse(/rbac/);
      const { changed, warn } = await stack.up(ON);
      expect([changed, warn.length]).to.eql([false, 1]);
      expect(warn[0]).to.contain("clusterroles");
    });
  });

  describe("a destroy", () => {
    it("removes it before any server is touched", async () => {
      const { stack, installed, world } = scene();
      await stack.up(ON);
      const left: string[][] = [];
      world.hetzner.onDelete(() => left.push(installed.keys()));
      await stack.destroy();
      expect(left).to.eql([[]]);
    });

    it("stops at a cluster that cannot be reached, unless it is told to go on, and then warns", async () => {
      const { stack, world } = scene();
      await stack.up(ON);
      world.kubernetes.restart(Infinity);
      expect(await failureOf(stack.destroy())).to.contain("PULUMI_K8S_DELETE_UNREACHABLE");
      expect(world.hetzner.servers()).to.have.length(1);
      expect((await stack.destroy(UNREACHABLE)).warn.join()).to.contain("revoke the Hetzner token");
      expect(world.hetzner.servers()).to.be.empty;
    });
  });
});
