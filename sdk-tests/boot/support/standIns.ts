// What a guest finds around it: the scripts in ../stand-ins, and the files that they serve.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import YAML from "yaml";
import type { SimulatedServer } from "../../../src/testing";
import { certificate } from "../../support/certificate";

/** Contents by path, under the guest's /opt/stand-ins. */
export type Files = Record<string, string | Buffer>;

/** These addresses exist only inside a guest. */
export const CONTROL_PLANE = "10.0.255.1";
const INTERNET = "198.51.100.1";

/** BusyBox. With no command it sleeps, so it is the sandbox's image too. */
export const IMAGE = "registry.k8s.io/pause:latest";

/** Shell that stays until it is told to stop. */
export const SLEEP = "trap exit TERM; /busybox sleep inf & wait";

export const METADATA = "169.254.169.254/hetzner/v1/metadata";

const SCRIPTS = path.join(__dirname, "..", "stand-ins");
const HOSTS = ["pkgs.k8s.io", "dl.k8s.io", "registry.k8s.io", "get.k3s.io", "get.rke2.io"];
const [PUBLIC_MAC, PRIVATE_MAC] = ["96:00:00:00:00:01", "86:00:00:00:00:01"];

/** Writes `stand-ins.tar` into `folder`. `busybox` is the path of a static one. */
export function packStandIns(
  folder: string,
  server: SimulatedServer,
  busybox: string,
  more: Files,
) {
  const files = {
    "server.env": environmentOf(server),
    ...metadataOf(server),
    ...certificates(),
    ...installers(),
    ...registry(busybox),
    ...more,
  };
  const root = path.join(folder, "stand-ins");
  fs.cpSync(SCRIPTS, root, { recursive: true });
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), content);
  }
  execFileSync("tar", ["-cf", `${root}.tar`, "-C", root, "."]);
}

function environmentOf({ ipv4 = "", privateNets }: SimulatedServer): string {
  const addresses = { PUBLIC_IP: ipv4, PRIVATE_IP: privateNets[0]?.ip ?? "" };
  return Object.entries({ ...addresses, PUBLIC_MAC, PRIVATE_MAC, INTERNET, CONTROL_PLANE })
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");
}

function metadataOf({ id, name, ipv4, ipv6, privateNets, userData }: SimulatedServer): Files {
  const address6 = ipv6?.replace("::/", "::1/");
  const subnets = [
    ...(ipv4 ? [{ type: "dhcp", ipv4: true }] : []),
    ...(ipv6 ? [{ type: "static", ipv6: true, address: address6, gateway: "fe80::1" }] : []),
  ];
  const eth0 = { type: "physical", name: "eth0", mac_address: PUBLIC_MAC, subnets };
  const networks = privateNets.map(({ ip, network }) => ({
    ip,
    alias_ips: [],
    interface_num: 1,
    mac_address: PRIVATE_MAC,
    network_id: network,
    network: "10.0.0.0/16",
    subnet: "10.0.0.0/16",
    gateway: "10.0.0.1",
  }));
  const all = {
    hostname: name,
    "instance-id": id,
    "public-ipv4": ipv4 ?? "",
    "network-config": { version: 1, config: subnets.length > 0 ? [eth0] : [] },
  };
  return {
    [`www/${METADATA}/index`]: YAML.stringify(all, { version: "1.1" }),
    [`www/${METADATA}/instance-id`]: `${id}`,
    [`www/${METADATA}/public-ipv4`]: ipv4 ?? "",
    // plug.sh publishes the real list with the interface.
    [`www/${METADATA}/private-networks`]: "[]\n",
    "private-networks": YAML.stringify(networks),
    "www/169.254.169.254/hetzner/v1/userdata": userData,
  };
}

function certificates(): Files {
  const name = "stand-ins";
  const authority = certificate(name);
  const { cert, key } = certificate("web", { hosts: HOSTS, issuer: { name, key: authority.key } });
  return { "ca.pem": authority.cert, "web.pem": cert + key };
}

function installers(): Files {
  const script = fs.readFileSync(path.join(SCRIPTS, "installer.sh"), "utf8");
  return Object.fromEntries(
    ["k3s", "rke2"].map((name) => [
      `www/get.${name}.io/index`,
      script.replace("@DISTRIBUTION@", name),
    ]),
  );
}

function registry(busybox: string): Files {
  const repository = "www/registry.k8s.io/v2/pause";
  const files: Files = {};
  const blob = (type: string, content: Buffer) => {
    const digest = `sha256:${createHash("sha256").update(content).digest("hex")}`;
    files[`${repository}/blobs/${digest}`] = content;
    return { mediaType: `application/vnd.oci.image.${type}`, digest, size: content.length };
  };
  const tar = ["-c", "-C", path.dirname(busybox), "busybox"];
  const layer = blob("layer.v1.tar", execFileSync("tar", tar, { maxBuffer: Infinity }));
  const config = {
    architecture: "amd64",
    os: "linux",
    config: { Cmd: ["/busybox", "sh", "-c", SLEEP] },
    rootfs: { type: "layers", diff_ids: [layer.digest] },
  };
  files[`${repository}/manifests/latest`] = JSON.stringify({
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config: blob("config.v1+json", Buffer.from(JSON.stringify(config))),
    layers: [layer],
  });
  return files;
}
