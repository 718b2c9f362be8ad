// kubeadm joins under hard conditions. Each `describe` is one server, since a boot takes minutes.

import { expect } from "chai";
import { deployApp, readyPod } from "./support/app";
import type { Guest } from "./support/guests";
import { answersTo, bootId, errorsOfCloudInit, reboot } from "./support/inGuest";
import { BootScene, isReady, patiently } from "./support/scene";
import { METADATA } from "./support/standIns";

const KEY = "pkgs.k8s.io/core:/stable:/v1.34/deb/Release.key";

describe("a private-only server whose own cloud-config has packages, files and a reboot", function () {
  const scene = BootScene.of(this, "debian-13");
  const content = "$HOME `id` 'a' \"b\" \\n é: #\n";
  let guest: Guest;

  it("joins, with its private address", async () => {
    await scene.up({
      cluster: { publicIpv4: false, publicIpv6: false },
      cloudInit: {
        packages: ["hello"],
        write_files: [{ path: "/etc/mine", content }],
        runcmd: [
          "hello >/var/greeting",
          "cat /proc/sys/kernel/random/boot_id >/var/boot",
          "reboot",
        ],
      },
    });
    guest = await scene.guest();
    const node = await scene.nodeOf(guest);
    expect(isReady(node)).to.equal(true);
    expect(node.status.addresses[0].address).to.equal(guest.server.privateNets[0].ip);
  });

  it("had its route and DNS before cloud-init's one try at the packages", async () => {
    expect(await guest.output("cat /var/greeting")).to.equal("Hello, world!\n");
    expect(await guest.output("cat /etc/mine")).to.equal(content);
  });

  it("joined after the reboot, and once", async () => {
    expect(await guest.output("cat /var/boot")).not.to.contain(await bootId(guest));
    const log = await guest.output("cat /var/log/cloud-init-output.log");
    expect(log.match(/This node has joined the cluster/g)).to.have.length(1);
  });

  it("has its route and DNS again after another reboot, and runs a pod with no second join", async () => {
    await patiently(() => guest.output("test ! -e /etc/hcloud-nodegroup/join-pending"));
    const downloads = await answersTo(guest, KEY);
    await reboot(guest);
    await deployApp(scene.plane);
    await readyPod(scene.plane);
    expect(await errorsOfCloudInit(guest)).to.deep.equal([]);
    expect(await answersTo(guest, KEY)).to.deep.equal(downloads);
    await guest.output(`curl -fsS https://${KEY}`);
  });

  it("keeps its name servers when resolvconf writes resolv.conf anew", async () => {
    await guest.output(`resolvconf -u; curl -fsS https://${KEY}`);
  });
});

describe("a server whose private interface comes late, and whose downloads fail", function () {
  const scene = BootScene.of(this, "debian-12");
  let guest: Guest;

  it("waits for the interface, and joins with its address", async () => {
    scene.guests.files = { "hold-private": "", [`www/${KEY}.failures`]: "2" };
    const plugIn = async () => {
      guest = await scene.guest();
      await patiently(async () => {
        expect(await answersTo(guest, `${METADATA}/private-networks`)).to.have.length.above(2);
      });
      await guest.output("sh /opt/stand-ins/plug.sh private");
    };
    await Promise.all([scene.up(), plugIn()]);
    const node = await scene.nodeOf(guest);
    expect(isReady(node)).to.equal(true);
    expect(node.status.addresses[0].address).to.equal(guest.server.privateNets[0].ip);
  });

  it("has tried again for the key that failed twice", async () => {
    expect((await answersTo(guest, KEY)).slice(0, 3)).to.deep.equal([503, 503, 200]);
    expect(await errorsOfCloudInit(guest)).to.deep.equal([]);
  });
});
