// What the SDK makes of a `Construct` request, put right.

import * as pulumi from "@pulumi/pulumi";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { onDecode } from "./onDecode";

/**
 * The SDK searches each arg that has dependencies for Outputs, and throws at a null in it. Each
 * Output has its own dependencies, and the component has them all, so the list by arg can go.
 * Call this before the server starts.
 */
export function ignoreInputDependencies(): void {
  onDecode(ResourceProviderService.construct, (request) => request.clearInputdependenciesMap());
}

/** The options as a Node.js program would give them. */
export function toOptions(given: pulumi.ComponentResourceOptions): pulumi.ComponentResourceOptions {
  const { providers, deletedWith } = given;
  const { hcloud } = (providers ?? {}) as Record<string, pulumi.ProviderResource | undefined>;
  if (hcloud) Object.assign(hcloud, settingsOf(hcloud));
  // The SDK reads this URN as a provider's reference, and so takes the name in it for an id.
  if (deletedWith instanceof pulumi.ProviderResource) {
    Object.assign(deletedWith, { urn: pulumi.interpolate`${deletedWith.urn}::${deletedWith.id}` });
  }
  return given;
}

type Settings = Partial<Record<"token" | "endpoint", string>>;

/** A provider comes as a reference. The engine has what it was given. */
function settingsOf({ urn }: pulumi.ProviderResource): pulumi.Inputs {
  const found = pulumi.runtime.invokeOutput<{ state: Settings }>("pulumi:pulumi:getResource", {
    urn,
  });
  return { token: found.state.token, endpoint: found.state.endpoint };
}
