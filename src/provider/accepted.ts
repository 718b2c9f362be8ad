// What a `ServerGroup` keeps of its accepted template, while a pause holds the next one's canary.

import { CodedError } from "../model/errors";
import { isKnown } from "../model/unknown";
import { mayGrow } from "../plan/size";
import { cannotKeepTemplate } from "../messages/pause";
import type { Accepted, CheckedServerGroup, ServerGroupInputs, ServerGroupState } from "./state";

/** `update` is given the saved outputs, and only `check` the saved inputs. So it passes this on. */
export function withSavedCopy(
  { forAutoscaler: saved }: Partial<ServerGroupInputs>,
  current: ServerGroupInputs["forAutoscaler"],
): CheckedServerGroup["forAutoscaler"] {
  if (!saved || !isKnown(current)) return current;
  const { userData, forPools, registers, hasSecretSettings } = saved;
  const copy = { userData, ...(forPools && { forPools }), registers, hasSecretSettings };
  return { ...current, saved: copy };
}

/** What stays accepted if the canary of `news` does not pass. */
export function stillAccepted(olds: ServerGroupState, news: CheckedServerGroup): Accepted {
  const { template, withdrawn, settings, userData, joinToken } = olds;
  // A refresh hands `diff` the saved inputs, which may be those of release 0.1.0.
  const forAutoscaler = (news as Partial<CheckedServerGroup>).forAutoscaler?.saved;
  return olds.accepted ?? { template, withdrawn, settings, userData, joinToken, forAutoscaler };
}

/** An autoscaler is never left to choose between an untried template and a guess at the old one. */
export function requireAutoscalerCopy(
  id: string,
  accepted: Accepted,
  news: CheckedServerGroup,
): void {
  if (accepted.forAutoscaler || !mayGrow(news.settings)) return;
  throw new CodedError("paused-canary", cannotKeepTemplate(id));
}
