// What a k3s or RKE2 server does with an agent's node password. See k3s's `pkg/nodepassword`.

import { createHash } from "node:crypto";
import type { Agent } from "../agents";
import type { SimulatedServer } from "../hetzner";
import type { Client } from "./client";

const SECRETS = "/api/v1/namespaces/kube-system/secrets";

/** The password that an agent makes up at its first start, and keeps on its disk. */
export class NodePassword {
  private constructor(
    private readonly admin: Client,
    private readonly kind: "k3s" | "rke2",
    private readonly nodeName: string,
    private readonly hash: string,
  ) {}

  /** Each install of a server has another. Other distributions have none. */
  static of(
    admin: Client,
    kind: Agent["kind"] | undefined,
    { id, name }: SimulatedServer,
    install: number,
  ): NodePassword | undefined {
    if (kind !== "k3s" && kind !== "rke2") return undefined;
    const hash = createHash("sha256").update(`${id}/${install}`).digest("base64");
    return new NodePassword(admin, kind, name, hash);
  }

  private get secretName(): string {
    return `${this.nodeName}.node-password.${this.kind}`.toLowerCase();
  }

  /** Whether it is accepted. The first password under a node's name is stored, and no other passes. */
  async present(): Promise<boolean> {
    const { status } = await this.admin.send("POST", SECRETS, {
      metadata: { name: this.secretName },
      type: `${this.kind}.cattle.io/node-password`,
      immutable: true,
      data: { hash: this.hash },
    });
    if (status !== 409) return true;
    const path = `${SECRETS}/${this.secretName}`;
    const { body } = await this.admin.send<{ data?: { hash?: string } }>("GET", path);
    return body.data?.hash === this.hash;
  }

  /** Makes the Node the Secret's owner, so that the garbage collector deletes the two together. */
  async tieToNode(): Promise<void> {
    const node = await this.admin.node(this.nodeName);
    if (!node) return;
    const { name, uid } = node.metadata;
    const metadata = { ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid }] };
    await this.admin.send("PATCH", `${SECRETS}/${this.secretName}`, { metadata });
  }
}
