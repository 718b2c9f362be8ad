// Pulumi clones only over HTTPS, and cannot find a plugin again whose URL has a port. So the
// repository is served on loopback, behind a proxy that leads there whatever it is asked for.

import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { FrontDoor, HIDDEN_HOST, root } from "../support/frontDoor";
import { scratchFolder } from "./release";

export interface GitServer {
  readonly url: string;
  /** Makes Pulumi use the proxy, and trust the server. */
  readonly env: NodeJS.ProcessEnv;
  stop(): void;
}

/** Serves a repository for reading, by git's smart HTTP protocol. */
export async function serveRepository(repository: string): Promise<GitServer> {
  const door = new FrontDoor();
  const port = await door.https((request, response) => {
    const advertises = request.method === "GET";
    const kind = advertises ? "advertisement" : "result";
    response.setHeader("content-type", `application/x-git-upload-pack-${kind}`);
    if (advertises) response.write("001e# service=git-upload-pack\n0000");
    const flags = ["--stateless-rpc", ...(advertises ? ["--advertise-refs"] : [])];
    const git = spawn("git", ["upload-pack", ...flags, repository]);
    request.pipe(git.stdin);
    git.stdout.pipe(response);
  });
  const trusted = path.join(scratchFolder("git"), "root.pem");
  fs.writeFileSync(trusted, root.cert);
  return {
    url: `https://${HIDDEN_HOST}/owner/pulumi-hcloud-nodegroup.git`,
    env: {
      HTTPS_PROXY: `http://127.0.0.1:${await door.httpProxy("http", port)}`,
      NO_PROXY: "127.0.0.1",
      SSL_CERT_FILE: trusted,
    },
    stop: () => door.close(),
  };
}
