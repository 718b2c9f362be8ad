// Runs the rendered scripts with their paths moved into a temporary root. Their PATH holds
// stand-ins and a few text filters, so they can reach no network and change nothing else.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect } from "chai";
import { parse } from "yaml";
import { BOOTSTRAPS, cloudConfigOf, type Overrides, rendered } from "../support/bootstrap";

const REAL = ["sh", "cat", "cut", "grep", "head", "ln", "mkdir", "sed", "tr"];

const NETWORKS = `- ip: 10.0.0.7
  alias_ips: []
  interface_num: 1
  mac_address: 86:00:00:2A:7D:E0
  network_id: 1234
  network: 10.0.0.0/16
  subnet: 10.0.0.0/24
  gateway: 10.0.0.1`;

/** Each logs its call first. `flaky NAME` fails the first `$FAILURES` times. */
const STAND_INS: Record<string, string> = {
  curl: `while [ $# -gt 1 ]; do [ "$1" != -o ] || out=$2; shift; done
flaky "$(echo "$1" | tr -cd a-z)" || exit 7
case $1 in
  */instance-id) printf 4711 ;;
  */private-networks) echo '${NETWORKS}' ;;
  */Release.key) echo key >"$out" ;;
  https://get.*) echo 'installer "$@"' >"$out" ;;
  *) exit 22 ;;
esac`,
  installer: `flaky installer || exit 1
export -p | grep INSTALL_ | cut -d ' ' -f 2 | tr -d "\\"'" >"$ROOT/installer-env"`,
  ip: `case $* in
  "-o link")
    echo '2: eth0: <UP> mtu 1500 link/ether 96:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff'
    echo '3: wg0: <UP> mtu 1450 link/none'
    flaky link && echo '4: enp7s0: <UP> mtu 1450 link/ether 86:00:00:2a:7d:e0 brd ff:ff:ff:ff:ff:ff' ;;
  *"address show dev enp7s0") flaky address && echo '4: enp7s0    inet 10.0.0.7/32 scope global' ;;
esac; exit 0`,
  systemctl: `[ "$1" != is-active ] || [ "$RESOLVED" = true ]`,
  "systemd-run": `case $* in *oneshot*) while [ "$1" != sh ]; do shift; done; "$@" ;; esac`,
  "apt-get": `[ "$1" = update ] || flaky apt || exit 100
case $* in *containerd) ln -s "$ROOT/containerd" "$ROOT/bin/" ;; esac`,
  kubeadm: `[ "$1" != join ] || flaky join`,
  "apt-mark": "",
  modprobe: "",
  sleep: "",
  swapoff: "",
  sysctl: "",
};

const PRELUDE = `#!/bin/sh
echo "\${0##*/} $*" >>"$ROOT/calls"
flaky() { echo "$1" >>"$ROOT/tries"; [ "$(grep -cx "$1" "$ROOT/tries")" -gt "$FAILURES" ]; }
`;

describe("the rendered scripts", function () {
  this.timeout(120_000);
  let root: string;
  beforeEach(() => (root = fs.mkdtempSync(path.join(os.tmpdir(), "bootstrap-"))));
  afterEach(() => fs.rmSync(root, { recursive: true }));

  const read = (file: string) => fs.readFileSync(path.join(root, file), "utf8");
  const calls = () => read("calls").replaceAll(root, "").trim().split("\n");

  function write(file: string, content: string) {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), content, { mode: 0o755 });
  }

  function confine(script: string) {
    const moved = script.replace(/(?<![\w/])\/(etc|run)\//g, `${root}/$1/`);
    const outside = moved.replaceAll(`${root}/`, "").match(/(?<=[\s>="])\/\w+\/\S*/g);
    expect(outside, "paths outside the temporary root").to.equal(null);
    return moved;
  }

  /** Goes through cloud-init's stages in their order, and returns the last exit status. */
  function boot(overrides: Overrides, { failures = 0, resolved = true } = {}) {
    for (const [name, body] of Object.entries(STAND_INS)) write(`bin/${name}`, PRELUDE + body);
    for (const name of REAL) {
      const real = [`/usr/bin/${name}`, `/bin/${name}`].find((file) => fs.existsSync(file));
      fs.symlinkSync(real!, path.join(root, "bin", name));
    }
    write("containerd", `${PRELUDE}echo '  SystemdCgroup = false'`);
    write("etc/fstab", "/dev/a / ext4 defaults 0 1\n/swapfile none swap sw 0 0\n");
    for (const dir of ["apt/sources.list.d", "default", "modules-load.d", "sysctl.d", "../run"]) {
      fs.mkdirSync(path.join(root, "etc", dir), { recursive: true });
    }
    const env = {
      PATH: `${root}/bin`,
      ROOT: root,
      FAILURES: `${failures}`,
      RESOLVED: `${resolved}`,
    };
    const run = (script: string) =>
      spawnSync("/bin/sh", ["-c", confine(script)], { cwd: root, env, encoding: "utf8" });

    const config = cloudConfigOf(rendered(overrides).text);
    for (const command of config.bootcmd ?? []) expect(run(command).status).to.equal(0);
    for (const file of config.write_files) {
      write(file.path, file.path.endsWith(".sh") ? confine(file.content) : file.content);
    }
    return run(config.runcmd.at(-1).join(" "));
  }

  function expectOrder(...patterns: RegExp[]) {
    const firsts = patterns.map((pattern) => calls().findIndex((call) => pattern.test(call)));
    expect(firsts, calls().join("\n")).not.to.include(-1);
    expect(firsts, calls().join("\n")).to.deep.equal([...firsts].sort((a, b) => a - b));
  }

  it("install and start a pinned k3s agent on a late private interface, through failures", () => {
    expect(boot({ network: "prod" }, { failures: 2 }).status).to.equal(0);
    expect(parse(read("etc/rancher/k3s/config.yaml.d/99-hcloud-nodegroup.yaml"))).to.deep.equal({
      "kubelet-arg+": ["provider-id=hcloud://4711"],
      "node-ip": "10.0.0.7",
      "flannel-iface": "enp7s0",
    });
    expect(read("installer-env")).to.include("INSTALL_K3S_VERSION=v1.34.3+k3s1\n");
    expect(calls().filter((call) => call === "installer agent")).to.have.length(3);
    expect(calls().at(-1)).to.equal("systemctl enable --now --no-block k3s-agent");
  });

  it("install and start a pinned RKE2 agent, with no private network", () => {
    expect(boot({ bootstrap: BOOTSTRAPS.rke2 }).status).to.equal(0);
    expect(parse(read("etc/rancher/rke2/config.yaml.d/99-hcloud-nodegroup.yaml"))).to.deep.equal({
      "kubelet-arg+": ["provider-id=hcloud://4711"],
    });
    expect(read("installer-env")).to.equal(
      "INSTALL_RKE2_TYPE=agent\nINSTALL_RKE2_VERSION=v1.34.3+rke2r1\n",
    );
    expectOrder(/get\.rke2\.io/, /^installer/, /enable --now --no-block rke2-agent/);
  });

  it("prepare the host for kubeadm, and reset it before another try", () => {
    const overrides = { bootstrap: BOOTSTRAPS.kubeadm, network: "prod" };
    expect(boot(overrides, { failures: 1 }).status).to.equal(0);
    expect(read("etc/default/kubelet")).to.equal(
      "KUBELET_EXTRA_ARGS=--provider-id=hcloud://4711 --node-ip=10.0.0.7\n",
    );
    expect(read("etc/fstab")).to.equal("/dev/a / ext4 defaults 0 1\n#/swapfile none swap sw 0 0\n");
    expect(read("etc/containerd/config.toml")).to.include("SystemdCgroup = true");
    expect(read("etc/sysctl.d/90-kubernetes.conf")).to.include("net.ipv4.ip_forward = 1\n");
    expect(read("etc/apt/sources.list.d/kubernetes.list")).to.include("stable:/v1.34/deb/ /\n");
    expectOrder(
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
    expect(calls().at(-1)).to.equal("kubeadm join --config /etc/hcloud-nodegroup/kubeadm.yaml");
  });

  it("install the conntrack that kubeadm 1.31 asks for", () => {
    boot({ bootstrap: BOOTSTRAPS.kubeadm, kubernetesVersion: { major: 1, minor: 31, patch: 14 } });
    expectOrder(/^apt-get install .*kubeadm=1\.31\.14-\* conntrack$/, /^kubeadm join/);
  });

  it("keep a containerd config that the user wrote", () => {
    const file = { path: "/etc/containerd/config.toml", content: "version = 2\n" };
    boot({ bootstrap: BOOTSTRAPS.kubeadm, cloudInit: { write_files: [file] } });
    expect(read(file.path)).to.equal(file.content);
    expect(calls().at(-1)).to.match(/^kubeadm join/);
  });

  for (const bootstrap of [BOOTSTRAPS.k3s, BOOTSTRAPS.rke2, BOOTSTRAPS.kubeadm]) {
    it(`give a private-only ${bootstrap.kind} server its route and DNS before a download`, () => {
      const overrides = { bootstrap, network: "prod", publicIpv4: false, publicIpv6: false };
      expect(boot(overrides, { failures: 1 }).status).to.equal(0);
      expect(read("etc/systemd/resolved.conf.d/10-hcloud-nodegroup.conf")).to.equal(
        "[Resolve]\nDNS=185.12.64.1 185.12.64.2\n",
      );
      expectOrder(
        /^systemd-run .*Before=cloud-config\.service/,
        /^ip route replace default via 10\.0\.0\.1 dev enp7s0$/,
        /^systemd-run .*while sleep 10; do ip route replace default via 10\.0\.0\.1/,
        /restart systemd-resolved/,
        /https:|^apt-get/,
      );
    });
  }

  it("write resolv.conf where systemd-resolved does not run", () => {
    boot({ network: "prod", publicIpv4: false }, { resolved: false });
    expect(read("etc/resolv.conf")).to.equal("nameserver 185.12.64.1\nnameserver 185.12.64.2\n");
  });

  it("give up, saying on what, and install nothing", () => {
    const { status, stderr } = boot({}, { failures: 1000 });
    expect(status).to.equal(1);
    expect(stderr).to.equal("hcloud-nodegroup: gave up on: metadata instance-id\n");
    expect(calls().filter((call) => !/^(sleep|curl .*instance-id)/.test(call))).to.deep.equal([]);
  });
});
