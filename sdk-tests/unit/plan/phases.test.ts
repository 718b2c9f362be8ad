import fs from "node:fs";
import { expect } from "chai";
import {
  observedPhase,
  terminationStep,
  TRANSITIONS,
  type Evidence,
  type Phase,
} from "../../../src/plan/phases";

const NOTHING: Evidence = {
  hasNode: false,
  isNew: false,
  isHealthy: false,
  isOverdue: false,
  isMarkedRetiring: false,
  isCordoned: false,
  hasStopped: false,
  isVerified: false,
  isSoaked: false,
  hasUnconfirmedRebuild: false,
};
const LIVE = { hasNode: true, mustGoFirst: false };
const PHASES = [...new Set(TRANSITIONS.flatMap(({ from, to }) => [...from, to]))];

/** Every combination that can occur: a Node cannot be Ready and overdue at once. */
const ALL_EVIDENCE = Object.keys(NOTHING)
  .reduce((all, key) => all.flatMap((each) => [each, { ...each, [key]: true }]), [NOTHING])
  .filter(({ isHealthy, isOverdue }) => !(isHealthy && isOverdue));

describe("the phases of a server", () => {
  const healthy = { hasNode: true, isHealthy: true };
  const retiring = { ...healthy, isMarkedRetiring: true, isCordoned: true };
  const verified = { ...retiring, isVerified: true };
  const cases: [rule: string, evidence: Partial<Evidence>, phase: Phase, from?: Phase][] = [
    ["a new server with no Node is provisioning", { isNew: true }, "provisioning"],
    ["it is joining once it has one", { isNew: true, hasNode: true }, "joining"],
    ["it is available once that is healthy", { ...healthy, isNew: true }, "available"],
    ["a person's cordon leaves it available", { ...healthy, isCordoned: true }, "available"],
    ["an older one that is not healthy is unavailable", { hasNode: true }, "unavailable"],
    ["it has failed once it is overdue", { hasNode: true, isOverdue: true }, "failed"],
    ["one that a killed run was draining waits to drain", retiring, "waitingToDrain"],
    ["one that a killed run shut down is stopping", { ...retiring, hasStopped: true }, "stopping"],
    ["an emptied node waits for its pods", retiring, "verifying", "verifying"],
    ["it soaks once they are back", verified, "soaking", "verifying"],
    ["it is drained once it has soaked", { ...verified, isSoaked: true }, "drained", "verifying"],
    [
      "no soak makes up for missing pods",
      { ...retiring, isSoaked: true },
      "verifying",
      "verifying",
    ],
    ["a drained node stays so while it is cordoned", retiring, "drained", "drained"],
    [
      "a drained node that is uncordoned must drain again",
      { ...retiring, isCordoned: false },
      "waitingToDrain",
      "drained",
    ],
    ["a retirement that is called off ends in service", healthy, "available", "waitingToDrain"],
    ["nothing that is seen interrupts a drain", healthy, "draining", "draining"],
    ["nothing that is seen interrupts a deletion", healthy, "deleting", "deleting"],
    [
      "one whose Node a killed run deleted for a rebuild is rebuilding",
      { hasUnconfirmedRebuild: true, isOverdue: true },
      "rebuilding",
    ],
    [
      "one that has a Node again is not, since it may have pods",
      { ...healthy, hasUnconfirmedRebuild: true },
      "available",
    ],
  ];
  for (const [rule, evidence, phase, from] of cases) {
    it(rule, () => expect(observedPhase({ ...NOTHING, ...evidence }, from)).to.equal(phase));
  }

  it("come to rest, from any phase and on any evidence", () => {
    for (const evidence of ALL_EVIDENCE) {
      for (const from of PHASES) {
        const phase = observedPhase(evidence, from);
        expect(observedPhase(evidence, phase)).to.equal(phase);
      }
    }
  });

  it("that are held in memory are never found after a kill", () => {
    const found = new Set(ALL_EVIDENCE.map((evidence) => observedPhase(evidence)));
    const recorded = TRANSITIONS.filter(({ recordedIn }) => recordedIn !== "memory");
    expect(found).to.deep.equal(new Set(["provisioning", ...recorded.map(({ to }) => to)]));
  });

  it("let a server that has a Node be deleted only after a drain", () => {
    const deletable = PHASES.filter((phase) => terminationStep(phase, LIVE) === "delete");
    expect(deletable).to.have.members(["drained", "stopping"]);
  });

  it("let a disk be wiped exactly where a server could be deleted", () => {
    for (const phase of PHASES) {
      for (const exit of [LIVE, { ...LIVE, mustGoFirst: true }, { ...LIVE, hasNode: false }]) {
        const step = terminationStep(phase, exit);
        const inPlace = terminationStep(phase, { ...exit, keepsServer: true });
        expect(inPlace).to.equal(step === "delete" ? "rebuild" : step);
      }
    }
  });

  it("offer no second step while one is under way", () => {
    const stepless = PHASES.filter((phase) => !terminationStep(phase, LIVE));
    expect(stepless).to.have.members([
      "draining",
      "verifying",
      "soaking",
      "deleting",
      "rebuilding",
    ]);
  });

  it("are drawn in docs/architecture.md, with no arrow that the table lacks", () => {
    const page = fs.readFileSync("docs/architecture.md", "utf8");
    const drawn = [...page.matchAll(/^ +(\w+) --> (\w+)/gm)].map(([, from, to]) => [from, to]);
    const allowed = TRANSITIONS.flatMap(({ from, to }) => from.map((each) => [each, to]));
    expect(allowed).to.include.deep.members(drawn);
    expect([...new Set(drawn.flat())]).to.have.members(PHASES);
  });
});
