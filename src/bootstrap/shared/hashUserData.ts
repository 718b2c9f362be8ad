import { createHash } from "node:crypto";

/** The hash of a custom bootstrap's user data: 32 hex digits of its SHA-256, a valid label value. */
export function hashUserData(userData: string): string {
  return createHash("sha256").update(userData).digest("hex").slice(0, 32);
}
