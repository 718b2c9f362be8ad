import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export function findOnPath(name: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.resolve(folder, name))
    .find(isExecutable);
}

/** The first of these programs that is on `PATH`. */
export function requireProgram(...names: string[]): string {
  const found = names.map(findOnPath).find((file) => file !== undefined);
  if (found === undefined) throw new Error(`it needs ${names.join(" or ")} on PATH`);
  return found;
}

/** Runs a program quietly. A failure carries the end of its output. */
export function run(
  file: string,
  args: string[],
  { cwd, env }: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<void> {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    execFile(file, args, options, (error, stdout, stderr) => {
      if (!error) return resolve();
      const tail = (stdout + stderr || error.message).trim().split("\n").slice(-15).join("\n");
      reject(new Error(`\`${path.basename(file)} ${args.join(" ")}\` failed:\n${tail}`));
    });
  });
}

function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}
