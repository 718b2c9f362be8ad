import type * as pulumi from "@pulumi/pulumi";
import { nameOf } from "./boundary";
import type { CallInputs } from "./state";

type Provider = pulumi.dynamic.ResourceProvider<CallInputs, unknown>;

/** Whether a resource with these saved inputs may be one that an older engine is about to replace. */
export type IsAtRisk = (saved: object) => boolean;

const REFUSAL =
  "its provider has changed, so this Pulumi CLI would replace it and delete all its servers. " +
  "It was left as it is. Upgrade the CLI to 3.151 or later, which keeps the servers, or go back " +
  "to the provider that it had.";

/**
 * Before 3.151 the engine replaces a resource that moves to or from an explicit provider, and does
 * not ask `diff`. All that a provider sees of it is a check with the saved inputs, and then one
 * without. `--replace` has only the second check, and `replaceOnChanges` has a `diff` between the
 * two. But on later engines `replaceWith` and `deletedWith` look just the same, hence `isAtRisk`.
 */
export function guardAgainstReplacement(
  provider: pulumi.dynamic.ResourceProvider,
  isAtRisk: IsAtRisk,
): Provider {
  /** By component URN: the resources that exist, were checked, and are yet to be compared. */
  const awaitingDiff = new Set<string>();
  return {
    async check(olds: Partial<CallInputs>, news) {
      if (olds.componentUrn !== undefined) {
        if (isAtRisk(olds)) awaitingDiff.add(news.componentUrn);
      } else if (awaitingDiff.has(news.componentUrn)) {
        return { failures: [{ property: "", reason: `${nameOf(news)}: ${REFUSAL}` }] };
      }
      return provider.check?.(olds, news) ?? {};
    },
    async diff(id, olds, news) {
      awaitingDiff.delete(news.componentUrn);
      return provider.diff?.(id, olds, news) ?? {};
    },
    create: provider.create.bind(provider),
    read: provider.read?.bind(provider),
    update: provider.update?.bind(provider),
    delete: provider.delete?.bind(provider),
  };
}
