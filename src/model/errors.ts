/** One thing wrong with the args. `path` is as the user wrote it: `cluster.sshKeys[1]`. */
export interface ValidationIssue {
  readonly path: string;
  readonly message: string;
}

/** An error whose message tells the user all that there is to know, so it needs no stack trace. */
export class NodeGroupError extends Error {
  override readonly name: string = "NodeGroupError";
}

/** Refuses bad args, all at once. `subject` is like `node group "workers"`. */
export class InvalidArgsError extends NodeGroupError {
  constructor(
    subject: string,
    readonly issues: readonly ValidationIssue[],
  ) {
    const count = issues.length === 1 ? "an invalid arg" : `${issues.length} invalid args`;
    const lines = issues.map(({ path, message }) => `  - ${path}: ${message}`);
    super([`${subject} has ${count}, and was left as it is:`, ...lines].join("\n"));
  }
}
