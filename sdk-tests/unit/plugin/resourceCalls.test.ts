import { expect } from "chai";
import { RESOURCE_TYPES } from "../../../src/model/resourceTypes";
import { resourceCalls } from "../../../src/plugin/resourceCalls";
import type { Providers } from "../../../src/provider/providers";
import { guardAgainstReplacement } from "../../../src/provider/replacementGuard";
import { failureOf } from "../../support/failure";

const sealed = (value: unknown) => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  value,
});

const GROUP = "urn:pulumi:dev::test::hcloud-nodegroup:index:NodeGroup";
const urnOf = (type: string) => `${GROUP}$hcloud-nodegroup:index:${type}::workers`;
const URN = urnOf("ServerGroup");

/** The calls of a plugin whose every resource notes what it gets, and answers with `result`. */
function answering(result: object) {
  const got: unknown[] = [];
  const answer =
    (reply: any) =>
    async (...args: unknown[]) => (got.push(...args.filter((arg) => arg !== "id")), reply);
  const provider = {
    check: answer({ inputs: result }),
    diff: answer({ changes: true }),
    create: answer({ id: "id", outs: result }),
    read: answer({ id: "id", props: result }),
    update: answer({ outs: result }),
    delete: answer(undefined),
  };
  const providers = Object.fromEntries(RESOURCE_TYPES.map((type) => [type, provider]));
  return { got, provider, calls: resourceCalls(providers as unknown as Providers) };
}

async function resultsOf(received: object, result: object) {
  const { calls } = answering(result);
  return [
    (await calls.check(URN, {}, received)).inputs,
    (await calls.create(URN, received)).outs,
    (await calls.read("id", URN, received)).props,
    (await calls.update("id", URN, {}, received)).outs,
  ];
}

describe("the plugin's calls for a resource", () => {
  it("hand the provider no envelope, however deep", async () => {
    const props = { a: sealed("x"), b: { c: [sealed({ d: sealed(1) })] }, unset: sealed(null) };
    const { calls, got } = answering({});
    await calls.check(URN, props, props);
    await calls.diff("id", URN, props, props);
    await calls.create(URN, props);
    await calls.read("id", URN, props);
    await calls.update("id", URN, props, props);
    await calls.delete("id", URN, props);
    expect(got).to.deep.equal(Array(9).fill({ a: "x", b: { c: [{ d: 1 }] }, unset: null }));
  });

  const cases: Record<string, [received: object, result: object, expected: object]> = {
    "seal what stands in a secret's place, and nothing beside it": [
      { token: sealed(""), settings: { name: "a", extra: sealed({}) } },
      { token: "found", settings: { name: "a", extra: { b: 1 } }, id: 7 },
      { token: sealed("found"), settings: { name: "a", extra: sealed({ b: 1 }) }, id: 7 },
    ],
    "seal a whole list that held a secret, whose entries may have moved": [
      { list: ["a", { key: sealed("b") }] },
      { list: [{ key: "b" }] },
      { list: sealed([{ key: "b" }]) },
    ],
    "seal what is put in the place of a secret that was not set": [
      { accepted: sealed(null) },
      { accepted: { userData: "x" } },
      { accepted: sealed({ userData: "x" }) },
    ],
    "seal text that is made of an object with a secret": [
      { options: { env: sealed("x") } },
      { options: "env=x" },
      { options: sealed("env=x") },
    ],
    "leave out what is undefined, which the engine does not take": [
      { token: sealed("x") },
      { token: undefined, nested: { packageDirectory: undefined } },
      { nested: {} },
    ],
  };
  for (const [rule, [received, result, expected]] of Object.entries(cases)) {
    it(rule, async () => {
      expect(await resultsOf(received, result)).to.deep.equal(Array(4).fill(expected));
    });
  }

  it("refuse settled args in the component's words", async () => {
    const { failures } = await answering({}).calls.check(urnOf("Args"), {}, { reason: "no" });
    expect(failures).to.deep.equal([{ property: "", reason: "no" }]);
  });

  it("do not take a later release's resource for deleted", async () => {
    const failure = await failureOf(answering({}).calls.delete("id", urnOf("Future"), {}));
    expect(failure).to.include("no resource hcloud-nodegroup:index:Future").and.include("Upgrade");
  });

  it("refuse an import, and name adopt", async () => {
    expect(await failureOf(answering({}).calls.read("id", URN, {}))).to.include("adopt");
  });
});

describe("the guard against a replacement", () => {
  const inputs: any = { componentUrn: `${GROUP}::workers` };
  const play = async (...calls: string[]) => {
    const guarded = guardAgainstReplacement(answering({}).provider, () => true);
    let last: any;
    for (const call of calls) {
      if (call === "diff") await guarded.diff!("id", {}, inputs);
      else last = await guarded.check!(call === "check" ? inputs : {}, inputs);
    }
    return last.failures?.[0].reason;
  };

  it("refuses one that the engine has decided on with no diff", async () => {
    expect(await play("check", "check as new")).to.match(/^node group "workers": .*3\.151/);
  });

  it("lets a creation, --replace and replaceOnChanges pass", async () => {
    expect(await play("check as new")).to.equal(undefined);
    expect(await play("check", "diff", "check as new")).to.equal(undefined);
  });
});
