// Judges who writes what: promises 1, 6, 7 and 8, and that no two processes act on a group at once.

import type { ApiCall, HttpRequest } from "../../../src/testing";
import type { Change, Lease } from "../../../src/testing/kubernetes";
import { isInGroup } from "../../support/pools";
import type { Group } from "./group";
import { RETRY_LAG, type Actor } from "./network";
import type { Stage } from "./stage";
import { TOKEN } from "./templates";

export class AccessChecker {
  /** The objects that the product has created in the cluster and not deleted, but for Events. */
  readonly objects = new Set<string>();
  /** When a controller last wrote anything, and what. */
  lastControllerWrite = { at: 0, what: "" };
  /** Who first wrote each identity into a Lease, as its holder or in a claim. */
  private readonly identities = new Map<string, Actor>();

  constructor(
    private readonly stage: Stage,
    private readonly groups: readonly Group[],
  ) {
    const { network, world } = stage;
    network.onWrite.push((actor, request) => this.judgeRequest(actor, request));
    network.onHetznerWrite.push((actor, call) => this.judgeHetzner(actor, call));
    world.hetzner.onCreate((server) => this.judgeServer(network.sender, server.id));
    world.kubernetes.onChange((change) => this.judgeChange(network.sender, change));
  }

  judgeText(where: string, text: string) {
    if (TOKEN.test(text) || text.includes(this.stage.world.hetzner.token))
      this.stage.trace.fail(8, `${where} has a token`);
  }

  private judgeRequest(actor: Actor, { method, path, body = "" }: HttpRequest) {
    const { trace, now } = this.stage;
    const what = `${method} ${path.replace(/^.*\/namespaces\/[^/]+|^\/api\/v1/, "")}`;
    if (!/\/leases|\/events$|\.rollout$/.test(path)) trace.note(`${actor.name}: ${what}`);
    if (actor.kind === "preview") trace.fail(6, `a preview sent ${what}`);
    if (actor.kind === "controller") this.lastControllerWrite = { at: now, what };
    const takesUserData = /^POST \/servers$|\/rebuild$|\/secrets/.test(what);
    if (!takesUserData) this.judgeText(what, body);
  }

  private judgeHetzner(actor: Actor, { id }: ApiCall) {
    const { network, trace } = this.stage;
    if (network.has("API server down", RETRY_LAG))
      trace.fail("nothing while blind", `${actor.name} acts, and cannot read the cluster`);
    if (id !== undefined) this.judgeServer(actor, id);
  }

  private judgeChange(actor: Actor | undefined, { kind, type, object }: Change) {
    const { world, trace } = this.stage;
    const { name } = object.metadata;
    if (type === "DELETED") this.objects.delete(`${kind} ${name}`);
    if (!actor || kind === "Event") return;
    if (kind === "Lease") return this.noteIdentities(actor, object as Lease);
    if (type === "ADDED") this.objects.add(`${kind} ${name}`);

    if (kind === "Node") {
      const server = world.hetzner.server(name);
      const rebuilds = this.groupOf(name)?.rebuilds;
      if (type === "DELETED" && server) {
        if (rebuilds) rebuilds.judgeNodeDeletion(server);
        else trace.fail(7, `the Node ${name} goes before its server`);
      }
      this.judgeAct(actor, this.groupOf(name), `the Node ${name}`);
    } else if (name.includes(".node-password.")) {
      this.judgeAct(actor, this.groupOf(name), `the Secret ${name}`);
    } else if (kind === "Pod") {
      const { nodeName = "" } = (object as { spec?: { nodeName?: string } }).spec ?? {};
      this.judgeAct(actor, this.groupOf(nodeName), `a pod of ${nodeName}`);
    } else if (/^(\.user-data|\.rollout|)$/.test(name.replace(this.groupOf(name)?.id ?? "", ""))) {
      this.judgeAct(actor, this.groupOf(name), `the ${kind} ${name}`);
    }
  }

  private judgeServer(actor: Actor | undefined, id: number) {
    const server = this.stage.world.hetzner.server(id);
    if (!actor || !server) return;
    const group = this.groups.find((each) => isInGroup(each.id, server.labels));
    this.judgeAct(actor, group, `the server ${server.name}`);
  }

  private judgeAct(actor: Actor, group: Group | undefined, what: string) {
    const { trace, world } = this.stage;
    if (!group || (actor.group ?? group.name) !== group.name)
      return trace.fail(1, `${actor.name} touches ${what}, which is not of its group`);

    const lease = world.kubernetes
      .leases()
      .find(({ metadata }) => metadata.name === `hcloud-nodegroup-${group.id}`);
    const holder = this.identities.get(lease?.spec?.holderIdentity ?? "");
    if (holder !== actor)
      trace.fail(
        12,
        `${actor.name} touches ${what}, and ${holder?.name ?? "nobody"} has the group`,
      );

    if (actor.kind === "destroy") group.isBeingDeleted = true;
    if (actor.kind !== "controller") return;
    if (group.isBeingDeleted) trace.fail("no revival", `${actor.name} touches ${what}`);
    if (!group.inForce.some((args) => args.controller))
      trace.fail("off is off", `${actor.name} touches ${what}`);
  }

  private noteIdentities(actor: Actor, { metadata, spec }: Lease) {
    for (const identity of [spec?.holderIdentity, ...Object.values(metadata.annotations ?? {})])
      if (identity && !this.identities.has(identity)) this.identities.set(identity, actor);
  }

  /** The names of a group's servers, Nodes and objects begin with its id. */
  private groupOf(name: string) {
    return this.groups.find(({ id }) => id && name.startsWith(id));
  }
}
