import * as fs from "node:fs";
import * as path from "node:path";
import { remote } from "@pulumi/command";
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";

const PRIVATE_IP = "10.0.0.2";

export interface ControlPlaneArgs {
  readonly subnet: hcloud.NetworkSubnet;
  readonly location: string;
  readonly kubernetesVersion: string;
  /** Who may reach SSH and the API server. */
  readonly adminIps: string[];
}

export interface ControlPlane {
  readonly kubeconfig: pulumi.Output<string>;
  readonly joinUrl: string;
  readonly agentToken: pulumi.Output<string>;
  readonly sshKeyId: pulumi.Output<string>;
  readonly sshPrivateKey: pulumi.Output<string>;
}

/** One k3s server. It is set up over SSH, so that a new version is installed in place. */
export function createControlPlane(name: string, args: ControlPlaneArgs): ControlPlane {
  const key = new tls.PrivateKey(name, { algorithm: "ED25519" });
  const sshKey = new hcloud.SshKey(name, { publicKey: key.publicKeyOpenssh });
  const firewall = new hcloud.Firewall(`${name}-control-plane`, {
    rules: ["22", "6443"].map((port) => ({
      direction: "in",
      protocol: "tcp",
      port,
      sourceIps: args.adminIps,
    })),
  });
  const server = new hcloud.Server(
    `${name}-control-plane`,
    {
      serverType: "cpx22",
      image: "ubuntu-24.04",
      location: args.location,
      sshKeys: [sshKey.id],
      firewallIds: [firewall.id.apply(Number)],
      networks: [{ networkId: args.subnet.networkId, ip: PRIVATE_IP, aliasIps: [] }],
    },
    // A change to these would replace the server, and the cluster's data with it.
    { ignoreChanges: ["image", "location", "sshKeys"] },
  );

  const connection = {
    host: server.ipv4Address,
    user: "root",
    privateKey: key.privateKeyOpenssh,
    dialErrorLimit: 60,
  };
  const script = fs.readFileSync(path.join(__dirname, "install-k3s.sh"), "utf8");
  const k3s = new remote.Command("k3s", {
    connection,
    create: pulumi.interpolate`sh -s '${args.kubernetesVersion}' ${PRIVATE_IP} ${server.ipv4Address}`,
    stdin: script.replaceAll("\r\n", "\n"),
    addPreviousOutputInEnv: false,
    triggers: [server.id],
  });

  // Commands of their own, so that their results stay known while an upgrade is previewed.
  const readSecret = (resource: string, file: string): pulumi.Output<string> =>
    new remote.Command(
      resource,
      { connection, create: `cat ${file}`, logging: "stderr", triggers: [server.id] },
      { dependsOn: k3s, additionalSecretOutputs: ["stdout"] },
    ).stdout;

  return {
    kubeconfig: pulumi
      .all([readSecret("kubeconfig", "/etc/rancher/k3s/k3s.yaml"), server.ipv4Address])
      .apply(([text, address]) => text.replace("https://127.0.0.1:", `https://${address}:`)),
    joinUrl: `https://${PRIVATE_IP}:6443`,
    agentToken: readSecret("agent-token", "/var/lib/rancher/k3s/server/agent-token"),
    sshKeyId: sshKey.id,
    sshPrivateKey: key.privateKeyOpenssh,
  };
}
