import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";

export interface Daemon {
  /** Throws, with the end of its output, if the process has ended. */
  assertRunning(): void;
  /** The end of what it has printed. */
  output(): string;
  /** Resolves when the process has ended, for whatever reason. */
  readonly ended: Promise<unknown>;
  stop(): Promise<void>;
}

// Beside the program, a shell waits for our end of its stdin to close and then kills their process
// group. The kernel closes that pipe however this process dies, so nothing is orphaned.
const TETHER = `exec 3<&0; (read -r _ <&3; kill -s KILL -- -$$) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null`;
const OUTPUT_KEPT = 8000;

/** Starts a long-running program that cannot outlive this process. It inherits only `PATH`. */
export function startDaemon(file: string, args: string[], env: NodeJS.ProcessEnv = {}): Daemon {
  const child = spawn("sh", ["-c", TETHER, "sh", file, ...args], {
    detached: true,
    env: { PATH: process.env.PATH, ...env },
  });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-OUTPUT_KEPT);
    });
  }
  return {
    assertRunning() {
      const status = child.exitCode ?? child.signalCode;
      if (status !== null) throw new Error(`${path.basename(file)} ended (${status}):\n${output}`);
    },
    output: () => output,
    ended: once(child, "exit"),
    async stop() {
      child.stdin.destroy();
      await closed;
    },
  };
}

/** Listens on Unix sockets, starts a daemon, and waits until that has connected to each. */
export async function acceptFrom(start: () => Daemon, sockets: string[]) {
  const listeners = sockets.map((socket) => net.createServer().listen(socket));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const daemon = start();
  const accepted = listeners.map(async (listener) => {
    const [connection] = await once(listener, "connection");
    // A daemon that is killed resets its connections.
    return (connection as net.Socket).on("error", () => connection.push(null));
  });
  try {
    await Promise.race([Promise.all(accepted), daemon.ended]);
    daemon.assertRunning();
    return { daemon, connections: await Promise.all(accepted) };
  } finally {
    for (const listener of listeners) listener.close();
  }
}

/** Distinct loopback ports that were free a moment ago. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as net.AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
