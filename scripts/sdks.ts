// Writes the SDKs that Pulumi generates from schema.json, to sdks/python, sdks/go and sdks/nodejs.

import fs from "node:fs";
import path from "node:path";
import { tool } from "./tools";
import { run } from "./tools/commands";

const ROOT = path.join(__dirname, "..");

/** Makes the folders `python`, `go` and `nodejs` in `folder`. */
export async function writeSdks(
  folder: string,
  schema: string = path.join(ROOT, "schema.json"),
): Promise<void> {
  await run(await tool("pulumi-codegen"), [schema, folder]);
}

/** Installs the Python SDK into `target`, for the `PYTHONPATH` of the tool `python-pulumi`. */
export async function installPythonSdk(sdk: string, target: string): Promise<void> {
  const offline = ["--no-index", "--no-deps", "--no-build-isolation"];
  const pip = ["-m", "pip", "install", ...offline, "--target", target, sdk];
  await run(await tool("python-pulumi"), pip);
}

async function main(): Promise<void> {
  const folder = path.join(ROOT, "sdks");
  fs.rmSync(folder, { recursive: true, force: true });
  await writeSdks(folder);
  for (const language of fs.readdirSync(folder)) console.log(`Wrote sdks/${language}`);
}

if (require.main === module) {
  main().catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
