import type { Agent } from "../agents";

const HOST = "10.0.0.2";

/** Where the simulated control plane is, for k3s, kubeadm and Talos. RKE2 joins on port 9345. */
export const JOIN_SERVER = `https://${HOST}:6443`;

/** The join token that the simulated cluster accepts. It has the form that kubeadm demands. */
export const JOIN_TOKEN = "simula.tedjointoken0001";

function hostAndPort(endpoint: string): string {
  return endpoint.replace(/^https:\/\/|\/$/g, "").toLowerCase();
}

/** Decides, as the control plane would, whether an agent gets in. */
export class Admission {
  readonly tokens = new Set([JOIN_TOKEN]);
  private readonly endpoints = new Set<string>();

  constructor(private readonly acceptAny: boolean) {}

  addEndpoint(endpoint: string): void {
    this.endpoints.add(hostAndPort(endpoint));
  }

  /** Why the agent cannot join, if it cannot. */
  refusal({ kind, endpoint, token }: Agent): string | undefined {
    if (this.acceptAny) return undefined;
    const address = hostAndPort(endpoint);
    if (address !== `${HOST}:${kind === "rke2" ? 9345 : 6443}` && !this.endpoints.has(address)) {
      return `${kind} finds no control plane at ${endpoint}`;
    }
    return this.tokens.has(token) ? undefined : "the control plane refuses the join token";
  }
}
