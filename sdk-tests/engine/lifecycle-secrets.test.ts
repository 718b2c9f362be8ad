// Where tokens come from, how they are rotated, and that no secret is ever written in plain text.

import { expect } from "chai";
import { KubernetesClient } from "../../src/clients/kubernetes/client";
import { liftPause, setPause } from "../../src/clients/kubernetes/pause";
import { cloudInit, USER_DATA, VERBOSE, watchForLeaks } from "../support/engine/leaks";
import { said, Scene, secret } from "../support/engine/scene";

describe("secrets given as plain strings", function () {
  const scene = Scene.of(this);
  const secrets = watchForLeaks(scene);
  let cluster = {};
  let servers: string[];

  const args = (group = {}, change = {}) =>
    scene.args(
      { workers: { minSize: 1, maxSize: 2, cloudInit, ...group } },
      { ...cluster, ...change },
    );

  function joinWith(token: string) {
    secrets.add(token);
    return { bootstrap: { k3s: { ...scene.simulator.cluster.bootstrap.k3s, token } } };
  }

  it("are hidden in a preview and an up, and are there for whoever has the key", async () => {
    await scene.stack.preview(args(), VERBOSE);
    await scene.stack.up(args(), VERBOSE);
    servers = scene.servers();
    expect(JSON.stringify(await scene.stack.exportState()))
      .to.include(scene.hetzner.token)
      .and.include(scene.kubernetes.token)
      .and.include(scene.simulator.cluster.bootstrap.k3s.token)
      .and.include(USER_DATA)
      .and.include("get.k3s.io");
  });

  it("are not quoted when they cannot be parsed", async () => {
    const kubeconfig = `users: [{ user: { token: ${scene.kubernetes.token} ]`;
    const bad = args({ cloudInit: `runcmd: [echo ${USER_DATA} }` }, { kubeconfig });
    const result = await scene.stack.up(bad, { ...VERBOSE, expectFailure: true });
    expect(said(result)).to.include("- cluster.kubeconfig: ").and.include("- cloudInit: ");
  });

  it("are not shown when Hetzner refuses the token", async () => {
    const hcloudToken = scene.hetzner.addToken();
    scene.hetzner.revokeToken(hcloudToken);
    secrets.add(hcloudToken);
    const result = await scene.stack.up(args({}, { hcloudToken }), {
      ...VERBOSE,
      expectFailure: true,
    });
    expect(said(result)).to.include("unauthorized");
  });

  it("are not shown when a wrong join token fails on a trial server, which is removed", async () => {
    const wrong = args({ rollingUpdate: { joinTimeout: "2s" } }, joinWith("a-mistyped-join-token"));
    const result = await scene.stack.up(wrong, { ...VERBOSE, expectFailure: true });
    expect(said(result)).to.include("did not join");
    expect(scene.readyNodes()).to.deep.equal(servers);
    expect(scene.hetzner.servers().filter(({ status }) => status !== "deleting")).to.have.length(1);
  });

  it("stay hidden while a pause keeps the old template for the autoscaler", async () => {
    const { outputs: before } = await scene.stack.up(args());
    const { kubernetes, clock } = scene.simulator;
    const client = new KubernetesClient((request) => kubernetes.systemTransport(request), clock);
    await setPause(client, before.workers.groupId, undefined);
    const changed = args({ serverType: "cpx42", taints: ["untried:NoSchedule"] });

    const preview = await scene.stack.preview(changed, VERBOSE);
    expect(said(preview)).to.include("is not accepted");
    // Only a toleration has an operator.
    expect(preview.log).to.include("untried").and.not.include("operator");
    const { outputs } = await scene.stack.up(changed, VERBOSE);
    expect(outputs.workers.autoscalerConfig).to.deep.equal(before.workers.autoscalerConfig);
    await scene.stack.preview(changed, { flags: ["--diff", "--refresh", "--expect-no-changes"] });
    expect(scene.servers()).to.deep.equal(servers);
    await liftPause(client, before.workers.groupId);
  });

  it("replace no server when the join token is rotated, and new servers use it", async () => {
    const { machines, cluster: old } = scene.simulator;
    machines.acceptToken("the-second-join-token");
    machines.revokeToken(old.bootstrap.k3s.token);
    cluster = joinWith("the-second-join-token");
    const { outputs } = await scene.stack.up(args(), VERBOSE);
    expect(scene.readyNodes()).to.deep.equal(servers);

    servers.push(await scene.scaleUp(outputs.workers));
    expect(scene.readyNodes()).to.deep.equal(servers);
  });

  it("replace no server when the Hetzner token and the kubeconfig are rotated", async () => {
    const { hetzner, kubernetes, simulator } = scene;
    const hcloudToken = hetzner.addToken();
    const kubeconfig = simulator.kubeconfig.replace(
      kubernetes.token,
      "the-second-kubeconfig-token",
    );
    hetzner.revokeToken(hetzner.token);
    kubernetes.token = "the-second-kubeconfig-token";
    secrets.add(hcloudToken);
    cluster = { ...cluster, hcloudToken, kubeconfig };
    await scene.stack.up(args(), VERBOSE);
    expect(scene.servers()).to.deep.equal(servers);

    // A refresh has only the saved token.
    await scene.stack.refresh(VERBOSE);
    hetzner.revokeToken(hcloudToken);
  });

  it("stop a destroy, with the servers kept, when the saved Hetzner token is revoked", async () => {
    const result = await scene.stack.destroy({ ...VERBOSE, expectFailure: true });
    expect(said(result)).to.include("HCLOUD_TOKEN");
    expect(scene.readyNodes()).to.deep.equal(servers);
  });

  it("give way to HCLOUD_TOKEN then", async () => {
    const HCLOUD_TOKEN = scene.hetzner.addToken();
    secrets.add(HCLOUD_TOKEN);
    const result = await scene.stack.destroy({ ...VERBOSE, env: { HCLOUD_TOKEN } });
    expect(said(result)).to.include("the saved Hetzner token is refused, so HCLOUD_TOKEN is used");
    expect(scene.servers()).to.be.empty;
  });
});

describe("the values of labels and taints that are given as secrets", function () {
  const scene = Scene.of(this);
  const secrets = watchForLeaks(scene);

  function declared(version: string) {
    const value = (of: string) => {
      secrets.add(`secret-${of}-${version}`);
      return secret(`secret-${of}-${version}`);
    };
    return {
      nodeLabels: { tenant: value("node-label") },
      serverLabels: { customer: value("server-label") },
      taints: [{ key: "owner", value: value("taint"), effect: "NoExecute" }],
    };
  }
  const up = (group: object) => scene.stack.up(scene.args({ workers: { size: 1, ...group } }));

  it("are hidden when they change, although a taint is the reason for a replacement", async () => {
    await up(declared("one"));
    const [server] = scene.servers();
    const changed = { ...declared("two"), taints: declared("one").taints };
    expect(said(await up(changed))).to.include("change label tenant=[secret]");
    expect(scene.kubernetes.node(server)?.metadata.labels?.tenant).to.equal(
      "secret-node-label-two",
    );

    // A node that is past its joinTimeout may have pods, so a NoExecute taint is not put on it.
    Object.assign(scene.hetzner.server(server)!, { created: Date.now() - 3_600_000 });
    scene.kubernetes.patchNode(server, { spec: { taints: [] } });
    expect(said(await up(changed))).to.include("taint none → owner=[secret]:NoExecute");
  });

  it("are hidden when they are removed", async () => {
    const { taints } = declared("one");
    expect(said(await up({ taints }))).to.include("remove label customer=[secret]");
  });
});

describe("secrets given as secrets, by config and by environment", function () {
  const scene = Scene.of(this);
  const secrets = watchForLeaks(scene);
  const savedState = async () => JSON.stringify(await scene.stack.exportState());

  function args(size: number, hcloudToken?: string) {
    const { kubeconfig, bootstrap } = scene.simulator.cluster;
    const cluster = {
      kubeconfig: secret(kubeconfig),
      bootstrap: { k3s: { ...bootstrap.k3s, token: secret(bootstrap.k3s.token) } },
      hcloudToken: hcloudToken && secret(hcloudToken),
    };
    return scene.args({ workers: { size, cloudInit: secret(cloudInit) } }, cluster);
  }

  /** A token that works until the next one is made, so that no other can be the one in use. */
  let token: string;
  function nextToken() {
    scene.hetzner.revokeToken(token ?? scene.hetzner.token);
    secrets.add((token = scene.hetzner.addToken()));
    return token;
  }

  it("are asked for, with every way to give one, when there is no Hetzner token", async () => {
    const result = await scene.stack.up(args(1), { ...VERBOSE, expectFailure: true });
    expect(said(result)).to.match(
      /no Hetzner token.*cluster\.hcloudToken.*hcloud:token.*HCLOUD_TOKEN/,
    );
    expect(scene.hetzner.requests).to.be.empty;
  });

  it("take HCLOUD_TOKEN, and never save it, even encrypted", async () => {
    await scene.stack.up(args(1), { ...VERBOSE, env: { HCLOUD_TOKEN: `${nextToken()}\n` } });
    expect(scene.readyNodes()).to.have.length(1);
    expect(await savedState()).not.to.include(token);
  });

  it("take hcloud:token before HCLOUD_TOKEN, and warn if it is no secret", async () => {
    const env = { HCLOUD_TOKEN: token };
    await scene.stack.setConfig("hcloud:token", nextToken());
    const result = await scene.stack.up(args(2), { env });
    expect(scene.readyNodes()).to.have.length(2);
    expect(said(result)).to.include("hcloud:token is not a secret");
    expect(await savedState()).to.include(token);

    // From 3.139 on, the engine gives the dynamic provider the whole config as it is.
    secrets.delete(token);
    const { resources } = JSON.parse(scene.stack.rawState()).checkpoint.latest;
    const ours = resources.filter(({ type }: any) => type !== "pulumi:providers:pulumi-nodejs");
    expect(JSON.stringify(ours) + result.log).not.to.include(token);
  });

  it("take hcloud:token as a secret", async () => {
    await scene.stack.setConfig("hcloud:token", nextToken(), { secret: true });
    expect(said(await scene.stack.up(args(3), VERBOSE))).not.to.include("is not a secret");
    expect(scene.readyNodes()).to.have.length(3);
  });

  it("take cluster.hcloudToken before both", async () => {
    const env = { HCLOUD_TOKEN: token };
    await scene.stack.up(args(4, nextToken()), { ...VERBOSE, env });
    expect(scene.readyNodes()).to.have.length(4);
  });

  it("are not shown when Hetzner refuses a create", async () => {
    scene.hetzner.faults.request = ({ route }) =>
      route === "POST /servers" ? { kind: "error", code: "invalid_input" } : undefined;
    const result = await scene.stack.up(args(5, token), { ...VERBOSE, expectFailure: true });
    expect(said(result)).to.include("invalid_input");
  });
});
