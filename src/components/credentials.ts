import * as pulumi from "@pulumi/pulumi";
import { warn } from "./notify";
import { listPerRun } from "./run";

export interface HetznerAccess {
  /** Undefined when only `HCLOUD_TOKEN` can have it, which is read where it is needed. */
  readonly token: pulumi.Output<string | undefined>;
  readonly endpoint: pulumi.Output<string | undefined>;
}

type Setting = "token" | "endpoint";

/** Finds the token: the arg, else an `hcloud.Provider` in the options, else the stack's config. */
export function hetznerAccess(
  component: pulumi.Resource,
  hcloudToken: pulumi.Input<string> | undefined,
): HetznerAccess {
  const provider = component.getProvider("hcloud:index/server:Server") as
    Partial<Record<Setting, pulumi.Output<string | undefined>>> | undefined;
  const find = (key: Setting, given?: pulumi.Input<string>): pulumi.Output<string | undefined> =>
    pulumi
      .output(given ?? provider?.[key])
      .apply((value) => (value || new pulumi.Config("hcloud").get(key))?.trim() || undefined);
  return { token: pulumi.secret(find("token", hcloudToken)), endpoint: find("endpoint") };
}

const PLAIN_TOKEN =
  "the config hcloud:token is not a secret. So it is in plain text in the stack's config, and " +
  "Pulumi 3.139 and later copy it like that into the state of a Node.js program. Make a new " +
  "token, run pulumi config set --secret hcloud:token and pulumi up, and revoke the old one.";

/** The SDK leaves this function out of its types, and has no other way to tell. */
const runtime = pulumi.runtime as { isConfigSecret?: (key: string) => boolean };

const warnedInRun = listPerRun<pulumi.Resource>();

/** Once in a run, and even if no group uses that token: the engine saves all of the config. */
export function warnOfPlainToken(component: pulumi.Resource): void {
  if (!new pulumi.Config("hcloud").get("token")) return;
  if (runtime.isConfigSecret?.("hcloud:token") !== false || warnedInRun().length > 0) return;
  warnedInRun().push(component);
  void warn(component, "token-not-secret", PLAIN_TOKEN);
}
