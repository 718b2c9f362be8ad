import type net from "node:net";
import readline from "node:readline";

export interface Outcome {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * A root shell in a virtual machine. The guest says "ready" at each boot, and then takes each line
 * as a script in base64. It answers with a line: the exit status, then stdout and stderr in base64.
 */
export interface Shell {
  /** Runs a script under `sh -eu`, once the guest is up. One at a time. */
  run(script: string): Promise<Outcome>;
  /** The same, for a script that must succeed. Returns its stdout. */
  output(script: string): Promise<string>;
}

/** `consoleText` says why a guest has ended. */
export function serialShell(port: net.Socket, consoleText: () => string): Shell {
  const lines = readline.createInterface({ input: port })[Symbol.asyncIterator]();

  async function nextLine(): Promise<string> {
    const { done, value } = await lines.next();
    if (done) throw new Error(`The virtual machine ended:\n${consoleText()}`);
    return value;
  }

  let booted: Promise<unknown> | undefined;
  let scripts = 0;

  async function run(script: string): Promise<Outcome> {
    await (booted ??= nextLine());
    // A script that is sent again may be answered twice, so the tag says whose answer it is.
    const tag = `${++scripts}:`;
    const line = `${Buffer.from(`printf ${tag}\n${script}`).toString("base64")}\n`;
    port.write(line);
    for (;;) {
      const [status, ...streams] = (await nextLine()).split(" ");
      const [stdout = "", stderr = ""] = streams.map(decode);
      // A reboot may have lost the line, or only its end.
      if (status.endsWith("ready")) port.write(`\n${line}`);
      if (stdout.startsWith(tag)) {
        return { status: Number(status), stdout: stdout.slice(tag.length), stderr };
      }
    }
  }

  async function output(script: string): Promise<string> {
    const { status, stdout, stderr } = await run(script);
    if (status !== 0) throw new Error(`A script in the guest ended with ${status}:\n${stderr}`);
    return stdout;
  }

  return { run, output };
}

function decode(base64: string): string {
  return Buffer.from(base64, "base64").toString();
}
