// The provider has a process group of its own, so it outlives an engine that is killed.

import { execFileSync } from "node:child_process";
import { expect } from "chai";
import { eventually } from "../support/eventually";
import { Scene } from "../support/engine/scene";

function childrenOf(parent: number) {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  return table.split("\n").flatMap((row) => {
    const [pid, ppid, ...words] = row.trim().split(/\s+/);
    return Number(ppid) === parent ? [{ pid: Number(pid), command: words.join(" ") }] : [];
  });
}

/** The processes of the one Pulumi command that this test has running. */
function processes() {
  const host = childrenOf(process.pid).find(({ command }) => command.includes("host.cjs"))!;
  const [engine] = childrenOf(host.pid);
  const descendants = childrenOf(engine.pid).flatMap((child) => [child, ...childrenOf(child.pid)]);
  const provider = descendants.findLast(({ command }) => command.includes("dynamic-provider"))!;
  return { engine: engine.pid, provider: provider.pid };
}

function hasEnded(pid: number) {
  const table = execFileSync("ps", ["-A", "-o", "pid=,stat="], { encoding: "utf8" });
  return !new RegExp(`^ *${pid} +[^Z ]`, "m").test(table);
}

for (const [victim, signal] of [
  ["engine", "SIGKILL"],
  ["provider", "SIGINT"],
] as const) {
  describe(`a roll whose ${victim} gets ${signal}`, function () {
    const scene = Scene.of(this);

    it("ends with the provider gone, no lease held and no server lost", async () => {
      const { kubernetes, stack } = scene;
      await stack.up(scene.args({ workers: { size: 1 } }));
      const [old] = scene.servers();
      kubernetes.addApp({ name: "web", replicas: 1, budget: { minAvailable: 1 } });
      await kubernetes.until(() => kubernetes.availableReplicas("web") === 1);

      const larger = scene.args({ workers: { size: 1, serverType: "cpx42" } });
      const run = stack.up(larger, { expectFailure: true });
      await Promise.race([
        run,
        kubernetes.until(() => !!kubernetes.node(old)?.spec?.unschedulable),
      ]);
      expect(kubernetes.leases()).to.have.length(2);
      const pids = processes();
      process.kill(pids[victim], signal);
      await run;

      await eventually(() => expect(hasEnded(pids.provider)).to.equal(true));
      expect(kubernetes.leases()).to.be.empty;
      expect(scene.servers()).to.include(old);
    });
  });
}
