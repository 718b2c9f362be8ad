// Runs rendered user data, unchanged, on servers inside the sealed virtual machine.

import { expect } from "chai";
import { parse } from "yaml";
import { BOOTSTRAPS, type Overrides, rendered } from "../support/bootstrap";
import { createImage, createServer } from "../support/guestServer";
import { type SealedVm, startSealedVm } from "../support/sealedVm";
import { ADDRESSES, type Conditions, NEWEST_MINOR } from "../support/standIns";

const { k3s, rke2, kubeadm } = BOOTSTRAPS;
const CONTAINERD_CONFIG = "/etc/containerd/config.toml";
const KUBEADM_JOIN = "kubeadm join --config /etc/hcloud-nodegroup/kubeadm.yaml";

const dropIn = (kind: string) => `/etc/rancher/${kind}/config.yaml.d/99-hcloud-nodegroup.yaml`;

function expectOrder(calls: string[], ...patterns: RegExp[]) {
  const firsts = patterns.map((pattern) => calls.findIndex((call) => pattern.test(call)));
  expect(firsts, calls.join("\n")).not.to.include(-1);
  expect(firsts, calls.join("\n")).to.deep.equal([...firsts].sort((a, b) => a - b));
}

describe("in the sealed virtual machine", function () {
  this.timeout(300_000);
  let vm: SealedVm;
  before(async () => {
    vm = await startSealedVm();
    await createImage(vm);
  });
  after(() => vm?.stop());

  /** A new server after its first boot. */
  async function boot(overrides: Overrides, conditions?: Conditions) {
    const server = await createServer(vm, rendered(overrides).text, conditions);
    return { ...(await server.boot()), calls: await server.calls(), read: server.read };
  }

  /** The same, where no step of the boot may fail. */
  async function joined(overrides: Overrides, conditions?: Conditions) {
    const server = await boot(overrides, conditions);
    expect(server.status, server.stderr).to.equal(0);
    return server;
  }

  it("there is no network card, disk or shared folder, and sh is dash", async () => {
    const lines = async (script: string) => (await vm.output(script)).trim().split("\n");
    // The bus shows a device even if it has no driver. These are bridges, and an IDE with no disk.
    expect(await lines("cut -c 3-6 /sys/bus/pci/devices/*/class")).to.have.members([
      "0600",
      "0601",
      "0680",
      "0101",
    ]);
    expect(await lines("ls /sys/class/net")).to.deep.equal(["lo"]);
    expect(await lines("cut -d ' ' -f 2 /proc/mounts")).to.have.members([
      "/",
      "/dev",
      "/proc",
      "/sys",
    ]);
    expect(await lines("readlink /bin/sh")).to.deep.equal(["dash"]);
  });

  describe("the rendered scripts", () => {
    it("install and start a pinned k3s agent on a late private interface, through failures", async () => {
      const { read, calls } = await joined({ network: "prod" }, { failures: 2 });
      expect(parse(await read(dropIn("k3s")))).to.deep.equal({
        "kubelet-arg+": ["provider-id=hcloud://4711"],
        "node-ip": "10.0.0.7",
        "flannel-iface": "enp7s0",
      });
      expect(await read("/var/log/installer-env")).to.include("INSTALL_K3S_VERSION=v1.34.3+k3s1\n");
      expect(calls.filter((call) => call === "installer agent")).to.have.length(3);
      expect(calls.at(-1)).to.equal("systemctl enable --now --no-block k3s-agent");
    });

    it("read the metadata over the public interface when the private route leads nowhere", async () => {
      const { read } = await joined({ network: "prod" }, { metadataBlackHole: true });
      expect(await read(dropIn("k3s")))
        .to.contain("hcloud://4711")
        .and.contain("10.0.0.7");
    });

    it("install and start a pinned RKE2 agent, with no private network", async () => {
      const { read, calls } = await joined({ bootstrap: rke2 });
      expect(parse(await read(dropIn("rke2")))).to.deep.equal({
        "kubelet-arg+": ["provider-id=hcloud://4711"],
      });
      expect(await read("/var/log/installer-env")).to.equal(
        "INSTALL_RKE2_TYPE=agent\nINSTALL_RKE2_VERSION=v1.34.3+rke2r1\n",
      );
      expectOrder(calls, /get\.rke2\.io/, /^installer/, /enable --now --no-block rke2-agent/);
    });

    it("prepare the host for kubeadm, and reset it before another try", async () => {
      const { read, calls } = await joined(
        { bootstrap: kubeadm, network: "prod" },
        { failures: 1 },
      );
      expect(await read("/etc/default/kubelet")).to.equal(
        "KUBELET_EXTRA_ARGS=--provider-id=hcloud://4711 --node-ip=10.0.0.7\n",
      );
      expect(await read("/etc/fstab")).to.equal(
        "/dev/a / ext4 defaults 0 1\n#/swapfile none swap sw 0 0\n",
      );
      expect(await read(CONTAINERD_CONFIG)).to.include("SystemdCgroup = true");
      expect(await read("/etc/sysctl.d/90-kubernetes.conf")).to.include(
        "net.ipv4.ip_forward = 1\n",
      );
      expect(await read("/etc/apt/sources.list.d/kubernetes.list")).to.include(
        "stable:/v1.34/deb/ /\n",
      );
      expectOrder(
        calls,
        /^swapoff/,
        /^modprobe .*br_netfilter/,
        /^sysctl/,
        /^apt-get install .*containerd/,
        /^apt-get install .*kubelet=1\.34\.3-\* kubeadm=1\.34\.3-\*/,
        /^apt-mark hold/,
        /restart containerd/,
        /^kubeadm join/,
        /^kubeadm reset/,
      );
      expect(calls.at(-1)).to.equal(KUBEADM_JOIN);
    });

    it("install the conntrack that kubeadm 1.31 asks for", async () => {
      const kubernetesVersion = { major: 1, minor: 31, patch: 14 };
      const { calls } = await joined({ bootstrap: kubeadm, kubernetesVersion });
      expectOrder(calls, /^apt-get install .*kubeadm=1\.31\.14-\* conntrack$/, /^kubeadm join/);
    });

    for (const bootstrap of [k3s, rke2, kubeadm]) {
      it(`give a private-only ${bootstrap.kind} server its route and DNS before a download`, async () => {
        const overrides = { bootstrap, network: "prod", publicIpv4: false, publicIpv6: false };
        const { read, calls } = await joined(overrides, { failures: 1 });
        expect(await read("/etc/systemd/resolved.conf.d/10-hcloud-nodegroup.conf")).to.equal(
          "[Resolve]\nDNS=185.12.64.1 185.12.64.2\n",
        );
        expectOrder(
          calls,
          /^systemd-run .*Before=cloud-config\.service/,
          /^ip route replace default via 10\.0\.0\.1 dev enp7s0$/,
          /^systemd-run .*while sleep 10; do ip route replace default via 10\.0\.0\.1/,
          /restart systemd-resolved/,
          /https:|^apt-get/,
        );
      });
    }

    it("write resolv.conf where systemd-resolved does not run", async () => {
      const { read } = await joined({ network: "prod", publicIpv4: false }, { resolved: false });
      expect(await read("/etc/resolv.conf")).to.equal(
        "nameserver 185.12.64.1\nnameserver 185.12.64.2\n",
      );
    });

    it("give up, saying on what, and install nothing", async () => {
      const { status, stderr, calls } = await boot({}, { failures: 1000 });
      expect(status).to.equal(1);
      expect(stderr).to.equal("hcloud-nodegroup: gave up on: metadata instance-id\n");
      expect(calls.filter((call) => !/^(sleep|curl .*instance-id)/.test(call))).to.deep.equal([]);
    });
  });

  describe("a kubeadm worker's containerd", () => {
    const table = "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]\n";
    const rest = "ShimCgroup = ''\n[plugins.'io.containerd.cri.v1.runtime'.cni]\n";

    for (const [has, key] of [
      ["has the key", "SystemdCgroup = false\n"],
      ["lacks the key", ""],
    ]) {
      it(`gets systemd cgroups when its default config ${has}`, async () => {
        const containerdConfig = table + key + rest;
        const { read } = await joined({ bootstrap: kubeadm }, { containerdConfig });
        expect(await read(CONTAINERD_CONFIG)).to.equal(`${table}SystemdCgroup = true\n${rest}`);
      });
    }

    it("keeps a config that the user wrote", async () => {
      const file = { path: CONTAINERD_CONFIG, content: "version = 2\n" };
      const cloudInit = { write_files: [file] };
      const { read, calls } = await joined({ bootstrap: kubeadm, cloudInit });
      expect(await read(file.path)).to.equal(file.content);
      expect(calls.at(-1)).to.equal(KUBEADM_JOIN);
    });
  });

  describe("a node's addresses", () => {
    const { private: privateIp, ipv4, ipv6 } = ADDRESSES;

    for (const [bootstrap, network, ipFamilies, nodeIp] of [
      [k3s, "prod", ["IPv4", "IPv6"], `${privateIp},${ipv6}`],
      [k3s, undefined, ["IPv6"], ipv6],
      [rke2, undefined, ["IPv6", "IPv4"], `${ipv6},${ipv4}`],
    ] as const) {
      it(`are ${nodeIp} for ${bootstrap.kind} and its kubelet, and never link-local`, async () => {
        const { read } = await joined({ bootstrap, network, ipFamilies }, { failures: 1 });
        expect(parse(await read(dropIn(bootstrap.kind)))).to.deep.include({
          "kubelet-arg+": ["provider-id=hcloud://4711", `node-ip=${nodeIp}`],
          "node-ip": nodeIp,
        });
      });
    }

    it("are one of each family for a dual-stack kubeadm worker", async () => {
      const ipFamilies = ["IPv4", "IPv6"] as const;
      const { read } = await joined({ bootstrap: kubeadm, network: "prod", ipFamilies });
      expect(await read("/etc/default/kubelet")).to.include(` --node-ip=${privateIp},${ipv6}\n`);
    });
  });

  describe("kubeadm's apt key", () => {
    const KEYRING = "/etc/apt/keyrings/kubernetes.asc";

    it("is the minor's own while apt accepts that", async () => {
      const { read, stderr } = await joined({ bootstrap: kubeadm });
      expect(await read(KEYRING)).to.include("/v1.34/");
      expect(stderr).to.equal("");
    });

    it("is the newest minor's copy once it has expired, for the same packages", async () => {
      const { read, stderr, calls } = await joined(
        { bootstrap: kubeadm },
        { expiredKeys: ["v1.34"] },
      );
      expect(stderr).to.include("the apt key of Kubernetes 1.34 may have expired");
      expect(await read(KEYRING)).to.include(`/${NEWEST_MINOR}/`);
      expect(await read("/etc/apt/sources.list.d/kubernetes.list")).to.include("/v1.34/");
      expectOrder(calls, /^apt-get install .*kubeadm=1\.34\.3-\*/, /^kubeadm join/);
    });

    it("is named, and nothing is installed, when apt accepts no copy", async () => {
      const expiredKeys = ["v1.34", NEWEST_MINOR];
      const { status, stderr, calls } = await boot({ bootstrap: kubeadm }, { expiredKeys });
      expect(status).to.equal(1);
      expect(stderr).to.match(/apt key .* expired.*gave up on: install_packages containerd\n$/s);
      expect(calls.filter((call) => /^(apt-get install|kubeadm)/.test(call))).to.deep.equal([]);
    });
  });

  describe("a server with a user's cloudInit", () => {
    const START_AGENT = "systemctl enable --now --no-block k3s-agent";

    /** How many times a server has joined so far, after each of its first three boots. */
    async function joinsByBoot(overrides: Overrides, conditions?: Conditions) {
      const server = await createServer(vm, rendered(overrides).text, conditions);
      const joins: number[] = [];
      while (joins.length < 3) {
        await server.boot();
        const calls = await server.calls();
        joins.push(calls.filter((call) => call === START_AGENT || call === KUBEADM_JOIN).length);
      }
      return joins;
    }

    it("joins after their runcmd, with the variables that it exports", async () => {
      const cloudInit = { runcmd: ["export INSTALL_K3S_SKIP_SELINUX_RPM=true"] };
      const { read, calls } = await joined({ cloudInit });
      expect(await read("/var/log/installer-env")).to.include("SKIP_SELINUX_RPM=true\n");
      expect(calls.filter((call) => call === START_AGENT)).to.have.length(1);
    });

    for (const [has, cloudInit] of Object.entries({
      "a failing command": { runcmd: ["false"] },
      "a failing command under set -e": { runcmd: ["set -e", "false"] },
      "an exit": { runcmd: ["exit 0"] },
      "a syntax error": { runcmd: ["echo (a"] },
      "a here-document with no end": { runcmd: ["cat >/tmp/a <<EOF"] },
      "an exit in bootcmd too": { bootcmd: ["exit 1"], runcmd: ["exit 1"] },
    })) {
      it(`joins once, at the first boot, despite ${has}`, async () => {
        expect(await joinsByBoot({ cloudInit })).to.deep.equal([1, 1, 1]);
      });
    }

    const DISABLE = "mkdir -p /etc/cloud && touch /etc/cloud/cloud-init.disabled";
    for (const [reboot, overrides, conditions] of [
      ["a reboot", { cloudInit: { runcmd: ["reboot"] } }],
      ["a forced reboot", { cloudInit: { runcmd: [["reboot", "-f"]] }, bootstrap: kubeadm }],
      ["a reboot with cloud-init switched off", { cloudInit: { runcmd: [DISABLE, "reboot"] } }],
      [
        "a reboot in the middle of the installer",
        { cloudInit: { runcmd: ["true"] } },
        { rebootDuring: "installer" },
      ],
      [
        "a reboot in the middle of apt",
        { cloudInit: { runcmd: ["true"] }, bootstrap: kubeadm },
        { rebootDuring: "apt-get install" },
      ],
    ] satisfies [string, Overrides, Conditions?][]) {
      it(`joins once, after ${reboot}`, async () => {
        expect(await joinsByBoot(overrides, conditions)).to.deep.equal([0, 1, 1]);
      });
    }

    it("does not try again, at this boot or the next, once its join has given up", async () => {
      const { text } = rendered({ cloudInit: { runcmd: ["true"] } });
      const server = await createServer(vm, text, { failures: 1000 });
      const first = await server.boot();
      expect(first.status).to.equal(1);
      expect(first.stderr.match(/gave up/g)).to.have.length(1);
      expect(await server.boot()).to.deep.equal({ status: 0, stdout: "", stderr: "" });
    });
  });
});
