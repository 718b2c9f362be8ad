import { SECOND } from "../clients/clock";
import { PAGE_SIZE } from "../clients/hetzner/api";
import type { Server } from "../model/hetzner";
import { memberSelector } from "../model/pools";
import type { ReconcileContext } from "./context";
import type { PowerWatch } from "./power";

/** How long a read waits for company. The more servers are about to go, the more there is to save. */
const GATHERS = { msEach: 20, atMostMs: 2 * SECOND };

interface Request {
  readonly ids: number[];
  readonly servers: Promise<Server[]>;
}

/**
 * Reads members again before they are shut down. Hetzner has no filter by id, so servers that are
 * wanted together share a page of the group's list, also with those that `power` waits for.
 */
export class ServerReader {
  /** By page. A request leaves before it is sent, so no answer is older than its question. */
  private readonly unsent = new Map<number, Request>();

  constructor(
    private readonly context: ReconcileContext,
    private readonly power: PowerWatch,
  ) {}

  /** The same as `Inventory.reload`. `others` is how many more servers are on their way out. */
  async read(id: number, others: number): Promise<Server | undefined> {
    const { inventory } = this.context;
    const page = this.pageOf(id);
    const request = this.unsent.get(page) ?? this.open(page, others);
    request.ids.push(id);
    const server = (await request.servers).find((each) => each.id === id);
    // Servers move between pages, so a page proves nothing of one that is not on it.
    return server ? inventory.note(id, server) : inventory.reload(id);
  }

  private open(page: number, others: number): Request {
    const { hetzner, group, tasks } = this.context;
    const ids: number[] = [];
    const send = async (): Promise<Server[]> => {
      await tasks.sleep(Math.min(others * GATHERS.msEach, GATHERS.atMostMs));
      this.unsent.delete(page);
      const isShared =
        ids.length > 1 || this.power.awaited().some((id) => this.pageOf(id) === page);
      const servers = isShared ? await hetzner.page(memberSelector(group.id), page) : [];
      this.power.see(servers);
      return servers;
    };
    const request = { ids, servers: send() };
    this.unsent.set(page, request);
    return request;
  }

  /** Where the server is likely to be. */
  private pageOf(id: number): number {
    const earlier = this.context.inventory.servers().filter((server) => server.id < id);
    return Math.floor(earlier.length / PAGE_SIZE) + 1;
  }
}
