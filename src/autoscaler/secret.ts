import { createHmac } from "node:crypto";
import type { ClusterConfig } from "./config";
import { supports } from "./release";

export const SecretKey = { token: "token", config: "cluster-config" } as const;

export type SecretData = Readonly<Record<(typeof SecretKey)[keyof typeof SecretKey], string>>;

export function secretData(release: string, token: string, config: ClusterConfig): SecretData {
  const json = JSON.stringify(config);
  return {
    [SecretKey.token]: token,
    // The file holds plain JSON. The environment variable that came before it holds base64.
    [SecretKey.config]: supports(release, "configFile")
      ? json
      : Buffer.from(json).toString("base64"),
  };
}

/**
 * Anyone who can list pods reads this, and the rest of the config is easy to guess. Keyed with the
 * Hetzner token, which is long and random, it cannot be used to test guesses of the join token.
 */
export function checksum(data: SecretData): string {
  return createHmac("sha256", data[SecretKey.token]).update(data[SecretKey.config]).digest("hex");
}

/** The most bytes of JSON that can reach a release. */
export function maxConfigBytes(release: string): number {
  const margin = 1024;
  // A Secret holds 1 MiB. Linux starts no program with a variable above 128 KiB, here base64.
  return (supports(release, "configFile") ? 1024 * 1024 : (128 * 1024 * 3) / 4) - margin;
}
