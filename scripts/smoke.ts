// Creates, rolls and destroys a group of one server for real. `npm run smoke -- --help` says how.

import path from "node:path";
import { z } from "zod";
import { createStack, type Message, type TestStack } from "../sdk-tests/support/engine";
import type { NodeGroupArgs } from "../src/components/args";
import { readGroup } from "../src/components/groupSpec";
import type { HetznerApi } from "../src/clients/hetzner/api";
import { openProject } from "../src/clients/hetzner/project";
import { Servers } from "../src/clients/hetzner/servers";
import { hetznerTransport } from "../src/clients/hetzner/transport";
import { SECOND, systemClock } from "../src/clients/clock";
import { randomText } from "../src/clients/random";
import { KubernetesClient } from "../src/clients/kubernetes/client";
import { apiServerVersion } from "../src/clients/kubernetes/cluster";
import { transportFromKubeconfig } from "../src/clients/kubernetes/transport";
import type { ServerInfo } from "../src/model/report";
import { InvalidArgsError, NodeGroupError } from "../src/model/errors";
import { Label } from "../src/model/keys";
import { cleanUp, selectorOf, type Target } from "./smokeCleanup";
import { readAccess, readOptions, USAGE_ERROR, type Access, type Options } from "./smokeSettings";

const Exit = { passed: 0, failed: 1, notStarted: USAGE_ERROR, leftovers: 3 } as const;

interface Run extends Target {
  readonly args: NodeGroupArgs;
}

const messageOf = (error: unknown): string => (error as Error).message;

/** Only reads: checks the settings, and says what the run will cost. */
async function prepare(options: Options, access: Access): Promise<Run> {
  const { api } = openProject(hetznerTransport(access.endpoint), access.token, systemClock);
  const transport = await transportFromKubeconfig(access.kubeconfig);
  const kubernetes = new KubernetesClient(transport, systemClock, { patienceMs: 10 * SECOND });
  const name = `test-${randomText(8)}`;
  const args = {
    cluster: {
      name,
      kubeconfig: access.kubeconfig,
      kubernetesVersion: await apiServerVersion(kubernetes),
      bootstrap: access.bootstrap,
      network: options.network,
      sshKeys: options.sshKey ? [options.sshKey] : [],
      externalCloudProvider: options.externalCloudProvider ?? false,
    },
    serverType: options.serverType,
    location: options.location,
    image: options.image,
    size: 1,
    // No workload is scheduled there, no traffic is sent there, and no other group's roll waits.
    taints: ["smoke-test=true:NoSchedule"],
    nodeLabels: { [Label.excludeFromLoadBalancers]: "true" },
    rollingUpdate: { joinTimeout: options.joinTimeout, parallel: true },
  };
  const { issues } = readGroup("smoke", args);
  if (issues.length > 0) throw new InvalidArgsError("the smoke test's group", issues);

  console.log(await describeCost(api, options));
  console.log(`The servers and their Nodes have the label ${selectorOf({ name })}.`);
  return { name, args, servers: new Servers(api), kubernetes };
}

const prices = z.array(
  z.object({ location: z.string(), price_hourly: z.object({ net: z.string() }) }),
);
const priceList = z.object({
  pricing: z.object({
    currency: z.string(),
    server_types: z.array(z.object({ name: z.string(), prices })),
    primary_ips: z.array(z.object({ type: z.string(), prices })),
  }),
});

async function describeCost(api: HetznerApi, options: Options): Promise<string> {
  const [serverType, location] = [options.serverType.toLowerCase(), options.location.toLowerCase()];
  const { pricing } = await api.call(priceList, { path: "/pricing" });
  const hourly = (item?: { prices: z.infer<typeof prices> }): number =>
    Number(item?.prices.find((price) => price.location === location)?.price_hourly.net);
  const server = hourly(pricing.server_types.find(({ name }) => name === serverType));
  const address = hourly(pricing.primary_ips.find(({ type }) => type === "ipv4")) || 0;
  if (Number.isNaN(server)) {
    throw new NodeGroupError(
      `Hetzner lists no price for ${serverType} in ${location}. Change --server-type or --location.`,
    );
  }
  const cost = `${(2 * (server + address)).toFixed(2)} ${pricing.currency}`;
  return `This costs about ${cost} before VAT: two ${serverType} in ${location}, one started hour each.`;
}

/** The stack has a backend of its own. A kubeconfig's exec plugin needs the rest of the environment. */
function openStack({ token, endpoint }: Access): Promise<TestStack> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(PULUMI|HCLOUD)_/.test(name));
  return createStack({
    program: path.join(__dirname, "smokeProgram.ts"),
    project: "smoke",
    env: { ...Object.fromEntries(inherited), HCLOUD_TOKEN: token, HCLOUD_ENDPOINT: endpoint },
  });
}

async function createRollDestroy(stack: TestStack, { args }: Run): Promise<void> {
  let last = "";
  const onMessage = ({ text, severity }: Message): void => {
    // An error is printed once, at the end.
    if (text && text !== last && severity !== "error") console.log(text.replace(/^/gm, "  "));
    last = text;
  };
  const onlyServer = async (given: NodeGroupArgs): Promise<string> => {
    const servers: ServerInfo[] = (await stack.up(given, { onMessage })).outputs.servers;
    const [server] = servers;
    if (server && servers.length === 1) return server.name;
    throw new Error(`the group has ${servers.length} servers, not one.`);
  };

  console.log("\n1/3 Create");
  const first = await onlyServer(args);

  console.log("\n2/3 Roll, for a changed kubelet flag");
  const changed = { ...args, kubeletArgs: { "max-pods": "100" } };
  if ((await onlyServer(changed)) === first) throw new Error(`${first} was not replaced.`);
  const { changes, log } = await stack.preview(changed);
  if (Object.keys(changes).length > 0) throw new Error(`a change is left after the roll:\n${log}`);

  console.log("\n3/3 Destroy");
  await stack.destroy({ onMessage });
}

/** From now on no signal ends the process, and nor does a closed terminal: it has to clean up. */
function interruption(): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  return new Promise((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => reject(new Error(`interrupted by ${signal}.`)));
    }
  });
}

async function main(): Promise<number> {
  const options = readOptions(process.argv);
  const access = readAccess(process.env);
  const run = await prepare(options, access);
  const stack = await openStack(access);

  const failures: string[] = [];
  const fail = (error: unknown): void => {
    failures.push(messageOf(error));
    console.error(`\nFailed: ${messageOf(error)}`);
  };
  await Promise.race([interruption(), createRollDestroy(stack, run)]).catch(fail);
  // This kills Pulumi, so that it orders nothing more.
  await stack.dispose().catch(fail);

  console.log("\nCleaning up");
  const { removed, leftovers } = await cleanUp(run);
  for (const item of removed) console.log(`  removed ${item}`);
  if (failures.length === 0 && removed.size > 0) fail(new Error("destroy had left those behind."));
  if (leftovers.length > 0) {
    console.error(leftovers.join("\n"));
    return Exit.leftovers;
  }
  console.log(`${failures.length > 0 ? "Failed" : "Passed"}. Nothing is left.`);
  return failures.length > 0 ? Exit.failed : Exit.passed;
}

main().then(
  (status) => process.exit(status),
  (error: unknown) => {
    console.error(`Nothing was started:\n${messageOf(error)}`);
    process.exit(Exit.notStarted);
  },
);
