import { KubernetesError } from "../clients/kubernetes/client";
import { evidenceOf } from "../reconcile/evidence";
import type { Api, Observer } from "./observer";

/** The parts of the controller that read an API, and that fail and recover each by itself. */
export type Reader = "nodes" | "groups" | "look";

export function apiBehind(error: unknown): Api | undefined {
  if (error instanceof KubernetesError) return "kubernetes";
  return evidenceOf(error).code === "hetzner-error" ? "hetzner" : undefined;
}

/** Tells once that an API cannot be read, and once that it can again, however many read it. */
export class Readability {
  private readonly failing = new Map<Reader, Api>();

  constructor(
    private readonly observe: Observer,
    private readonly onRecovery: () => void,
  ) {}

  failed(reader: Reader, error: unknown): void {
    const api = apiBehind(error) ?? (reader === "look" ? "hetzner" : "kubernetes");
    if (this.failing.get(reader) !== api) this.succeeded(reader);
    if (!this.isFailing(api)) this.observe({ kind: "cannot read", api, error });
    this.failing.set(reader, api);
  }

  succeeded(reader: Reader): void {
    const api = this.failing.get(reader);
    this.failing.delete(reader);
    if (!api || this.isFailing(api)) return;
    this.observe({ kind: "reads again", api });
    this.onRecovery();
  }

  private isFailing(api: Api): boolean {
    return [...this.failing.values()].includes(api);
  }
}
