// The parts of a pod spec that decide where it runs. What is absent or null comes out empty.

import { z } from "zod";
import { distance } from "../validate/suggest";
import { isQuantity } from "./quantity";

const scalar = z
  .union([z.string(), z.number(), z.boolean()], "must be a single value")
  .transform(String);

const orElse = <T>(schema: z.ZodType<T>, empty: unknown): z.ZodType<T> =>
  z.preprocess((value) => value ?? empty, schema);
const list = <T>(item: z.ZodType<T>): z.ZodType<T[]> => orElse(z.array(item, "must be a list"), []);
const map = <T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> =>
  orElse(z.record(z.string(), value, "must be a map of keys to values"), {});
const oneOf = <const T extends readonly string[]>(values: T): z.ZodType<T[number]> =>
  z.enum(values, `must be one of ${values.filter(Boolean).join(", ")}`);

const stem = (key: string): string => key.toLowerCase().replace(/[\s_-]|s$/g, "");

/** A short key may be one edit from another of Kubernetes' own, and a long one is not. */
function isTypo(typed: string, key: string): boolean {
  const [a, b] = [stem(typed), stem(key)];
  return a === b || (b.length >= 7 && Math.abs(a.length - b.length) <= 1 && distance(a, b) <= 1);
}

/** An object whose other keys are passed over, unless they are typos of its own. */
function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  return z.preprocess(
    (value, context) => {
      for (const key of typeof value === "object" ? Object.keys(value ?? {}) : []) {
        const meant = !keys.includes(key) && keys.find((known) => isTypo(key, known));
        if (!meant) continue;
        context.addIssue({ code: "custom", path: [key], message: `must be spelled ${meant}` });
      }
      return value ?? {};
    },
    z.object(shape, "must be a map of keys to values"),
  );
}

const text = orElse(scalar, "");
const flag = orElse(scalar, false).pipe(z.stringbool("must be true or false"));
const quantity = orElse(scalar, 0)
  .transform((value) => value.trim())
  .refine(isQuantity, {
    error: ({ input }) =>
      `${JSON.stringify(String(input).slice(0, 40))} is not a quantity such as 2, 500m, 1.5Gi or 100M`,
  });

export const resourceListSchema = map(quantity);

const resources = fields({ requests: resourceListSchema, limits: resourceListSchema });

const container = fields({
  image: text,
  restartPolicy: text,
  resources,
  ports: list(fields({ hostPort: text })),
});

const expression = fields({
  key: text.refine(Boolean, "is required"),
  operator: oneOf(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]),
  values: list(text),
}).superRefine(({ operator, values }, context) => {
  const message = wrongValueCount(operator, values.length);
  if (!message) return;
  context.addIssue({ code: "custom", path: ["values"], message: `${message} for ${operator}` });
});

function wrongValueCount(operator: string, count: number): string | undefined {
  switch (operator) {
    case "In":
    case "NotIn":
      return count === 0 ? "must hold a value" : undefined;
    case "Gt":
    case "Lt":
      return count === 1 ? undefined : "must hold exactly one value";
    default:
      return count === 0 ? undefined : "must be left out";
  }
}

const term = fields({
  matchExpressions: list(expression),
  matchFields: list(
    expression.refine(({ key }) => key === "metadata.name", "can only match metadata.name"),
  ),
});

const toleration = fields({
  key: text,
  operator: orElse(oneOf(["", "Equal", "Exists", "Gt", "Lt"]), ""),
  value: text,
  effect: orElse(oneOf(["", "NoSchedule", "PreferNoSchedule", "NoExecute"]), ""),
}).refine(({ key, operator }) => key || operator === "Exists", "needs a key, or operator: Exists");

const podAffinity = fields({ requiredDuringSchedulingIgnoredDuringExecution: list(fields({})) });

export const podSpecSchema = fields({
  containers: list(container).refine(({ length }) => length > 0, "must hold a container"),
  initContainers: list(container),
  resources,
  overhead: resourceListSchema,
  nodeName: text,
  nodeSelector: map(text),
  affinity: fields({
    nodeAffinity: fields({
      requiredDuringSchedulingIgnoredDuringExecution: fields({
        nodeSelectorTerms: list(term).refine(({ length }) => length > 0, "must hold a term"),
      }).nullish(),
    }),
    podAffinity,
    podAntiAffinity: podAffinity,
  }),
  tolerations: list(toleration),
  topologySpreadConstraints: list(fields({ whenUnsatisfiable: text })),
  volumes: list(
    fields({ persistentVolumeClaim: fields({}).nullish(), ephemeral: fields({}).nullish() }),
  ),
  hostNetwork: flag,
  resourceClaims: list(fields({})),
  schedulingGates: list(fields({})),
  schedulerName: text,
  runtimeClassName: text,
});

export const metadataSchema = fields({ name: text, generateName: text, namespace: text });

export type PodSpec = z.infer<typeof podSpecSchema>;
export type Container = z.infer<typeof container>;
export type Expression = z.infer<typeof expression>;
export type Term = z.infer<typeof term>;
export type PodToleration = z.infer<typeof toleration>;
