import * as pulumi from "@pulumi/pulumi";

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
