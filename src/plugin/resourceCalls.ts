// The engine's calls for the components' children, handed to the providers of a Node.js program.

import type * as pulumi from "@pulumi/pulumi";
import { NodeGroupError } from "../model/errors";
import { pluginType, RESOURCE_TYPES, typeOf } from "../model/resourceTypes";
import type { Providers } from "../provider/providers";
import { open, sealLike } from "./secrets";

export type ResourceCalls = Required<
  Pick<pulumi.provider.Provider, "check" | "diff" | "create" | "read" | "update" | "delete">
>;

export function resourceCalls(providers: Providers): ResourceCalls {
  function providerOf(urn: string): pulumi.dynamic.ResourceProvider<unknown, unknown> {
    const type = RESOURCE_TYPES.find((each) => pluginType(each) === typeOf(urn));
    if (type) return providers[type];
    throw refusal(
      `this release of the hcloud-nodegroup plugin has no resource ${typeOf(urn)}. Nothing was ` +
        "changed. Upgrade the plugin to the release that last deployed the stack.",
    );
  }

  return {
    async check(urn, olds, news) {
      if (typeOf(urn) === pluginType("Args")) {
        const { reason } = open(news) as { reason: string };
        return { failures: [{ property: "", reason }] };
      }
      const { inputs, failures } = (await providerOf(urn).check?.(open(olds), open(news))) ?? {};
      return { inputs: inputs && forEngine(news, inputs), failures };
    },

    async diff(id, urn, olds, news) {
      return (await providerOf(urn).diff?.(id, open(olds), open(news))) ?? {};
    },

    async create(urn, news) {
      const { id, outs } = await providerOf(urn).create(open(news));
      return { id, outs: forEngine(news, outs) };
    },

    async read(id, urn, saved: object = {}) {
      if (Object.keys(saved).length === 0) throw refusal(NO_IMPORT);
      const found = await providerOf(urn).read?.(id, open(saved));
      return { id, props: found ? forEngine(saved, found.props) : saved };
    },

    async update(id, urn, olds, news) {
      const updated = await providerOf(urn).update?.(id, open(olds), open(news));
      return { outs: forEngine(news, updated?.outs) };
    },

    async delete(id, urn, saved) {
      await providerOf(urn).delete?.(id, open(saved));
    },
  };
}

const NO_IMPORT =
  "the resources in a node group cannot be imported. Nothing was changed. To take over running " +
  "servers, give a NodeGroup the arg adopt.";

/** The SDK prints the stack of what a call throws. */
const refusal = (message: string): Error =>
  Object.assign(new NodeGroupError(message), { stack: "" });

/** JSON, since the engine takes no `undefined`, and as secret as what it was made from. */
function forEngine(received: unknown, result: unknown = {}): unknown {
  return sealLike(received, JSON.parse(JSON.stringify(result)));
}
