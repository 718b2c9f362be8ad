// The health checks' verdicts on a real API server, beside those of `kubectl wait`.

import { expect } from "chai";
import YAML from "yaml";
import { KubernetesClient } from "../../src/clients/kubernetes/client";
import { transportFromKubeconfig } from "../../src/clients/kubernetes/transport";
import { describeFailedCheck } from "../../src/messages/healthChecks";
import type { HealthCheck } from "../../src/model/types";
import { HealthCheckReader } from "../../src/reconcile/healthCheckReader";
import { realClock } from "../../src/testing";
import { startControlPlane, type ControlPlane } from "../support/controlPlane";
import { eventually } from "../support/eventually";
import { DATABASE, DATABASES, VERDICTS } from "../support/healthChecks";

const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const READY = { ...DATABASES, condition: "Ready" };

describe("health checks on a real API server", function () {
  this.timeout(600_000);

  let plane: ControlPlane;
  let admin: KubernetesClient;

  const connect = async (kubeconfig: string) =>
    new KubernetesClient(await transportFromKubeconfig(kubeconfig), realClock);
  const failureOf = (check: HealthCheck, client = admin) =>
    new HealthCheckReader(client, [check]).firstFailure();

  async function define(group: string, kind: string, plural: string, scope: string) {
    const schema = {
      openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    };
    const versions = [
      { name: "v1", served: true, storage: true, schema, subresources: { status: {} } },
    ];
    await plane.send("POST", DEFINITIONS, {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope, names: { kind, plural }, versions },
    });
    await eventually(() => plane.send("GET", `/apis/${group}/v1/${plural}`));
    await eventually(() => plane.send("GET", `/apis/${group}/v1`));
  }

  /** Leaves it at generation 2. */
  async function addDatabase(namespace: string, labels: object, status: object) {
    const path = `/apis/example.com/v1/namespaces/${namespace}/databases`;
    await plane.send("POST", path, { ...DATABASES, metadata: { name: "pg", labels } });
    await plane.send("PATCH", `${path}/pg`, { spec: { instances: 3 } });
    await plane.send("PATCH", `${path}/pg/status`, { status });
  }

  /** Whether `kubectl wait` succeeds at its first look. */
  function kubectlPasses(check: HealthCheck, objects: string[]): Promise<boolean> {
    const test =
      "condition" in check
        ? `condition=${check.condition}`
        : `jsonpath=${check.jsonPath}=${check.value}`;
    return plane.kubectl(["wait", "databases", ...objects, `--for=${test}`, "--timeout=0"]).then(
      () => true,
      (error: Error) => {
        const verdicts =
          /condition not met|no matching resources|NotFound|out of bounds|is not array|nested object|incompatible types|more than one value/;
        expect(error.message).to.match(verdicts);
        return false;
      },
    );
  }

  before(async () => {
    plane = await startControlPlane();
    admin = await connect(plane.kubeconfig);
    await define("example.com", "Database", "databases", "Namespaced");
    await addDatabase("default", DATABASE.metadata.labels, DATABASE.status);
    await addDatabase("kube-public", {}, { conditions: [{ type: "Ready", status: "False" }] });
  });

  after(() => plane?.stop());

  for (const [rule, test, found] of VERDICTS) {
    it(`${rule}, like kubectl`, async () => {
      const check = { ...DATABASES, name: "pg", ...test };
      const failure = found && { kind: "not met", check, object: "default/pg", found };
      expect(await failureOf(check)).to.deep.equal(failure);
      expect(await kubectlPasses(check, ["pg"])).to.equal(!found);
    });
  }

  const selections: [target: object, flags: string[], failure?: string][] = [
    [{}, ["--all", "--all-namespaces"], "not met"],
    [{ namespace: "default" }, ["--all"]],
    [{ namespace: "kube-system" }, ["--all", "--namespace=kube-system"], "no object"],
    [{ namespace: "kube-public", name: "pg" }, ["pg", "--namespace=kube-public"], "not met"],
    [{ name: "other" }, ["other"], "no object"],
    [{ selector: "example.com/tier in (a, b)" }, ["-A", "--selector=example.com/tier in (a, b)"]],
    [{ selector: "!example.com/tier" }, ["-A", "--selector=!example.com/tier"], "not met"],
    [{ selector: "tier=none" }, ["-A", "--selector=tier=none"], "no object"],
  ];
  for (const [target, flags, failure] of selections) {
    it(`selects what kubectl does with ${flags.join(" ")}`, async () => {
      expect((await failureOf({ ...READY, ...target }))?.kind).to.equal(failure);
      expect(await kubectlPasses(READY, flags)).to.equal(!failure);
    });
  }

  it("follows a kind that is installed and then removed", async () => {
    const type = { apiVersion: "mice.example.com/v1", kind: "Mouse" };
    const check = { ...type, name: "a", namespace: "ignored", jsonPath: ".spec.size", value: "1" };
    const reader = new HealthCheckReader(admin, [check]);
    expect(await reader.unknownKinds()).to.deep.equal([check]);
    expect(await reader.firstFailure()).to.deep.equal({ kind: "unknown kind", check });

    await define("mice.example.com", "Mouse", "mice", "Cluster");
    expect(await reader.unknownKinds()).to.deep.equal([]);
    expect(await reader.firstFailure()).to.include({ kind: "no object", check });
    await plane.send("POST", "/apis/mice.example.com/v1/mice", {
      ...type,
      metadata: { name: "a" },
      spec: { size: 1 },
    });
    expect(await reader.firstFailure()).to.equal(undefined);

    await plane.send("DELETE", `${DEFINITIONS}/mice.mice.example.com`);
    await eventually(async () =>
      expect(await reader.firstFailure()).to.deep.equal({ kind: "unknown kind", check }),
    );
  });

  it("tells nothing of a Secret's values", async () => {
    const secret = { metadata: { name: "s" }, stringData: { key: "held" } };
    await plane.send("POST", "/api/v1/namespaces/default/secrets", secret);
    const check = { apiVersion: "v1", kind: "secret", name: "s", jsonPath: ".data.key" };
    expect(await failureOf({ ...check, value: btoa("held") })).to.equal(undefined);
    expect(describeFailedCheck((await failureOf({ ...check, value: btoa("other") }))!)).to.equal(
      "secret default/s has another value at .data.key",
    );
  });

  it("needs only get for a name, and only list otherwise", async () => {
    await plane.kubectl(["create", "serviceaccount", "roller"]);
    const config = YAML.parse(plane.kubeconfig);
    config.users[0].user.token = (await plane.kubectl(["create", "token", "roller"])).trim();
    const client = await connect(YAML.stringify(config));

    for (const [verb, target] of Object.entries({
      get: { name: "pg" },
      list: { namespace: "default" },
    })) {
      const check = { ...READY, ...target };
      expect(describeFailedCheck((await failureOf(check, client))!)).to.equal(
        `the kubeconfig's user may not ${verb} databases.example.com in namespace default`,
      );
      await plane.kubectl([
        "create",
        "role",
        verb,
        `--verb=${verb}`,
        "--resource=databases.example.com",
      ]);
      await plane.kubectl([
        "create",
        "rolebinding",
        verb,
        `--role=${verb}`,
        "--serviceaccount=default:roller",
      ]);
      await eventually(async () => expect(await failureOf(check, client)).to.equal(undefined));
      await plane.kubectl(["delete", "rolebinding", verb]);
    }
  });
});
