import fs from "node:fs";
import path from "node:path";
import type { RunningSimulator } from "../../../src/testing";
import { defaultEngine } from "../engine";
import { tool } from "../tools";
import { createWorkspace, REPOSITORY, type Workspace } from "./workspace";

/** A backend and an environment for a script that calls the Automation API itself. */
export async function createAutomationWorkspace(simulator: RunningSimulator): Promise<Workspace> {
  const { folder, env } = createWorkspace({
    project: "unused",
    cwd: REPOSITORY,
    main: REPOSITORY,
    node: process.execPath,
    plugins: {},
  });
  const kubeconfig = path.join(folder, "kubeconfig");
  fs.writeFileSync(kubeconfig, simulator.kubeconfig);
  const engine = await tool(defaultEngine());
  // The SDK's folder has the host of dynamic providers, which a bare engine lacks.
  const programs = [engine, require.resolve("@pulumi/pulumi")].map(path.dirname);
  const { server, token } = simulator.cluster.bootstrap.k3s;
  return {
    folder,
    env: {
      ...env,
      ...simulator.env,
      PATH: [...programs, env.PATH].join(path.delimiter),
      NODE_PATH: undefined,
      PULUMI_IGNORE_AMBIENT_PLUGINS: undefined,
      KUBECONFIG: kubeconfig,
      K3S_URL: server,
      K3S_TOKEN: token,
    },
  };
}
