import fs from "node:fs";
import { format } from "prettier";
import ts from "typescript";
import { alternatives, properties, readDeclarations, summary, tag } from "./declarations";
import type { Declaration, Property } from "./declarations";

const ARGS = "src/components/args";
const SOURCES = [
  ...fs.readdirSync(ARGS).map((file) => `${ARGS}/${file}`),
  "src/components/nodeGroup.ts",
  "src/components/clusterAutoscaler.ts",
  "src/components/groupOutputs.ts",
  "src/autoscaler/config.ts",
  "src/model/report.ts",
  "src/model/types.ts",
];

const INTRODUCTION = `<!-- Generated from the doc comments by npm run generate. -->

# Reference

Every arg and output of the two components, \`NodeGroup\` and \`ClusterAutoscaler\`.

An arg may be a Pulumi \`Input\`, except \`nodeGroups\` and where its row says so. "Replaces" says whether changing it
replaces the group's servers, in a rolling update. With \`rollingUpdate.strategy: "rebuild"\`, a change of image or user data
[rebuilds](rebuilding.md#what-is-rebuilt) them instead.`;

const declarations = readDeclarations(SOURCES);

/** The text of docs/reference.md. */
export function reference(): Promise<string> {
  const args = reachableFrom([
    "NodeGroupArgs",
    "MultiLocationNodeGroupArgs",
    "ClusterAutoscalerArgs",
  ]);
  const outputs = new Map([...reachableFrom(["NodeGroup"])].filter(([name]) => !args.has(name)));
  const all = new Map([...args, ...outputs]);
  const aliases = [...all.values()].filter(ts.isTypeAliasDeclaration);
  const sections = (part: typeof all): string[] =>
    [...part]
      .filter(([, declaration]) => !ts.isTypeAliasDeclaration(declaration))
      .flatMap(([name, each]) => [`### ${name}`, introduce(each), tableOf(properties(each))]);

  const page = [
    INTRODUCTION,
    "## Args",
    ...sections(args),
    "## Outputs",
    "Each field of a `NodeGroup` is a Pulumi `Output`. A `ClusterAutoscaler` has none.",
    ...sections(outputs),
    "## Value types",
    table(
      ["Name", "Type", "Meaning"],
      aliases.map((alias) => [code(alias.name.text), typeCell(alias.type), summary(alias)]),
    ),
  ];
  return format(page.join("\n\n"), { parser: "markdown" });
}

/** The roots, and the types that they mention, nearest first. */
function reachableFrom(roots: readonly string[]): Map<string, Declaration> {
  const found = new Map<string, Declaration>();
  const queue = [...roots];
  for (const name of queue) {
    const declaration = declarations.get(name);
    if (!declaration) throw new Error(`${name} is in none of ${SOURCES.join(", ")}`);
    if (found.has(name)) continue;
    found.set(name, declaration);
    const typed = ts.isTypeAliasDeclaration(declaration) ? [declaration] : properties(declaration);
    const mentions = typed.flatMap(({ type }) => alternatives(type)).flatMap(namesIn);
    // A component as an arg is described with its outputs.
    queue.push(...mentions.filter((each) => !ts.isClassDeclaration(declarations.get(each)!)));
  }
  return found;
}

function namesIn(type: string): string[] {
  return (type.match(/\w+/g) ?? []).filter((word) => declarations.has(word));
}

function introduce(declaration: Declaration): string {
  const clauses = ts.isInterfaceDeclaration(declaration) ? declaration.heritageClauses : undefined;
  const bases = clauses?.flatMap(({ types }) => types.map(typeCell)) ?? [];
  return [summary(declaration), ...bases.map((base) => `It has all of ${base} too.`)].join(" ");
}

function tableOf(members: readonly Property[]): string {
  return members.some((each) => tag(each, "replaces")) ? argsTable(members) : fieldsTable(members);
}

function argsTable(args: readonly Property[]): string {
  const row = (arg: Property): string[] => {
    const name = arg.name.getText();
    const replaces = tag(arg, "replaces");
    const fallback = arg.questionToken ? tag(arg, "default") || "none" : "**required**";
    const literal = /^(".*"|\d+|true|false)$/.test(fallback) ? code(fallback) : fallback;
    return [code(name), typeCell(arg.type), literal, replaces, summary(arg)];
  };
  return table(["Arg", "Type", "Default", "Replaces", "Meaning"], args.map(row));
}

function fieldsTable(fields: readonly Property[]): string {
  const row = (field: Property): string[] => [
    code(field.name.getText() + (field.questionToken ? "?" : "")),
    typeCell(field.type),
    summary(field),
  ];
  return table(["Field", "Type", "Meaning"], fields.map(row));
}

function typeCell(type: ts.TypeNode | undefined): string {
  const linked = (text: string): string => {
    const [name = ""] = namesIn(text);
    const declaration = declarations.get(name);
    if (!declaration) return code(text);
    const anchor = ts.isTypeAliasDeclaration(declaration) ? "value-types" : name.toLowerCase();
    return `[${code(text)}](#${anchor})`;
  };
  return alternatives(type).map(linked).join(" or ");
}

/** A column that no row fills is left out. */
function table(head: readonly string[], rows: readonly string[][]): string {
  const isUsed = (_: string, column: number): boolean => rows.some((row) => row[column]);
  const line = (cells: readonly string[]): string =>
    `| ${cells.filter(isUsed).map(escapePipes).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function escapePipes(cell: string): string {
  return cell.replaceAll("|", "\\|");
}

function code(text: string): string {
  return `\`${text}\``;
}
