// Real cloud-init and systemd run our scripts. The installers are stand-ins, and no agent runs.

import { expect } from "chai";
import YAML from "yaml";
import { KUBERNETES_VERSION } from "../support/tools";
import type { Guest } from "./support/guests";
import { answersTo, errorsOfCloudInit, reboot } from "./support/inGuest";
import { BootScene, patiently } from "./support/scene";
import { METADATA } from "./support/standIns";

const RECORD = "/var/lib/stand-in-installer";
const TOKEN = `K10ab::node:$(>/pwned)\`>/pwned\`'"\\{{x}}#&*%é;EOF`;

/** Brings up one server, and waits for cloud-init, which must not wait for the agent. */
async function boot(scene: BootScene, cluster: object, group: object = {}): Promise<Guest> {
  await scene.up({ cluster, skipAwait: true, ...group });
  const guest = await scene.guest();
  expect(await errorsOfCloudInit(guest)).to.deep.equal([]);
  await patiently(() => guest.output(`cat ${RECORD}/starts`));
  return guest;
}

/** As they were when the agent's unit started. */
async function configsOf(guest: Guest) {
  const read = async (file: string) =>
    YAML.parse(await guest.output(`cat ${RECORD}/config/${file}`), { version: "1.1" });
  return [await read("config.yaml"), await read("config.yaml.d/99-hcloud-nodegroup.yaml")];
}

describe("a k3s server whose private lease cuts it off from the metadata service", function () {
  const scene = BootScene.of(this, "debian-13");
  const server = "https://10.0.0.254:6443";
  let guest: Guest;

  it("installs a pinned agent, after a download that fails twice", async () => {
    scene.guests.files = { "metadata-black-hole": "", "www/get.k3s.io/index.failures": "2" };
    const group = { nodeLabels: { truth: "no", octal: "0755" }, taints: ["class=on:NoSchedule"] };
    guest = await boot(scene, { bootstrap: { k3s: { server, token: TOKEN } } }, group);

    expect(await answersTo(guest, "get.k3s.io")).to.deep.equal([503, 503, 200]);
    expect(await guest.output(`cat ${RECORD}/arguments`)).to.equal("agent\n");
    expect(await guest.output(`cat ${RECORD}/environment`)).to.equal(
      `INSTALL_K3S_SKIP_START=true\nINSTALL_K3S_VERSION=v${KUBERNETES_VERSION}+k3s1\n`,
    );
    const direct = await guest.run(`curl -fsS --max-time 3 http://${METADATA}/instance-id`);
    expect(direct.stderr, "the lease's route").to.contain("timed out");
  });

  it("starts the agent with the token, labels and taints as they were written", async () => {
    const [config, dropIn] = await configsOf(guest);
    expect(config).to.deep.include({ server, token: TOKEN, "node-taint": ["class=on:NoSchedule"] });
    expect(config["node-label"]).to.include.members(["truth=no", "octal=0755"]);
    expect(dropIn).to.deep.equal({
      "kubelet-arg+": [`provider-id=hcloud://${guest.server.id}`],
      "node-ip": guest.server.privateNets[0].ip,
      "flannel-iface": "enp7s0",
    });
    await guest.output("test ! -e /pwned");
  });

  it("keeps the token from other users and from the logs", async () => {
    const readable = await guest.run(
      "setpriv --reuid=nobody --regid=nogroup --clear-groups grep -rlsF K10ab /etc /run/cloud-init /var/lib/cloud",
    );
    expect(readable).to.include({ stdout: "", stderr: "" });
    expect(await guest.run("grep -rlF K10ab /var/log")).to.include({ status: 1, stdout: "" });
  });
});

describe("a private-only RKE2 server", function () {
  const scene = BootScene.of(this, "debian-12");
  const server = "https://10.0.0.254:9345";
  let guest: Guest;

  it("installs a pinned agent, and starts it with its address", async () => {
    const bootstrap = { rke2: { server, token: TOKEN } };
    guest = await boot(scene, { bootstrap, publicIpv4: false, publicIpv6: false });

    expect(await answersTo(guest, "get.rke2.io")).to.deep.equal([200]);
    expect(await guest.output(`cat ${RECORD}/environment`)).to.equal(
      `INSTALL_RKE2_TYPE=agent\nINSTALL_RKE2_VERSION=v${KUBERNETES_VERSION}+rke2r1\n`,
    );
    const [config, dropIn] = await configsOf(guest);
    expect(config).to.include({ server, token: TOKEN });
    expect(dropIn).to.deep.equal({
      "kubelet-arg+": [`provider-id=hcloud://${guest.server.id}`],
      "node-ip": guest.server.privateNets[0].ip,
    });
  });

  it("has its agent, route and DNS again after a reboot, with no second install", async () => {
    await reboot(guest);
    await patiently(async () =>
      expect(await guest.output(`wc -l <${RECORD}/starts`)).to.equal("2\n"),
    );
    await patiently(() =>
      guest.output("curl -fsS https://pkgs.k8s.io/core:/stable:/v1.34/deb/Packages"),
    );
    expect(await answersTo(guest, "get.rke2.io")).to.deep.equal([200]);
  });
});
