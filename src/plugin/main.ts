#!/usr/bin/env node
// `pulumi-resource-hcloud-nodegroup`: the components and their children, for any Pulumi language.

import { readFileSync } from "node:fs";
import * as path from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { inPlugin } from "../components/childKind";
import { PACKAGE_DIRECTORY } from "../components/providerStub";
import { Host, realSurroundings } from "../provider/host";
import { providersOn } from "../provider/providers";
import { Components } from "./construct";
import { instanceFor, onConfigure, type Configuration } from "./instance";
import { ignoreInputDependencies } from "./request";
import { resourceCalls } from "./resourceCalls";

const readFromPackage = (file: string): string =>
  readFileSync(path.join(PACKAGE_DIRECTORY, file), "utf8");

const host = new Host(realSurroundings);
// At once, so that a process that only constructs does not outlive a killed engine either.
host.setUp();

let configuration: Configuration = {};
onConfigure((received) => (configuration = received));
const isOlderEngine = (): boolean => !configuration.urn;

const components = new Components();
ignoreInputDependencies();

const plugin: pulumi.provider.Provider = {
  version: (JSON.parse(readFromPackage("package.json")) as { version: string }).version,
  getSchema: async () => readFromPackage("schema.json"),
  construct: (name, type, inputs, options) =>
    inPlugin(instanceFor(configuration, options), () =>
      components.construct(name, type, inputs, options),
    ),
  cancel: () => host.cancel(),
  ...resourceCalls(providersOn(host, isOlderEngine)),
};

void pulumi.provider.main(plugin, process.argv.slice(2));
