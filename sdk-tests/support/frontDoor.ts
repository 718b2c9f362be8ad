// What stands between a kubeconfig and an API server, on loopback: TLS, and three kinds of proxy.
// Each proxy leads to the test's own server, whatever host it is asked for.

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import type { Duplex } from "node:stream";
import { createServer, type TLSSocket } from "node:tls";
import { certificate } from "./certificate";

export const base64 = (text: string) => Buffer.from(text).toString("base64");

/** A name that only the proxies know. */
export const HIDDEN_HOST = "api.cluster.test";

export const root = certificate("root");
export const authority = certificate("authority", { issuer: { name: "root", key: root.key } });
export const issue = (name: string, hosts = [name]) =>
  certificate(name, { hosts, issuer: { name: "authority", key: authority.key } });

/** Who the API server would take a request to be from. */
export function identityOf({ socket, headers }: http.IncomingMessage) {
  const certificate = (socket as TLSSocket).getPeerCertificate?.().subject?.CN as
    string | undefined;
  return { certificate, authorization: headers.authorization };
}

export class FrontDoor {
  /** What the proxies were asked for, each as `scheme credentials@host`. */
  readonly tunnels: string[] = [];
  private readonly servers: net.Server[] = [];
  private readonly sockets = new Set<Duplex>();

  /** Each of these returns its port. */
  http(handle: http.RequestListener) {
    return this.listen(http.createServer(handle));
  }

  https(handle: http.RequestListener) {
    return this.listen(https.createServer({ ...tlsOptions(), requestCert: true }, handle));
  }

  /** Puts TLS in front of a plain port. */
  tls(target: number) {
    return this.listen(createServer(tlsOptions(), (client) => this.join(client, target)));
  }

  /** It refuses the user "stranger". */
  httpProxy(scheme: "http" | "https", target: number) {
    const server = scheme === "http" ? http.createServer() : https.createServer(tlsOptions());
    server.on("connect", ({ url, headers }: http.IncomingMessage, client: Duplex) => {
      const login = atob(headers["proxy-authorization"]?.replace("Basic ", "") ?? "");
      if (login.startsWith("stranger:")) return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      this.tunnels.push(`${scheme} ${login}@${url!.replace(/:\d+$/, "")}`);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      this.join(client, target);
    });
    return this.listen(server);
  }

  socksProxy(target: number) {
    const server = net.createServer(async (client) => {
      const ask = async (...reply: number[]) => {
        client.write(Buffer.from(reply));
        return ((await once(client, "data")) as [Buffer])[0];
      };
      await once(client, "data");
      const request = await ask(5, 0);
      const isName = request[3] === 3;
      const host = isName ? request.subarray(5, -2) : request.subarray(4, -2).join(".");
      this.tunnels.push(`socks5 @${host}`);
      client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      this.join(client, target);
    });
    return this.listen(server);
  }

  close() {
    this.servers.forEach((server) => server.close());
    this.sockets.forEach((socket) => socket.destroy());
  }

  private join(client: Duplex, port: number) {
    const server = net.connect(port, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => server.destroy());
    client.pipe(server).pipe(client);
  }

  private async listen(server: net.Server): Promise<number> {
    this.servers.push(server.on("connection", (socket) => this.sockets.add(socket)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    return (server.address() as net.AddressInfo).port;
  }
}

function tlsOptions() {
  const { cert, key } = issue("api", ["127.0.0.1", "10.0.0.2", "kubernetes", HIDDEN_HOST]);
  return { cert: cert + authority.cert, key, rejectUnauthorized: false };
}
