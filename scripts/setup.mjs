// Installs the npm dependencies when one is missing, so that every npm script works in a fresh clone.
import { spawnSync } from "node:child_process";
import fs from "node:fs";

const { dependencies, devDependencies } = JSON.parse(fs.readFileSync("package.json", "utf8"));
const names = Object.keys({ ...dependencies, ...devDependencies });

if (!names.every((name) => fs.existsSync(`node_modules/${name}/package.json`))) {
  console.error("Installing npm dependencies");
  // The install script of @pulumi/kubernetes would download a plugin that no test uses.
  const flags = [
    "--ignore-scripts",
    "--include=dev",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  process.exitCode = spawnSync("npm", ["ci", ...flags], { stdio: "inherit" }).status ?? 1;
}
