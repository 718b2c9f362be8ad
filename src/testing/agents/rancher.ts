import { type Agent, asList, asText, BootFailure, entriesOf, readYaml } from "./agent";
import type { Command, Host } from "./shell";
import { type Flag, splitFlag, startKubelet } from "./kubelet";

type Kind = "k3s" | "rke2";
type Settings = Map<string, unknown[]>;

/** The agent that the k3s or RKE2 installer would leave running. */
export function readRancher(host: Host, kind: Kind): Agent | undefined {
  const installer = host.commands.find((c) =>
    c.downloadedFrom?.startsWith(`https://get.${kind}.io`),
  );
  if (!installer) return undefined;
  const prefix = kind.toUpperCase();
  const { env } = installer;
  const args = kind === "k3s" ? k3sArguments(installer) : [];
  // RKE2's tarball holds both units, whatever its installer was told.
  const isAgent = env.INSTALL_RKE2_TYPE === "agent" || isStarted(host, "rke2-agent");
  const role = kind === "k3s" ? args[0] : isAgent ? "agent" : "server";
  if (role !== "agent") throw new BootFailure(`${kind} is installed as a server, not as an agent`);
  const startsItself = kind === "k3s" && env.INSTALL_K3S_SKIP_START !== "true";
  if (!startsItself && !isStarted(host, `${kind}-agent`)) {
    throw new BootFailure(`${kind}-agent is installed but never started`);
  }
  const version = env[`INSTALL_${prefix}_VERSION`];
  if (version && !/^v\d+\.\d+\.\d+(-rc\d+)?\+(k3s|rke2r)\d+$/.test(version)) {
    throw new BootFailure(`the download fails: ${kind} has no release ${version}`);
  }

  const settings = new Map([...readConfigFiles(host, kind), ...readArguments(args.slice(1))]);
  const list = (key: string): string[] => (settings.get(key) ?? []).map(String);
  // Only k3s's installer hands its environment on to the service.
  const inherited = kind === "k3s" ? env : {};
  const endpoint = asText(settings.get("server")?.at(-1) ?? inherited.K3S_URL, "the server's URL");
  if (!endpoint.startsWith("https://")) throw new BootFailure("the server's URL is not https://");

  if (settings.has("cloud-provider-name")) {
    if (kind === "k3s") throw new BootFailure("k3s exits: it has no flag cloud-provider-name");
    if (settings.has("node-external-ip")) {
      throw new BootFailure("rke2 exits: it has both node-external-ip and a cloud provider");
    }
  }
  const splitsTaints = version !== undefined && Number(version.split(".")[1]) < 32;
  if (!splitsTaints && list("node-taint").some((taint) => taint.includes(","))) {
    throw new BootFailure(`${kind} exits: an entry of node-taint holds more than one taint`);
  }

  const own: Flag[] = [
    ["node-labels", list("node-label").join(",")],
    ["register-with-taints", list("node-taint").join(",")],
    ...list("cloud-provider-name").map((name): Flag => ["cloud-provider", name]),
  ];
  const flags = list("kubelet-arg").map(splitFlag);
  return {
    kind,
    endpoint,
    token: asText(list("token").at(-1) ?? inherited.K3S_TOKEN, "the token"),
    ...(version && { version }),
    ...startKubelet(withExtraFlags(own, flags)),
  };
}

/** An extra `name` replaces the agent's own flag. `name+` goes after that, and `name-` before. */
function withExtraFlags(own: readonly Flag[], extra: readonly Flag[]): Flag[] {
  const flags = own.filter(([name]) => !extra.some(([other]) => other === name));
  for (const [name, value] of extra) {
    const flag: Flag = [name.replace(/[+-]$/, ""), value];
    if (name.endsWith("-")) flags.unshift(flag);
    else flags.push(flag);
  }
  return flags;
}

/** The service's command line, which starts with its role. */
function k3sArguments({ words, env }: Command): string[] {
  const exec = (env.INSTALL_K3S_EXEC ?? "").split(/\s+/).filter(Boolean);
  const args = [...exec, ...words];
  return /^\w/.test(args[0] ?? "") ? args : [env.K3S_URL ? "agent" : "server", ...args];
}

function isStarted({ commands }: Host, unit: string): boolean {
  return commands.some(
    ({ words }) =>
      words[0] === "systemctl" &&
      words.some((word) => ["start", "restart", "--now"].includes(word)) &&
      words.some((word) => word === unit || word === `${unit}.service`),
  );
}

/** config.yaml, then its drop-ins by name. A repeated key replaces, and `key+` appends. */
function readConfigFiles({ files }: Host, kind: Kind): Settings {
  const pattern = new RegExp(`^/etc/rancher/${kind}/config\\.yaml(\\.d/[^/]+\\.ya?ml)?$`);
  const settings: Settings = new Map();
  for (const path of [...files.keys()].filter((file) => pattern.test(file)).sort()) {
    for (const [key, value] of entriesOf(readYaml(files.get(path) ?? "", path)[0])) {
      const name = key.replace(/\+$/, "");
      const earlier = name === key ? [] : (settings.get(name) ?? []);
      settings.set(name, [...earlier, ...asList(value)]);
    }
  }
  return settings;
}

function readArguments(args: readonly string[]): Settings {
  const settings: Settings = new Map();
  const queue = [...args];
  for (let arg = queue.shift(); arg !== undefined; arg = queue.shift()) {
    const [name, inline] = splitFlag(arg);
    const takesValue = /^(server|token|node-label|node-taint|kubelet-arg)$/.test(name);
    if (!takesValue || !arg.startsWith("--")) continue;
    settings.set(name, [...(settings.get(name) ?? []), arg.includes("=") ? inline : queue.shift()]);
  }
  return settings;
}
