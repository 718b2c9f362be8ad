// One stack's life through the plugin, in order. `hosts.test.ts` compares its plans and errors.

import { expect } from "chai";
import semver from "semver";
import type { RunOptions } from "../support/engine";
import { cloudInit, VERBOSE, watchForLeaks } from "../support/engine/leaks";
import { output, PLUGIN_STACK_TRACE, said, Scene, secret } from "../support/engine/scene";
import { startHcloudPlugin, type HcloudPlugin } from "../support/hcloudPlugin";
import { HcloudResources } from "../support/hcloudResources";
import { followInstalled, type Installed } from "../support/installed";

describe("a stack that goes through the plugin", function () {
  const scene = Scene.of(this, { program: "sdk-tests/engine/programs/hosts.ts", plugin: true });
  const secrets = watchForLeaks(scene);
  const savedState = async () => JSON.stringify(await scene.stack.exportState());
  let hcloudPlugin: HcloudPlugin;
  let hcloudResources: HcloudResources;
  let installed: Installed;
  let outputs: Record<string, any>;

  /** Each step leaves its changes in these for the next. */
  const program: Record<string, unknown> = { host: "plugin" };
  const workers: Record<string, unknown> = {
    minSize: 1,
    maxSize: 2,
    serverType: output("cpx32"),
    cloudInit,
    nodeLabels: { tenant: secret("the-secret-tenant") },
    controller: { env: { HTTPS_PROXY: "http://me:a-proxy-password@proxy.example.com" } },
  };
  const groups: Record<string, object> = { workers };

  const args = () => ({ ...scene.args(groups, { hcloudToken: undefined }), ...program });
  const verbose = (options: RunOptions = {}) => ({
    ...VERBOSE,
    ...options,
    env: { ...hcloudPlugin.env, ...options.env },
  });
  const up = (options?: RunOptions) => scene.stack.up(args(), verbose(options));

  /** A token that works until the next one is made, so that no other can be the one in use. */
  let token: string;
  function nextToken() {
    if (token) scene.hetzner.revokeToken(token);
    secrets.add((token = scene.hetzner.addToken()));
    return token;
  }

  before(async () => {
    secrets.add("the-secret-tenant").add("a-proxy-password");
    installed = followInstalled(scene);
    hcloudResources = new HcloudResources(scene.hetzner);
    hcloudPlugin = await startHcloudPlugin(hcloudResources);
  });
  after(() => hcloudPlugin?.stop());

  it("takes HCLOUD_TOKEN, and never saves it", async () => {
    ({ outputs } = await up({ env: { HCLOUD_TOKEN: nextToken() } }));
    expect(outputs.workers.servers.map(({ name }: any) => name)).to.eql(scene.readyNodes());
    expect(scene.readyNodes()).to.have.length(1);
    expect(await savedState()).not.to.include(token);
  });

  it("installs the controller", () => {
    expect(installed.ofKind("Deployment")).to.have.length(1);
  });

  it("stores no code and no path", async () => {
    const { resources } = await scene.stack.exportState();
    const children = resources.filter(({ urn }) => urn.includes(":NodeGroup$"));
    expect(children.map(({ type }) => type)).to.have.members(
      ["ServerGroup", "Rollout", "Controller"].map((type) => `hcloud-nodegroup:index:${type}`),
    );
    expect(JSON.stringify(children)).not.to.match(/__provider|packageDirectory/);
  });

  it("takes hcloud:token before HCLOUD_TOKEN, and encrypts it though the config does not", async () => {
    const env = { HCLOUD_TOKEN: token };
    await scene.stack.setConfig("hcloud:token", nextToken());
    expect(said(await up({ env }))).to.include("hcloud:token is not a secret");
    expect(await savedState()).to.include(token);
  });

  it("takes an hcloud.Provider before both, and gives it the group's hcloud resources", async () => {
    program.hcloud = { token: nextToken() };
    workers.firewallRules = [
      { direction: "in", protocol: "tcp", port: "443", sourceIps: ["0.0.0.0/0"] },
    ];
    // It is constructed once the first has loaded the SDK of hcloud, which then builds the provider.
    groups.second = { size: 0, after: "workers", placementGroup: "spread" };
    await up();
    const { resources } = await scene.stack.exportState();
    const firewall = resources.find(({ type }) => type.endsWith(":Firewall"));
    expect(firewall).to.have.property("provider").that.includes("providers:hcloud::project::");
    expect(hcloudResources.firewalls()).to.have.length(1);
  });

  it("shows a progress line, and stops a roll at the next safe point at the first Ctrl-C", async () => {
    const { kubernetes } = scene;
    kubernetes.addApp({ name: "web", replicas: 1, budget: { minAvailable: 1 } });
    await kubernetes.until(() => kubernetes.availableReplicas("web") === 1);
    const [old] = scene.servers();
    workers.serverType = "cpx42";

    const ctrlC = new AbortController();
    const result = await up({
      expectFailure: true,
      interrupt: ctrlC.signal,
      onMessage({ text, urn, ephemeral }) {
        const isOnItsRow = ephemeral && urn?.endsWith(":NodeGroup::workers");
        if (isOnItsRow && /draining .* budget default\/web allows 0/.test(text)) ctrlC.abort();
      },
    });
    expect(said(result)).to.include("Pulumi was stopped, and so was this");
    expect(result.log).not.to.match(PLUGIN_STACK_TRACE);
    expect(scene.readyNodes()).to.have.length(2).and.include(old);
    expect(kubernetes.nodes().filter(({ spec }) => spec?.unschedulable)).to.be.empty;
    expect(kubernetes.leases()).to.be.empty;
    expect((await scene.stack.exportState()).pending_operations).to.equal(undefined);
  });

  it("finishes that roll with the server that it had made", async () => {
    const [, successor] = scene.servers();
    scene.kubernetes.setBudget("web", { minAvailable: 0 });
    ({ outputs } = await up());
    expect(scene.servers()).to.eql([successor]);
  });

  it("finds the autoscaler's server at a refresh, without the program", async () => {
    const added = await scene.scaleUp(outputs.workers, "cpx42");
    expect(scene.stack.rawState()).not.to.include(added);
    await scene.stack.refresh(verbose());
    expect(scene.stack.rawState()).to.include(added);
    expect((await scene.stack.preview(args(), verbose())).changes).to.eql({});
  });

  it("keeps its servers when it gets an explicit provider, which an older engine is refused", async () => {
    const servers = scene.servers();
    const isOlder = semver.lt((await scene.stack.cli(["version"])).trim(), "3.151.0");
    program.provider = "explicit";
    const result = await up({ expectFailure: isOlder });
    expect(scene.readyNodes()).to.eql(servers);
    if (!isOlder) return;
    expect(said(result)).to.include("Upgrade the CLI to 3.151");
    expect(result.log).not.to.match(PLUGIN_STACK_TRACE);
    delete program.provider;
  });

  it("keeps its servers when the SDK names another place for the plugin, and takes protect", async () => {
    const servers = scene.servers();
    const pluginDownloadURL = "http://127.0.0.1:0/elsewhere";
    program.options = { workers: { pluginDownloadURL, protect: true } };
    await up();
    const result = await scene.stack.destroy(verbose({ expectFailure: true }));
    expect(said(result)).to.match(/::workers.* protect/s);
    expect(scene.readyNodes()).to.eql(servers);
    expect(installed.ofKind("Deployment")).to.have.length(1);
  });

  it("is destroyed without the program", async () => {
    await scene.stack.cli(["state", "unprotect", "--all", "--yes"]);
    await scene.stack.destroy(verbose());
    const { kubernetes } = scene;
    expect([...scene.servers(), ...installed.keys(), ...hcloudResources.ids()]).to.be.empty;
    expect([...kubernetes.nodes(), ...kubernetes.leases(), ...kubernetes.configMaps()]).to.be.empty;
  });
});
