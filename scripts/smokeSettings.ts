// What `npm run smoke` reads from its command line and its environment.

import fs from "node:fs";
import path from "node:path";
import { Command } from "commander";
import type { BootstrapArgs } from "../src/components/args";
import { HETZNER_ENDPOINT } from "../src/clients/hetzner/transport";
import { NodeGroupError } from "../src/model/errors";

export const USAGE_ERROR = 2;

export interface Options {
  readonly yesCreateRealServers?: true;
  readonly serverType: string;
  readonly location: string;
  readonly image: string;
  readonly network?: string;
  readonly sshKey?: string;
  readonly externalCloudProvider?: true;
  readonly joinTimeout: string;
}

export interface Access {
  readonly token: string;
  readonly endpoint: string;
  readonly kubeconfig: string;
  readonly bootstrap: BootstrapArgs;
}

const DESCRIPTION = `Creates a group of one server in your Hetzner project, replaces that server, and
destroys the group. Hetzner bills two servers for one started hour each. The nodes
join your cluster with a taint, so only pods that tolerate every taint run on them.`;

const ENVIRONMENT = `
Environment:
  HCLOUD_TOKEN          a token that may read and write
  KUBECONFIG            the path of one kubeconfig; its current context is used
  K3S_URL, K3S_TOKEN    how to join a k3s cluster, or else
  KUBEADM_JOIN_COMMAND  what \`kubeadm token create --print-join-command\` prints

Exit status: 0 passed, 1 failed and cleaned up, 2 not started, 3 something may be left.`;

/** Exits unless the user has agreed to real servers. */
export function readOptions(argv: readonly string[]): Options {
  const command = new Command("npm run smoke --")
    .description(DESCRIPTION)
    .option("--yes-create-real-servers", "required: agree to be billed")
    .option("--server-type <name>", "the servers' type", "cpx22")
    .option("--location <name>", "the servers' location", "nbg1")
    .option("--image <image>", "a name, an id or a label selector", "ubuntu-24.04")
    .option("--network <name or id>", "the cluster's private network, if it has one")
    .option("--ssh-key <name or id>", "without one, Hetzner mails you root passwords")
    .option("--external-cloud-provider", "the cluster runs Hetzner's cloud controller")
    .option("--join-timeout <duration>", "how long a server may take to join", "10m")
    .addHelpText("after", ENVIRONMENT)
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : USAGE_ERROR))
    .parse(argv);
  const options = command.opts<Options>();
  if (!options.yesCreateRealServers) {
    console.error("Nothing was started, because --yes-create-real-servers is missing.\n");
    command.help({ error: true });
  }
  return options;
}

export function readAccess(env: NodeJS.ProcessEnv): Access {
  const issues: string[] = [];
  const optional = (name: string): string => env[name]?.trim() ?? "";
  const required = (name: string): string => {
    if (!optional(name)) issues.push(`${name} is not set`);
    return optional(name);
  };

  const token = required("HCLOUD_TOKEN");
  const file = required("KUBECONFIG");
  let kubeconfig = "";
  try {
    // npm runs scripts in the repository, and keeps the user's directory in INIT_CWD.
    if (file) kubeconfig = fs.readFileSync(path.resolve(env.INIT_CWD ?? "", file), "utf8");
  } catch {
    issues.push(
      "KUBECONFIG is not the path of one readable file; " +
        "`kubectl config view --minify --flatten` prints the contents of one",
    );
  }

  const joinCommand = optional("KUBEADM_JOIN_COMMAND");
  if (joinCommand && optional("K3S_URL"))
    issues.push("set K3S_URL or KUBEADM_JOIN_COMMAND, not both");
  const bootstrap = joinCommand
    ? { kubeadm: { joinCommand } }
    : { k3s: { server: required("K3S_URL"), token: required("K3S_TOKEN") } };

  if (issues.length > 0) throw new NodeGroupError(`${issues.join("\n")}\nSee --help.`);
  return {
    token,
    endpoint: optional("HCLOUD_ENDPOINT") || HETZNER_ENDPOINT,
    kubeconfig,
    bootstrap,
  };
}
