import { execFile } from "node:child_process";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import fs from "node:fs";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import YAML from "yaml";
import { freePorts, startDaemon, type Daemon } from "./daemon";
import { tool, type ToolName } from "./tools";

export interface ApiResponse {
  status: number;
  /** Parsed where it is JSON. */
  body: any;
}

/** A header with several values, such as `Impersonate-Group`, takes an array. */
export type Headers = Record<string, string | string[]>;

export interface ControlPlane {
  url: string;
  caPem: string;
  caFile: string;
  /** In `system:masters`, so it may also impersonate a node. */
  adminToken: string;
  /** The contents of `kubeconfigFile`. */
  kubeconfig: string;
  kubeconfigFile: string;
  /** Returns stdout, and rejects when kubectl fails. */
  kubectl(args: string[], stdin?: string): Promise<string>;
  /** As the admin, resolving with any status. A PATCH is a merge patch unless `headers` differ. */
  request(method: string, path: string, body?: unknown, headers?: Headers): Promise<ApiResponse>;
  /** The same, resolving with the body, and rejecting when the request is refused. */
  send(method: string, path: string, body?: unknown): Promise<any>;
  /** The audit events of all requests by service accounts, in order. */
  audited(): any[];
  stop(): Promise<void>;
}

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata", userGroups: ["system:serviceaccounts"] }],
};

type Flags = Record<string, string | number | boolean>;

export interface ControlPlaneOptions {
  /** The authority of the serving certificate that `apiServer` names. Default: a self-signed one. */
  caFile?: string;
  /** More flags. */
  apiServer?: Flags;
  controllerManager?: Flags;
}

const START_TIMEOUT_MS = 180_000;

/**
 * A real etcd, API server, scheduler and controller manager on loopback.
 *
 * There is no kubelet: a Node stays as it last reported itself, and a pod runs or finishes
 * terminating only when someone says so.
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "control-plane-"));
  const file = (name: string) => path.join(folder, name);
  const daemons: Daemon[] = [];

  async function start(name: ToolName, flags: Flags) {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    daemons.push(startDaemon(await tool(name), args));
  }

  async function stop() {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
    fs.rmSync(folder, { recursive: true, force: true });
  }

  try {
    await tool("kube-apiserver"); // Install first, so that the ports are not left idle.
    await tool("etcd");
    const [apiPort, etcdPort, peerPort] = (await freePorts(3)) as [number, number, number];
    const [etcdUrl, peerUrl] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
    const url = `https://127.0.0.1:${apiPort}`;
    const adminToken = randomBytes(24).toString("hex");
    const { caFile = file("certs/apiserver.crt") } = options;
    const kubeconfigFile = file("kubeconfig");
    fs.writeFileSync(file("tokens.csv"), `${adminToken},admin,admin,system:masters\n`);
    fs.writeFileSync(file("service-account.key"), signingKey());
    fs.writeFileSync(file("audit-policy.yaml"), YAML.stringify(AUDIT_POLICY));
    fs.writeFileSync(file("audit.log"), "");

    await start("etcd", {
      "data-dir": file("etcd"),
      "listen-client-urls": etcdUrl,
      "advertise-client-urls": etcdUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "unsafe-no-fsync": true,
    });
    await start("kube-apiserver", {
      "etcd-servers": etcdUrl,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": apiPort,
      "cert-dir": file("certs"),
      "endpoint-reconciler-type": "none",
      "token-auth-file": file("tokens.csv"),
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      "allow-privileged": true,
      "service-account-key-file": file("service-account.key"),
      "service-account-signing-key-file": file("service-account.key"),
      "service-account-issuer": url,
      "service-cluster-ip-range": "10.96.0.0/16",
      "audit-policy-file": file("audit-policy.yaml"),
      "audit-log-path": file("audit.log"),
      ...options.apiServer,
    });

    const request: ControlPlane["request"] = async (method, apiPath, body, headers) =>
      exchange(url + apiPath, body, {
        method,
        ca: fs.readFileSync(caFile),
        headers: {
          authorization: `Bearer ${adminToken}`,
          "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
          ...headers,
        },
      });
    await untilServed("/readyz", request, daemons);

    const caPem = fs.readFileSync(caFile, "utf8");
    const kubeconfig = renderKubeconfig(url, caPem, adminToken);
    fs.writeFileSync(kubeconfigFile, kubeconfig, { mode: 0o600 });

    const controller = { kubeconfig: kubeconfigFile, "leader-elect": false, "secure-port": 0 };
    await start("kube-scheduler", controller);
    await start("kube-controller-manager", {
      ...controller,
      "root-ca-file": caFile,
      "service-account-private-key-file": file("service-account.key"),
      "flex-volume-plugin-dir": file("flex-volumes"),
      "kube-api-qps": 200,
      "kube-api-burst": 400,
      // Nodes send no heartbeats here. The controller still turns their conditions into taints.
      "node-monitor-grace-period": "24h",
      "node-startup-grace-period": "24h",
      "node-monitor-period": "1s",
      ...options.controllerManager,
    });
    // No pod is admitted until the controller manager has made this.
    await untilServed("/api/v1/namespaces/default/serviceaccounts/default", request, daemons);

    const kubectl: ControlPlane["kubectl"] = (args, stdin) =>
      runKubectl(args, stdin, { HOME: folder, KUBECONFIG: kubeconfigFile });
    const send: ControlPlane["send"] = async (...call) => {
      const { status, body } = await request(...call);
      if (status >= 300) throw new Error(`${call[0]} ${call[1]}: ${JSON.stringify(body)}`);
      return body;
    };
    const access = { url, caPem, caFile, adminToken, kubeconfig, kubeconfigFile };
    const audited = () =>
      fs
        .readFileSync(file("audit.log"), "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    return { ...access, kubectl, request, send, audited, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function untilServed(apiPath: string, request: ControlPlane["request"], daemons: Daemon[]) {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (Date.now() < deadline) {
    for (const daemon of daemons) daemon.assertRunning();
    const response = await request("GET", apiPath).catch(() => undefined);
    if (response?.status === 200) return;
    await sleep(100);
  }
  throw new Error(`The control plane never served ${apiPath}:\n${daemons.at(-1)?.output()}`);
}

async function exchange(url: string, body: unknown, options: https.RequestOptions) {
  const payload = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const request = https.request(url, options, resolve).on("error", reject);
    // Node frames the body of a DELETE only when it is given a length.
    if (payload !== undefined) request.setHeader("content-length", Buffer.byteLength(payload));
    request.end(payload);
  });
  const content = await text(response);
  const isJson = response.headers["content-type"]?.startsWith("application/json");
  return { status: response.statusCode ?? 0, body: isJson ? JSON.parse(content) : content };
}

async function runKubectl(args: string[], stdin: string | undefined, env: NodeJS.ProcessEnv) {
  const kubectl = await tool("kubectl");
  return new Promise<string>((resolve, reject) => {
    const child = execFile(kubectl, args, { env, maxBuffer: Infinity }, (error, stdout) =>
      error ? reject(new Error(error.message)) : resolve(stdout),
    );
    // A kubectl that ends without reading its input says why through its exit status.
    child.stdin?.on("error", () => undefined).end(stdin);
  });
}

function signingKey(): string | Buffer {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" });
}

function renderKubeconfig(server: string, caPem: string, token: string): string {
  const ca = Buffer.from(caPem).toString("base64");
  return YAML.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster: { server, "certificate-authority-data": ca } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "admin" } }],
    "current-context": "test",
  });
}
