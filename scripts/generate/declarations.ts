// Reads declarations and their doc comments from the sources.

import fs from "node:fs";
import ts from "typescript";

export type Declaration = ts.InterfaceDeclaration | ts.ClassDeclaration | ts.TypeAliasDeclaration;
export type Property = ts.PropertySignature | ts.PropertyDeclaration;

export function readDeclarations(files: readonly string[]): Map<string, Declaration> {
  const statements = files.flatMap((file) => {
    const text = fs.readFileSync(file, "utf8");
    return [...ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true).statements];
  });
  return new Map(statements.filter(isDeclaration).map((each) => [each.name?.text ?? "", each]));
}

function isDeclaration(node: ts.Node): node is Declaration {
  return (
    ts.isInterfaceDeclaration(node) ||
    ts.isClassDeclaration(node) ||
    ts.isTypeAliasDeclaration(node)
  );
}

export function properties(declaration: Declaration): Property[] {
  if (ts.isTypeAliasDeclaration(declaration)) return [];
  return [...declaration.members].filter(
    (member) => ts.isPropertySignature(member) || ts.isPropertyDeclaration(member),
  );
}

export function summary(node: ts.Node): string {
  return oneLine(ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.comment);
}

export function tag(node: ts.Node, name: string): string {
  return oneLine(ts.getJSDocTags(node).find(({ tagName }) => tagName.text === name)?.comment);
}

function oneLine(comment: ts.JSDoc["comment"]): string {
  return (ts.getTextOfJSDocComment(comment) ?? "").replace(/\s+/g, " ");
}

/** Wrappers that say how a value may be given, not what it is. */
const WRAPPERS = ["pulumi.Input", "pulumi.Output", "Readonly", "Word"];

/** The alternatives of a type, as a reader thinks of them: `Input<string | 1>` is `string`, `1`. */
export function alternatives(type: ts.TypeNode | undefined): string[] {
  if (!type || type.kind === ts.SyntaxKind.UndefinedKeyword) return [];
  if (ts.isUnionTypeNode(type)) return type.types.flatMap(alternatives);
  if (ts.isParenthesizedTypeNode(type) || ts.isTypeOperatorNode(type)) {
    return alternatives(type.type);
  }
  if (ts.isArrayTypeNode(type)) return [listOf(type.elementType)];
  if (!ts.isTypeReferenceNode(type) || !type.typeArguments) {
    return [type.getText().replaceAll("readonly ", "").replace(/\s+/g, " ")];
  }

  const name = type.typeName.getText();
  const [first] = type.typeArguments;
  if (WRAPPERS.includes(name)) return alternatives(first);
  if (name === "InputList") return [listOf(first)];
  const parameters = type.typeArguments.map((each) => alternatives(each).join(" | "));
  return [`${name}<${parameters.join(", ")}>`];
}

function listOf(element: ts.TypeNode | undefined): string {
  const text = alternatives(element).join(" | ");
  return /[|&]/.test(text) ? `(${text})[]` : `${text}[]`;
}
