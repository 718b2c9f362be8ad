import { z } from "zod";
import { reading, refuse } from "../check";
import { contents } from "./scalars";
import { readYamlArg, refusePath } from "./yaml";

const name = z.union([z.string(), z.number()]).transform(String);

/** The parts that lead from the current context to a server. */
const outline = z.object({
  "current-context": name.nullish(),
  contexts: z
    .array(z.object({ name, context: z.object({ cluster: name, user: name.nullish() }) }))
    .nullish(),
  clusters: z
    .array(z.object({ name, cluster: z.object({ server: z.string().nullish() }) }))
    .nullish(),
  users: z.array(z.object({ name })).nullish(),
});

function isBase64(text: string): boolean {
  return /^[\w+/=\s-]+$/.test(text) && Buffer.from(text, "base64").includes("clusters");
}

function readKubeconfig(text: string): string {
  if (text.trim() === "") refuse("is empty. Pass the contents of the cluster's kubeconfig");
  if (isBase64(text)) refuse(`is base64. Decode it: Buffer.from(value, "base64").toString()`);
  refusePath(text);

  const config = readYamlArg(text, { merge: true });
  const { data } = outline.safeParse(config);
  if (!data?.contexts?.length) {
    refuse("is not a kubeconfig with a context. Pass what `kubectl config view --raw` prints");
  }
  const { contexts, "current-context": current } = data;
  if (!current && contexts.length > 1) {
    refuse(`has ${contexts.length} contexts and no current-context. Set it to this cluster's`);
  }
  const chosen = current ? contexts.find((entry) => entry.name === current) : contexts[0];
  if (!chosen) refuse("has a current-context that is not among its contexts");

  const { cluster, user } = chosen.context;
  if (!data.clusters?.find((entry) => entry.name === cluster)?.cluster.server) {
    refuse("has no server for the cluster that its context names");
  }
  if (user && !data.users?.some((entry) => entry.name === user)) {
    refuse("lacks the user that its context names");
  }
  // Clients do not fall back on the only context, so name it for them.
  return current ? text : JSON.stringify({ ...(config as object), "current-context": chosen.name });
}

export const kubeconfig = contents.transform(reading(readKubeconfig));
