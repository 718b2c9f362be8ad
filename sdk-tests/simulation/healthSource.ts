// The object behind a scenario's health check. Like a storage cluster, it is upset by each cordon.

import { Random } from "../../src/testing";
import type { World } from "../support/virtualStack";
import type { InvariantChecker } from "./invariantChecker";

const STORAGE = { apiVersion: "example.com/v1", kind: "Storage" };

export const HEALTH_CHECKS = [{ ...STORAGE, name: "main", condition: "Healthy" }];

export function runHealthSource(world: World, checker: InvariantChecker, seed: number) {
  const random = new Random(seed + 4);
  const storage = world.kubernetes.defineKind(STORAGE);
  let upsets = 0;
  const count = (change: number) => {
    upsets += change;
    const conditions = [{ type: "Healthy", status: upsets === 0 ? "True" : "False" }];
    storage.put({ metadata: { name: "main" }, status: { conditions } });
    checker.workloads.setHealthy(upsets === 0);
  };
  count(0);
  world.kubernetes.onChange(({ kind, object, previous }: any) => {
    if (kind !== "Node" || !object.spec?.unschedulable || previous?.spec?.unschedulable) return;
    count(1);
    world.clock.after(random.int(0, 20_000), () => count(-1));
  });
}
