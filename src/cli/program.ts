import { readFileSync } from "node:fs";
import path from "node:path";
import { inspect } from "node:util";
import { Command, CommanderError, Option } from "commander";
import { describeError } from "../messages/failures";
import { ExitCode, InterruptedError, UsageError, type Context } from "./context";

/** Loads the module of each subcommand. */
export interface Commands {
  readonly list: () => Promise<typeof import("./list")>;
  readonly status: () => Promise<typeof import("./status")>;
  readonly replace: () => Promise<typeof import("./replace")>;
  readonly delete: () => Promise<typeof import("./delete")>;
  readonly reconcile: () => Promise<typeof import("./reconcile")>;
  readonly pause: () => Promise<typeof import("./pause")>;
  readonly explain: () => Promise<typeof import("./explain")>;
  readonly simulate: () => Promise<typeof import("./simulate")>;
}

const REFERENCE = `
Environment:
  HCLOUD_TOKEN     the Hetzner project's API token; status, explain, pause and resume need none
  HCLOUD_ENDPOINT  another address for the Hetzner API
  KUBECONFIG       kubeconfig files, merged as kubectl does
  NO_COLOR         turns colour off

Exit codes:
  0 done   1 failed or refused   2 bad usage   130 interrupted
  3 status, reconcile: a group needs a person; explain: a pod fits no group`;

/** Runs one command line, and returns its exit code. It never throws. */
export async function run(
  args: readonly string[],
  commands: Commands,
  context: Context,
): Promise<ExitCode> {
  let code: ExitCode = ExitCode.ok;
  try {
    // kubectl takes -o=json too, where commander would read the value "=json".
    const words = args.flatMap((arg) => /^(-[fno])=(.*)$/s.exec(arg)?.slice(1) ?? arg);
    await program(commands, context, (result) => (code = result)).parseAsync(words, {
      from: "user",
    });
    return code;
  } catch (error) {
    // Commander has said its piece already.
    if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.ok : ExitCode.usage;
    context.terminal.error(describeError(error) ?? inspect(error));
    if (error instanceof InterruptedError) return ExitCode.interrupted;
    return error instanceof UsageError ? ExitCode.usage : ExitCode.failed;
  }
}

function program(commands: Commands, context: Context, exit: (code: ExitCode) => void): Command {
  const { stdout, stderr } = context.terminal.streams;
  const root = new Command("hcloud-nodegroup")
    .description("See, explain and renew the nodes of pulumi-hcloud-nodegroup, without the stack.")
    .version(packageVersion())
    .option("--kubeconfig <file>", "the kubeconfig (default: $KUBECONFIG, else ~/.kube/config)")
    .option("--context <name>", "the kubeconfig's context (default: the current one)")
    .option(
      "-n, --namespace <name>",
      "the namespace of the pod to explain (default: the context's)",
    )
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
    })
    .showHelpAfterError("Add --help to see the usage.")
    .exitOverride()
    .addHelpText("after", examples("status", "list", "explain web-0 -n shop", "delete --help"))
    .addHelpText("after", REFERENCE);

  const status: Command = root
    .command("status")
    .summary("say whether each group is well, how its roll stands, and what to run next")
    .description(
      "Say how each group's nodes and roll stand, and who holds the leases. Exits with 3 when a " +
        "group is below its floor, has a dead node, or has a stalled roll. Without HCLOUD_TOKEN " +
        "it shows what the cluster knows.",
    )
    .argument("[group]", "a group's name or id (default: all)")
    .option("-w, --watch", "print each change until Ctrl-C; with -o json, one object a line")
    .addOption(output("json"))
    .addHelpText("after", examples("status", "status db --watch", "status -o json"))
    .action(async (group?: string) => {
      exit(await (await commands.status()).status(context, group, status.optsWithGlobals()));
    });

  const list: Command = root
    .command("list")
    .alias("ls")
    .summary("show groups and their servers, and why any is outdated")
    .description(
      "Show each group, and its servers with node state, age, type, creator, monthly cost, " +
        "version, and why any is outdated as of the last pulumi up.",
    )
    .argument("[group]", "a group's name or id (default: all)")
    .addOption(output("json", "name"))
    .addHelpText("after", examples("list", "list workers -o json"))
    .action(async (group?: string) => {
      await (await commands.list()).list(context, group, list.optsWithGlobals());
    });

  const replace: Command = root
    .command("replace")
    .summary("mark servers for the next roll to replace or rebuild")
    .description(
      "Mark servers. The controller or the next pulumi up replaces them in a roll, " +
        'or rebuilds them if the group has rollingUpdate.strategy: "rebuild".',
    )
    .argument("[server...]", "a server's name or id")
    .option(
      "--group <group>",
      "mark every server of the group with this name or id; may be repeated",
      (group: string, earlier: string[] = []) => [...earlier, group],
    )
    .addHelpText(
      "after",
      examples("replace prod-workers-k3x9q-7fw2m", "replace 4711 4712", "replace --group workers"),
    )
    .action(async (servers: string[], { group }: { group?: string[] }) => {
      if (servers.length > 0 && group) replace.error("error: give servers or --group, not both");
      if (servers.length === 0 && !group) {
        replace.error("error: missing required argument 'server', or --group");
      }
      await (await commands.replace()).replace(context, servers, replace.optsWithGlobals());
    });

  const remove: Command = root
    .command("delete")
    .summary("drain servers and delete them, with no successor")
    .description(
      "Drain servers within their pods' disruption budgets, then shut them down and delete them " +
        "and their Nodes. This is how a server above minSize goes.",
    )
    .argument("<server...>", "a server's name or id")
    .option("-y, --yes", "do not ask first")
    .option("--dry-run", "show what would go and what is in the way, and change nothing")
    .option(
      "--timeout <duration>",
      "how long a drain or a hook may take, such as 90s or 1h (default: the group's " +
        "drainTimeout, or 30s with --force)",
    )
    .option(
      "--force",
      "after the timeout, ignore disruption budgets and hooks, and stop the pods that are left; " +
        "delete protection still holds",
    )
    .addHelpText(
      "after",
      examples(
        "delete prod-workers-k3x9q-7fw2m",
        "delete --dry-run 4711 4712",
        "delete --yes --force --timeout 5m 4711",
      ),
    )
    .action(async (servers: string[]) => {
      await (await commands.delete()).deleteServers(context, servers, remove.optsWithGlobals());
    });

  const reconcile: Command = root
    .command("reconcile")
    .summary("restore, repair and renew the groups that have a controller set")
    .description(
      "Make one pass over the groups that have controller set, with the template that the last " +
        "pulumi up accepted: restore the floor, repair, replace expired, marked and outdated " +
        "servers, apply labels and taints, and remove Nodes whose server is gone. Exits with 3 " +
        "when a group is backing off, or cannot be served.",
    )
    .argument("[group...]", "a group's name or id (default: all that have controller set)")
    .option("-w, --watch", "keep running until Ctrl-C, and print a log")
    .addOption(new Option("--dry-run", "show the plan, and change nothing").conflicts("watch"))
    .option("--listen <address>", "with --watch, serve /metrics, /healthz and /readyz at host:port")
    .addOption(output("json"))
    .addOption(new Option("--json", "the same as -o json").implies({ output: "json" }))
    .addHelpText(
      "after",
      examples(
        "reconcile",
        "reconcile workers --dry-run",
        "reconcile --watch --json --listen :8080",
      ),
    )
    .action(async (groups: string[], { listen, watch }: { listen?: string; watch?: boolean }) => {
      if (listen !== undefined && !watch) reconcile.error("error: --listen needs --watch");
      exit(
        await (await commands.reconcile()).reconcile(context, groups, reconcile.optsWithGlobals()),
      );
    });

  const pause: Command = root
    .command("pause")
    .summary("stop a group's roll at the next safe point, and replace nothing until resume")
    .description(
      "Stop a running roll at the next safe point: a node that is draining goes back into " +
        "service, and a missing one is refilled. Until resume, pulumi up succeeds, and replaces " +
        "and repairs no server.",
    )
    .argument("<group>", "a group's name or id")
    .option("--reason <text>", "why, for whoever finds the group paused")
    .addHelpText("after", examples("pause workers", 'pause db --reason "replica lag"'))
    .action(async (group: string) => {
      await (await commands.pause()).pause(context, group, pause.optsWithGlobals());
    });

  const resume: Command = root
    .command("resume")
    .summary("lift a group's pause")
    .description("Lift a group's pause. The controller or the next pulumi up finishes the roll.")
    .argument("<group>", "a group's name or id")
    .addHelpText("after", examples("resume workers"))
    .action(async (group: string) => {
      await (await commands.pause()).resume(context, group, resume.optsWithGlobals());
    });

  const explain: Command = root
    .command("explain")
    .summary("say whether a pod fits a new node of each group, and why not")
    .description(
      "For each group, empty ones too, say whether a pod fits a new node, and give every reason " +
        "why not, with its fix. Exits with 3 when a pod fits no group.",
    )
    .argument("[pod]", "a pod in the cluster, or a workload such as deployment/web")
    .argument("[name]", "the workload's name, if the first word is only its kind")
    .option(
      "-f, --filename <file>",
      "a manifest in YAML or JSON, or - for standard input; may be repeated",
      (file: string, earlier: string[] = []) => [...earlier, file],
    )
    .addOption(output("json"))
    .addHelpText("after", examples("explain web-0 -n shop", "explain -f runner.yaml -o json"))
    .addHelpText("after", "  helm template ./chart | hcloud-nodegroup explain -f -")
    .action(async (first?: string, name?: string) => {
      const pod = name === undefined ? first : `${first}/${name}`;
      exit(await (await commands.explain()).explain(context, pod, explain.optsWithGlobals()));
    });

  root
    .command("simulate")
    .summary("start a simulated Hetzner Cloud and cluster, to try things with no account")
    .description(
      "Start a simulated Hetzner Cloud and Kubernetes cluster on 127.0.0.1, and print the shell " +
        "settings that point pulumi and this command at them. Ctrl-C discards it all.",
    )
    .addHelpText("after", examples("simulate", "simulate > simulator.env"))
    .action(async () => (await commands.simulate()).simulate(context));

  return root;
}

function output(...formats: string[]): Option {
  return new Option("-o, --output <format>", "a format for scripts").choices(formats);
}

function examples(...lines: string[]): string {
  return ["\nExamples:", ...lines.map((line) => `  hcloud-nodegroup ${line}`)].join("\n");
}

function packageVersion(): string {
  const text = readFileSync(path.join(__dirname, "..", "..", "package.json"), "utf8");
  return (JSON.parse(text) as { version: string }).version;
}
