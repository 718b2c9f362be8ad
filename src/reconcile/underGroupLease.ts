import type { KubernetesClient } from "../clients/kubernetes/client";
import type { Clients, Controls } from "./context";
import { GroupLock } from "./groupLock";
import { TaskGroup } from "./taskGroup";

export interface Leased {
  /** Its requests end if the lease is lost. */
  readonly kubernetes: KubernetesClient;
  readonly tasks: TaskGroup;
  readonly identity: string;
}

/** For work that needs no servers. Taking the lease brings the group's controller to a safe point. */
export async function underGroupLease<T>(
  groupId: string,
  clients: Clients,
  { report, runner, signal }: Controls,
  work: (leased: Leased) => Promise<T>,
): Promise<T> {
  const tasks = new TaskGroup(clients.kubernetes.clock, signal);
  const kubernetes = clients.kubernetes.with({ signal: tasks.signal });
  const identity = `${groupId}/${clients.randomText(8)}`;
  const lock = new GroupLock(kubernetes, { groupId, identity, runner }, tasks);
  try {
    await lock.lockGroup((wait) => report.progress(wait));
    return await work({ kubernetes, tasks, identity });
  } finally {
    await tasks.close();
    await lock.release();
  }
}
