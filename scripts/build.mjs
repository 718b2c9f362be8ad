// Compiles src/ into dist/, and bundles the controller. With --clean, it first empties dist/.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import { bundleController } from "./bundle.mjs";

// tsc leaves the output of a source that has moved, and a stale k3s.js would hide k3s/index.js.
const built = fs.existsSync("dist")
  ? fs.readdirSync("dist", { recursive: true, encoding: "utf8" })
  : [];
const isStale = built.some(
  (file) => file.endsWith(".js") && !fs.existsSync(`src/${file.slice(0, -3)}.ts`),
);
if (isStale || process.argv.includes("--clean"))
  fs.rmSync("dist", { recursive: true, force: true });

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const { status } = spawnSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], {
  stdio: "inherit",
});
if (status !== 0) process.exit(status ?? 1);

await bundleController();

const { bin } = JSON.parse(fs.readFileSync("package.json", "utf8"));
for (const file of Object.values(bin)) fs.chmodSync(file, 0o755);
