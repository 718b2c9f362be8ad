// Which of a stack's providers this process is. The engine starts one process for each, and a
// group's children must come back to the one that constructs it, since they share its `Host`.

import * as pulumi from "@pulumi/pulumi";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import type { PluginInstance } from "../components/childKind";
import { PACKAGE } from "../model/resourceTypes";
import { onDecode } from "./onDecode";

/** What the engine has told the process about itself. */
export interface Configuration {
  /** Engines before 3.154 give neither this nor the id. */
  readonly urn?: string;
  readonly id?: string;
  readonly version?: string;
  readonly pluginDownloadURL?: string;
}

/**
 * `pulumi.provider.main` answers `Configure` itself and keeps nothing of it, so the request is read
 * as it is decoded. Call this before the server starts.
 */
export function onConfigure(listener: (configuration: Configuration) => void): void {
  onDecode(ResourceProviderService.configure, (request) => {
    const args = (request.getArgs()?.toJavaScript() ?? {}) as Configuration;
    const { version, pluginDownloadURL } = args;
    listener({ urn: request.getUrn(), id: request.getId(), version, pluginDownloadURL });
  });
}

/** Stands for a provider that the engine has already, and registers nothing. */
class ProviderReference extends pulumi.ProviderResource {
  constructor(urn: string, id: string) {
    super(PACKAGE, "", {}, {}, true);
    Object.assign(this, { urn: pulumi.output(urn), id: pulumi.output(id) });
  }
}

/** `options` are those of the component. They name an explicit provider, but no default one. */
export function instanceFor(
  { urn, id, version, pluginDownloadURL }: Configuration,
  options: pulumi.ComponentResourceOptions,
): PluginInstance {
  const provider = (options.providers as Record<string, pulumi.ProviderResource>)[PACKAGE];
  if (provider) return { provider };
  // The engine keeps one default provider for each version and download URL.
  return urn && id ? { provider: new ProviderReference(urn, id) } : { version, pluginDownloadURL };
}
