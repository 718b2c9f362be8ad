import { expect } from "chai";
import { describeFailedCheck, describeUnknownKind } from "../../../src/messages/healthChecks";
import type { HealthCheck } from "../../../src/model/types";
import { judgeCheck, type CheckedObject, type FailedCheck } from "../../../src/plan/healthChecks";
import { DATABASE, DATABASES, type Test } from "../../support/healthChecks";

const check = { ...DATABASES, condition: "Ready" };
const said = (check: HealthCheck, object: CheckedObject) =>
  describeFailedCheck(judgeCheck(check, [object])!);

describe("a failed health check, in words", () => {
  const findings: [Test, string][] = [
    [{ condition: "Degraded" }, "Degraded=False, not True (Fine: OK)"],
    [{ condition: "Backup=False" }, "Backup=Unknown, not False"],
    [{ condition: "Failed=False" }, "no condition Failed"],
    [
      { condition: "Archiving" },
      "its condition Archiving from generation 1, and is at generation 2",
    ],
    [{ jsonPath: "{.status.instances}", value: "4" }, `"3" at {.status.instances}, not "4"`],
    [{ jsonPath: ".status.failed", value: "0" }, "no value at .status.failed"],
    [
      { jsonPath: ".status", value: "0" },
      "an object or a list at .status, where a health check takes a single value",
    ],
    [
      { jsonPath: ".status.conditions[?(@.type=='Twice')].status", value: "True" },
      "2 values at .status.conditions[?(@.type=='Twice')].status, where a health check takes one",
    ],
  ];
  for (const [test, text] of findings) {
    it(`says that an object has ${text}`, () => {
      expect(said({ ...DATABASES, ...test }, DATABASE)).to.equal(`Database default/pg has ${text}`);
    });
  }

  const failures: [FailedCheck, string][] = [
    [{ kind: "no object", check }, "there is no Database"],
    [
      { kind: "no object", check: { ...check, name: "pg" }, namespace: "default" },
      "there is no Database named pg in namespace default",
    ],
    [
      { kind: "no object", check: { ...check, selector: "a=b" } },
      `no Database matches the selector "a=b"`,
    ],
    [{ kind: "unknown kind", check }, "the cluster knows no kind Database in example.com/v1"],
    [
      { kind: "forbidden", check, verb: "list", resource: "databases.example.com", namespace: "a" },
      "the kubeconfig's user may not list databases.example.com in namespace a",
    ],
    [
      { kind: "forbidden", check, verb: "get" },
      "the kubeconfig's user may not get the API discovery of example.com/v1",
    ],
    [
      { kind: "api error", check, status: 500 },
      "the Kubernetes API answers 500 for the kind Database in example.com/v1",
    ],
  ];
  for (const [failure, text] of failures) {
    it(`says that ${text}`, () => expect(describeFailedCheck(failure)).to.equal(text));
  }

  it("keeps an object's long message to one short line", () => {
    const conditions = [{ type: "Ready", status: "False", message: "line\n".repeat(1000) }];
    const text = said(check, { metadata: { name: "pg" }, status: { conditions } });
    expect(text).to.match(/^Database pg has Ready=False, not True \((line ){40}…\)$/);
  });

  it("shows neither what a Secret holds nor what it should hold", () => {
    const secret = {
      metadata: { name: "s", annotations: { copy: "held" } },
      data: { key: "held" },
    };
    for (const jsonPath of [".data.key", ".metadata.annotations.copy"]) {
      const check = { apiVersion: "v1", kind: "secret", jsonPath, value: "wanted" };
      expect(said(check, secret)).to.equal(`secret s has another value at ${jsonPath}`);
      expect(JSON.stringify(judgeCheck(check, [secret]))).not.to.contain("held");
    }
  });

  it("warns of an unknown kind, with what follows and the way out", () => {
    expect(describeUnknownKind(check)).to.match(
      /kind Database in example.com\/v1.*drains no node.*Install the CustomResourceDefinition/,
    );
  });
});
