import { expect } from "chai";
import { play } from "./play";
import { drawScenario, type Scenario } from "./scenario";
import { itPlaysSeeds, LAST_QUICK_SEED, LAST_SEED } from "./seeds";
import { POOL } from "./workloadChecker";
import { running, wasKilled } from "../support/group";

describe("under random faults, a roll keeps promises 1 to 5, 7 and 9 to 11", function () {
  this.timeout(300_000);

  itPlaysSeeds(LAST_QUICK_SEED + 1, LAST_SEED);

  it("with the first seeds that have a bad template, when the failed canary is kept", async () => {
    const bad = Array.from({ length: LAST_SEED }, (_, index) => drawScenario(index + 1)).filter(
      ({ change, flaw, firstUp }) => (change === "bad template" || flaw) && !firstUp,
    );
    let kept = 0;
    for (const { after, ...scenario } of bad.slice(0, 40)) {
      const rollingUpdate = { ...after.rollingUpdate, keepFailedCanary: true };
      const { trace } = await play({ ...scenario, after: { ...after, rollingUpdate } });
      if (trace.join().includes("powered on and tainted")) kept++;
    }
    expect(kept).to.be.above(10);
  });

  it("with a seed that once left a cordoned node with no room for a successor", async () => {
    await play(drawScenario(3206));
  });

  it("and a seed replays call for call", async () => {
    const scenario = {
      ...drawScenario(7),
      troubles: ["flaky Hetzner", "slow network"],
    } as Scenario;
    expect((await play(scenario)).trace).to.deep.equal((await play(scenario)).trace);
  });
});

describe("killed before or after any call that changes something", function () {
  this.timeout(300_000);

  function scenario(maxSurge: number, changes: Partial<Scenario>): Scenario {
    const { before } = drawScenario(1);
    const rollingUpdate = { ...before.rollingUpdate, maxSurge, maxUnavailable: 1 - maxSurge };
    const group = { ...before, minSize: 1, maxSize: 3, rollingUpdate };
    return {
      seed: 1,
      before: group,
      after: { ...group, serverType: "cpx42", nodeLabels: { ...POOL, zone: "new" } },
      change: "type",
      extraServers: 1,
      budget: { maxUnavailable: 1 },
      troubles: [],
      firstUp: false,
      then: "up",
      ...changes,
    };
  }

  for (const then of ["up", "destroy"] as const) {
    it(`a destroy is followed by ${then}, which finishes`, async () => {
      let call = 0;
      for (let killed = true; killed;) {
        const group = await running({ size: 2 });
        await group.addApp();
        let calls = 0;
        const [at, when] = [Math.floor(call / 2), call++ % 2 ? "after" : "before"] as const;
        killed = await wasKilled(
          group.destroy({ kill: () => (calls++ === at ? when : undefined) }),
        );
        await group[then]();
        expect(group.members).to.have.length(then === "up" ? 2 : 0);
        expect(group.kubernetes.nodes()).to.have.length(group.members.length);
        expect(group.killedPods).to.be.empty;
      }
      expect(call).to.be.above(20);
    });
  }

  const runs = {
    "a first up": scenario(1, { firstUp: true }),
    "a roll with surge": scenario(1, {}),
    "a roll with no surge": scenario(0, {}),
  };
  for (const [run, base] of Object.entries(runs)) {
    for (const then of ["up", "destroy"] as const) {
      it(`${run} is finished by ${then}`, async () => {
        let call = 0;
        for (let killed = true; killed;) {
          call++;
          for (const when of ["before", "after"] as const) {
            ({ killed } = await play({ ...base, then, kill: { call, when } }));
          }
        }
        expect(call, "calls").to.be.above(base.firstUp ? 3 : 20);
      });
    }
  }
});
