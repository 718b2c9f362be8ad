import * as pulumi from "@pulumi/pulumi";
import { NodeGroup } from "pulumi-hcloud-nodegroup";

/**
 * A group named `workers` for each team, each under a parent of its own type. With `app`, the
 * program logs on a resource that depends on the group.
 */
export default function program({ cluster, teams }: any) {
  for (const [team, { lateImage, app, ...given }] of Object.entries<any>(teams)) {
    const parent = new pulumi.ComponentResource(`test:index:${team}`, team);
    const image = lateImage && Promise.resolve(lateImage);
    const args = {
      cluster: { ...cluster, name: team },
      serverType: "cpx32",
      image,
      location: "nbg1",
      size: 1,
      ...given,
    };
    const dependsOn = new NodeGroup("workers", args, { parent });
    if (!app) continue;
    const resource = new pulumi.ComponentResource("test:index:App", team, {}, { dependsOn });
    void pulumi.log.info("deploying", resource);
  }
}
