// One custom resource, and what checks find in it. The unit tests hold the judge to these
// verdicts, and the e2e test holds `kubectl wait` to them.

import type { Finding } from "../../src/plan/healthChecks";

export const DATABASES = { apiVersion: "example.com/v1", kind: "Database" };

export const DATABASE = {
  metadata: {
    name: "pg",
    namespace: "default",
    generation: 2,
    labels: { "example.com/tier": "a" },
  },
  status: {
    observedGeneration: 1,
    phase: "Cluster in healthy state",
    padded: " ok\n",
    instances: 3,
    share: 0.5,
    paused: false,
    members: [
      { id: 1, role: "primary", sync: true, host: { zone: "a)" } },
      { id: 2, role: "replica", sync: false },
      { id: 3, role: "replica" },
    ],
    conditions: [
      { type: "Ready", status: "True", observedGeneration: 2 },
      { type: "Degraded", status: "False", observedGeneration: 2, reason: "Fine", message: "OK" },
      { type: "Backup", status: "Unknown", observedGeneration: 3 },
      { type: "Archiving", status: "True" },
      { type: "Synced", status: "True", observedGeneration: 0 },
      { type: "Twice", observedGeneration: 2 },
      { type: "Twice", status: "False", observedGeneration: 2 },
      { type: "Twice", status: "True", observedGeneration: 2 },
    ],
  },
};

export type Test = { condition: string } | { jsonPath: string; value: string };

/** With no finding, the check holds. */
type Verdict = readonly [rule: string, test: Test, found?: Finding];

const is = (condition: string): Test => ({ condition });
const at = (jsonPath: string, value: string): Test => ({ jsonPath, value });
const member = (filter: string) => `{.status.members[?(${filter})].id}`;
const NO_VALUE = { kind: "no value" } as const;

export const VERDICTS: readonly Verdict[] = [
  ["takes a bare condition to be True", is("Ready")],
  ["ignores letter case in a condition", is("degraded=FALSE")],
  [
    "fails a condition with another status",
    is("Degraded"),
    { kind: "other status", status: "False", reason: "Fine", message: "OK" },
  ],
  [
    "does not take Unknown for False",
    is("Backup=False"),
    { kind: "other status", status: "Unknown" },
  ],
  ["does not take a missing condition for False", is("Failed=False"), { kind: "no condition" }],
  ["accepts a condition from a later generation", is("Backup=Unknown")],
  [
    "fails a condition from an earlier generation",
    is("Synced"),
    { kind: "stale", generation: 2, observedGeneration: 0 },
  ],
  [
    "falls back on the generation of the status",
    is("Archiving"),
    { kind: "stale", generation: 2, observedGeneration: 1 },
  ],
  [
    "reads the first entry that has a status",
    is("Twice"),
    { kind: "other status", status: "False" },
  ],

  ["compares a value whatever the generation", at("{.status.phase}", "Cluster in healthy state")],
  [
    "minds letter case in a value",
    at("{.status.phase}", "cluster in healthy state"),
    { kind: "other value", value: "Cluster in healthy state" },
  ],
  ["minds letter case in a key", at("{.status.Instances}", "3"), NO_VALUE],
  ["takes a path without braces", at(".status.instances", "3")],
  ["takes a path without its first dot", at("{status.instances}", "3")],
  ["takes a path with neither", at("status.instances", "3")],
  ["trims the value that it finds", at("{.status.padded}", "ok")],
  ["compares a boolean as text", at("{.status.paused}", "false")],
  ["compares a fraction as text", at("{.status.share}", "0.5")],
  [
    "does not compare numbers",
    at("{.status.instances}", "3.0"),
    { kind: "other value", value: "3" },
  ],
  ["does not take a missing field for 0", at("{.status.failed}", "0"), NO_VALUE],
  ["reads a key with an escaped dot", at("{.metadata.labels.example\\.com/tier}", "a")],
  ["reads a key in brackets", at("{.metadata.labels['example\\.com/tier']}", "a")],
  ["splits a key at a bare dot", at("{.metadata.labels.example.com/tier}", "a"), NO_VALUE],
  ["knows no length of a list", at("{.status.members.length}", "3"), NO_VALUE],
  ["knows no inherited key", at("{.status.constructor.name}", "Object"), NO_VALUE],
  ["reads an index", at("{.status.members[0].role}", "primary")],
  ["reads an index from the end", at("{.status.members[-1].id}", "3")],
  ["fails an index past the end", at("{.status.members[3].id}", "3"), NO_VALUE],
  ["indexes no text", at("{.status.phase[0]}", "C"), NO_VALUE],
  ["fails a path to a list", at("{.status.members}", "3"), { kind: "not a scalar" }],
  ["filters by text", at(`{.status.conditions[?(@.type=="Ready")].status}`, "True")],
  ["filters with spaces and single quotes", at(member("@.role == 'primary'"), "1")],
  ["filters by a number", at(member("@.id==2"), "2")],
  ["filters by a boolean", at(member("@.sync==false"), "2")],
  ["filters by a nested key, on text with a bracket", at(member(`@.host.zone=="a)"`), "1")],
  ["does not take text for a number in a filter", at(member(`@.id=="2"`), "2"), NO_VALUE],
  ["minds letter case in a filter", at(member(`@.role=="Primary"`), "1"), NO_VALUE],
  [
    "fails several values, even if they are all right",
    at(`{.status.members[?(@.role=="replica")].role}`, "replica"),
    { kind: "several values", count: 2 },
  ],
  [
    "counts only entries that have the key",
    at(`{.status.members[?(@.role=="replica")].sync}`, "false"),
  ],
];
