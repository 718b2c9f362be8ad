import { expect } from "chai";
import type { Server } from "../../../src/model/hetzner";
import type { GroupSettings } from "../../../src/model/types";
import { resetStateOf, type ResetState } from "../../../src/plan/reset";
import { DAY, MINUTE } from "../../support/group";

const NOW = Date.parse("2027-01-10T00:00:00Z");
const ago = (ms: number) => new Date(NOW - ms).toISOString();

interface Case {
  readonly server?: Partial<Server>;
  readonly resetAt?: string;
  readonly downForMs?: number;
  readonly joinTimeoutMs?: number;
}

describe("a node that is due for repair", () => {
  const cases: [rule: string, Case, ResetState | undefined][] = [
    ["is reset", {}, "due"],
    ["is awaited for five minutes", { resetAt: ago(5 * MINUTE - 1) }, "awaited"],
    ["is awaited no longer", { resetAt: ago(5 * MINUTE) }, "failed"],
    [
      "is awaited for joinTimeout at most",
      { resetAt: ago(MINUTE), joinTimeoutMs: MINUTE },
      "failed",
    ],
    [
      "gets no second reset while it stays down",
      { resetAt: ago(9 * DAY), downForMs: 10 * DAY },
      "failed",
    ],
    ["is reset if its annotation is no time", { resetAt: "yesterday" }, "due"],
    ["is reset if its annotation lies far ahead", { resetAt: ago(-DAY) }, "due"],
    ["is awaited while it is locked", { server: { locked: true } }, "awaited"],
    ["is awaited while it migrates", { server: { status: "migrating" } }, "awaited"],
    [
      "goes with no reset if it stays locked",
      { server: { locked: true }, downForMs: 15 * MINUTE },
      undefined,
    ],
  ];
  for (const [rule, given, expected] of cases) {
    it(rule, () => {
      const { resetAt, downForMs = 10 * MINUTE, joinTimeoutMs = 10 * MINUTE } = given;
      const server = { status: "running", ...given.server } as Server;
      const annotations = { ...(resetAt && { "hcloud-nodegroup/reset-at": resetAt }) };
      const node = { metadata: { name: "a", annotations } };
      const settings = { controller: { install: true }, rollingUpdate: { joinTimeoutMs } };
      const patient = { server, node, downForMs, dueForMs: downForMs - 10 * MINUTE };
      const now = { own: 0, hetzner: 0, cluster: NOW };
      expect(resetStateOf(patient, settings as GroupSettings, now)).to.equal(expected);
    });
  }
});
