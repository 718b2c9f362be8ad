import fs from "node:fs";
import { PACKAGE } from "../../../src/model/resourceTypes";
import { readComponents } from "./components";
import { withReferences } from "./descriptions";
import { members } from "./members";

/** Pulumi's default for a module that is generated into a project, and is never downloaded. */
const GO_MODULE = `example.com/pulumi-${PACKAGE}/sdk/go`;

/** Users import these names. Left out, they would depend on who owns the plugin's git URL. */
const LANGUAGES = {
  go: {
    modulePath: GO_MODULE,
    importBasePath: `${GO_MODULE}/hcloudnodegroup`,
    respectSchemaVersion: true,
  },
  nodejs: { packageName: "pulumi-hcloud-nodegroup-sdk", respectSchemaVersion: true },
  python: {
    packageName: "pulumi_hcloud_nodegroup",
    pyproject: { enabled: true },
    respectSchemaVersion: true,
  },
};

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
    language: LANGUAGES,
    provider: { description: "An instance of the plugin. It has no settings." },
    ...withReferences(members(readComponents("src"))),
  };
  return `${JSON.stringify(spec, null, 2)}\n`;
}
