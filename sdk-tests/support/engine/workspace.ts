import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

export const REPOSITORY = path.resolve(__dirname, "../../..");

export interface Workspace {
  /** A temporary Pulumi project that also holds its own backend and home. */
  folder: string;
  /** The whole environment of every command: of this machine's, only `PATH` is in it. */
  env: NodeJS.ProcessEnv;
}

interface WorkspaceOptions {
  project: string;
  cwd: string;
  main: string;
  node: string;
  languageHost?: string;
  /** Executables by plugin name. */
  plugins: Record<string, string>;
  /** Adds this package's plugin, from `dist/`. */
  ownPlugin?: boolean;
}

export function createWorkspace(options: WorkspaceOptions): Workspace {
  const { project, cwd, main, node, languageHost } = options;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pulumi-stack-"));
  const subfolder = (name: string) => {
    fs.mkdirSync(path.join(folder, name));
    return path.join(folder, name);
  };

  const plugins = { ...options.plugins };
  if (options.ownPlugin) {
    const link = path.join(subfolder("bin"), "pulumi-resource-hcloud-nodegroup");
    fs.symlinkSync(path.join(REPOSITORY, "dist/plugin/main.js"), link);
    plugins["hcloud-nodegroup"] = link;
  }

  const dynamicHost = createRequire(path.join(cwd, "index.js")).resolve(
    "@pulumi/pulumi/pulumi-resource-pulumi-nodejs",
  );
  const providers = Object.entries({ "pulumi-nodejs": dynamicHost, ...plugins }).map(
    ([name, executable]) => ({ name, path: path.dirname(executable) }),
  );
  const languages = languageHost ? [{ name: "nodejs", path: path.dirname(languageHost) }] : [];
  const settings = { name: project, runtime: "nodejs", main, plugins: { providers, languages } };
  fs.writeFileSync(path.join(folder, "Pulumi.yaml"), JSON.stringify(settings));

  // An example with a package.json of its own cannot reach the package by self-reference.
  const modules = subfolder("modules");
  fs.symlinkSync(REPOSITORY, path.join(modules, "pulumi-hcloud-nodegroup"));

  const env = {
    PATH: [path.dirname(node), process.env.PATH].join(path.delimiter),
    HOME: subfolder("home"),
    TMPDIR: subfolder("tmp"),
    NODE_PATH: modules,
    PULUMI_HOME: subfolder("pulumi"),
    PULUMI_BACKEND_URL: pathToFileURL(subfolder("backend")).href,
    PULUMI_CONFIG_PASSPHRASE: "test",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_IGNORE_AMBIENT_PLUGINS: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DEBUG_COMMANDS: "true", // For --event-log.
    // Nothing can listen on port 0, so a test that forgets its simulator fails before Hetzner hears.
    HCLOUD_ENDPOINT: "http://127.0.0.1:0/v1",
  };
  return { folder, env };
}
