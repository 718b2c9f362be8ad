// `cluster.bootstrap` names one distribution, which brings the parser for its own args.

import type { z } from "zod";
import { check, type Checked, isRecord, type Misplaced, onlyKeys } from "../check";
import { alternatives } from "../suggest";
import type { Bootstrap } from "../../model/types";
import { UNKNOWN } from "../../model/unknown";

const PATH = "cluster.bootstrap";

/** What validation needs to know of a distribution. */
export interface BootstrapParser<B extends Bootstrap = Bootstrap> {
  readonly kind: B["kind"];
  /** The schema of its args. It is shown them first, in case they have several forms. */
  readonly schemaFor: (args: unknown) => z.ZodType<B>;
  /** What its builds are called, less their number: `k3s` in `v1.34.3+k3s1`. Absent if it has none. */
  readonly buildPrefix?: string;
  /** Whether it installs what it likes, whatever `kubernetesVersion` says. */
  readonly ignoresVersion?: boolean;
  /** What to say of a group with no `image`, if it cannot run on the default one. */
  readonly missingImage?: string;
}

/** Where a distribution's args stand. */
export function bootstrapPath(kind: Bootstrap["kind"]): string {
  return `${PATH}.${kind}`;
}

/** The parser that `cluster.bootstrap` names, if it names exactly one. */
export function chosenParser(
  bootstrap: unknown,
  parsers: readonly BootstrapParser[],
): BootstrapParser | undefined {
  const named = parsers.filter(({ kind }) => isRecord(bootstrap) && bootstrap[kind] != null);
  return named.length === 1 ? named[0] : undefined;
}

export function checkBootstrap(
  bootstrap: unknown,
  parsers: readonly BootstrapParser[],
  misplaced: Misplaced,
): Checked<Bootstrap> {
  const kinds = parsers.map(({ kind }) => kind);
  const { issues } = check(onlyKeys(kinds), bootstrap, PATH, misplaced);
  if (!isRecord(bootstrap)) return { value: UNKNOWN, issues };

  const parser = chosenParser(bootstrap, parsers);
  if (!parser) {
    const message = `must have exactly one of ${alternatives(kinds)}, as in { k3s: { server, token } }`;
    return { value: UNKNOWN, issues: [...issues, { path: PATH, message }] };
  }
  const args = bootstrap[parser.kind];
  const checked = check(parser.schemaFor(args), args, bootstrapPath(parser.kind), misplaced);
  return issues.length > 0 ? { value: UNKNOWN, issues: [...issues, ...checked.issues] } : checked;
}
