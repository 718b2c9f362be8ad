// Gets the user's own user data, and refuses what would not run.

import type { Registration } from "../../model/types";
import type { CustomBootstrap } from "./args";

/** What is wrong with the user's function or with its result. */
export class CustomUserDataError extends Error {}

export function userDataFor({ userData }: CustomBootstrap, registration: Registration): string {
  const text = typeof userData === "string" ? userData : call(userData, registration);
  if (typeof text !== "string" || text.trim() === "") {
    throw new CustomUserDataError(
      `must give a string of user data, but gave ${describe(text)}. ` +
        "To use an Output or a Promise, make the function inside its apply() or then()",
    );
  }
  if (/^(\uFEFF#|\s+#!)/.test(text)) {
    throw new CustomUserDataError(
      "has a byte order mark or white space before its first #, so cloud-init would not run it; " +
        "remove that, as with trimStart()",
    );
  }
  if (text.includes("Calling [toString] on an [Output<T>]")) {
    throw new CustomUserDataError(
      "holds an Output that was turned into text; use pulumi.interpolate, " +
        "or make the function inside the Output's apply()",
    );
  }
  return text;
}

function call(userData: (registration: Registration) => unknown, given: Registration): unknown {
  try {
    return userData(structuredClone(given));
  } catch (error) {
    throw new CustomUserDataError(
      `the function threw ${describeThrown(error)}. Its message is left out, as it may quote ` +
        "user data; to see it, call the function with { nodeLabels: {}, taints: [] }",
    );
  }
}

function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return describe(error);
  const frame = /^ +(at .*:\d+:\d+\)?)$/m.exec(error.stack?.replace(error.message, "") ?? "");
  return frame ? `${error.name} ${frame[1]}` : error.name;
}

function describe(value: unknown): string {
  if (value === undefined || value === null) return "nothing";
  if (typeof value === "string") return value.trim() === "" ? "an empty string" : "a string";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
