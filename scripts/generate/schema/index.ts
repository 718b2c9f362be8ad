import fs from "node:fs";
import { readComponents } from "./components";
import { withReferences } from "./descriptions";
import { members } from "./members";
import { PACKAGE } from "./spec";

/** The text of schema.json, from which Pulumi generates the SDKs of the other languages. */
export function schema(): string {
  const { version, description, keywords, license } = JSON.parse(
    fs.readFileSync("package.json", "utf8"),
  );
  const spec = {
    name: PACKAGE,
    displayName: "Hetzner Cloud Node Groups",
    version,
    description,
    keywords: [...keywords, "kind/component"],
    license,
    language: {
      go: { respectSchemaVersion: true },
      nodejs: { respectSchemaVersion: true },
      python: { respectSchemaVersion: true, pyproject: { enabled: true } },
    },
    provider: { description: "An instance of the plugin. It has no settings." },
    ...withReferences(members(readComponents("src"))),
  };
  return `${JSON.stringify(spec, null, 2)}\n`;
}
