// Reads the components' args and outputs from the sources, as data.

import fs from "node:fs";
import path from "node:path";
import ts from "typescript";
import { summary, tag, type Property } from "../declarations";

export interface Component {
  readonly name: string;
  readonly summary: string;
  readonly args: readonly Field[];
  readonly outputs: readonly Field[];
}

export interface Field {
  readonly name: string;
  readonly value: Value;
  readonly required: boolean;
  readonly secret: boolean;
  readonly summary: string;
  /** The text of `@default`. */
  readonly fallback: string;
  readonly replaces: string;
}

export interface Value {
  /** The members of a union, in the order in which they are declared. */
  readonly forms: readonly Form[];
  /** Whether it may be an Output. */
  readonly isInput: boolean;
}

export type Form =
  | { readonly kind: "string" | "number" | "boolean" | "unknown" | "function" }
  | { readonly kind: "word"; readonly word: string; readonly alias?: string }
  | { readonly kind: "list" | "map"; readonly of: Value }
  | { readonly kind: "component"; readonly name: string }
  | ObjectForm;

export interface ObjectForm {
  readonly kind: "object";
  /** Only an interface has one. */
  readonly name?: string;
  readonly summary: string;
  readonly fields: readonly Field[];
}

/** The classes that the `index.ts` of a folder exports. */
export function readComponents(folder: string): Component[] {
  const files = fs
    .readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => path.join(folder, file));
  // Pulumi's own types are known by their names. Loading them would take many seconds.
  const options = { noResolve: true, strict: true, lib: ["lib.es5.d.ts"], types: [] };
  const program = ts.createProgram(files, options);
  const reader = new Reader(program.getTypeChecker());
  return reader.components(program.getSourceFile(path.join(folder, "index.ts"))!);
}

const only = (form: Form): Value => ({ forms: [form], isInput: false });
const input = (value: Value): Value => ({ ...value, isInput: true });

const UNKNOWN = input(only({ kind: "unknown" }));

const KEYWORDS: Partial<Record<ts.SyntaxKind, Value>> = {
  [ts.SyntaxKind.StringKeyword]: only({ kind: "string" }),
  [ts.SyntaxKind.NumberKeyword]: only({ kind: "number" }),
  [ts.SyntaxKind.BooleanKeyword]: only({ kind: "boolean" }),
  [ts.SyntaxKind.FunctionType]: only({ kind: "function" }),
  [ts.SyntaxKind.ObjectKeyword]: only({ kind: "map", of: UNKNOWN }),
  [ts.SyntaxKind.UnknownKeyword]: UNKNOWN,
  [ts.SyntaxKind.UndefinedKeyword]: { forms: [], isInput: false },
};

/**
 * The compiler says which fields an object has. Their types are read as they are written, since
 * the compiler forgets the order of a union, and where an `Input` was.
 */
class Reader {
  constructor(private readonly checker: ts.TypeChecker) {}

  components(index: ts.SourceFile): Component[] {
    return this.checker
      .getExportsOfModule(this.checker.getSymbolAtLocation(index)!)
      .map((symbol) => this.declarationOf(symbol))
      .filter((declaration) => declaration !== undefined && ts.isClassDeclaration(declaration))
      .map((component) => ({
        name: component.name!.text,
        summary: summary(component),
        args: this.fields(component.members.find(ts.isConstructorDeclaration)!.parameters[1]!),
        outputs: this.fields(component),
      }));
  }

  /** A union of objects has the fields of them all, and requires those that each one does. */
  private fields(node: ts.Node): Field[] {
    const type = this.checker.getTypeAtLocation(node);
    const shapes = type.isUnion() ? type.types : [type];
    const isRequired = (name: string): boolean =>
      shapes
        .map((shape) => shape.getProperty(name))
        .every((symbol) => symbol && !(symbol.flags & ts.SymbolFlags.Optional));

    const fields = new Map<string, Field>();
    for (const { name, declarations = [] } of shapes.flatMap((shape) => shape.getProperties())) {
      const property = declarations[0] as Property;
      if (fields.has(name) || property.type?.kind === ts.SyntaxKind.NeverKeyword) continue;
      fields.set(name, {
        name,
        value: this.value(property.type ?? unsupported(property)),
        required: isRequired(name),
        secret: ts.getJSDocTags(property).some(({ tagName }) => tagName.text === "secret"),
        summary: summary(property),
        fallback: tag(property, "default"),
        replaces: tag(property, "replaces"),
      });
    }
    return [...fields.values()];
  }

  private value(node: ts.TypeNode): Value {
    if (ts.isParenthesizedTypeNode(node) || ts.isTypeOperatorNode(node)) {
      return this.value(node.type);
    }
    if (ts.isUnionTypeNode(node)) {
      const members = node.types.map((member) => this.value(member));
      const isInput = members.some((member) => member.isInput);
      return { forms: members.flatMap(({ forms }) => forms), isInput };
    }
    if (ts.isLiteralTypeNode(node) && ts.isStringLiteral(node.literal)) {
      return only({ kind: "word", word: node.literal.text });
    }
    if (ts.isArrayTypeNode(node)) return only({ kind: "list", of: this.value(node.elementType) });
    if (ts.isTypeLiteralNode(node) || ts.isIntersectionTypeNode(node)) return this.unnamed(node);
    if (!ts.isTypeReferenceNode(node)) return KEYWORDS[node.kind] ?? unsupported(node);
    return node.typeArguments ? this.generic(node) : this.named(node);
  }

  private generic(node: ts.TypeReferenceNode): Value {
    const last = (): Value => this.value(node.typeArguments!.at(-1)!);
    switch (node.typeName.getText()) {
      case "pulumi.Output":
      case "Readonly":
      case "Word":
        return last();
      case "pulumi.Input":
        return input(last());
      case "InputList":
        return input(only({ kind: "list", of: input(last()) }));
      case "Record":
        return only({ kind: "map", of: last() });
      case "Required":
        return this.unnamed(node);
      default:
        return unsupported(node);
    }
  }

  private named(node: ts.TypeReferenceNode): Value {
    const name = node.typeName.getText();
    const symbol = this.checker.getSymbolAtLocation(node.typeName);
    const declaration = (symbol && this.declarationOf(symbol)) ?? unsupported(node);
    if (ts.isClassDeclaration(declaration)) return only({ kind: "component", name });
    if (ts.isInterfaceDeclaration(declaration)) {
      const fields = this.fields(declaration);
      return only({ kind: "object", name, summary: summary(declaration), fields });
    }
    if (!ts.isTypeAliasDeclaration(declaration)) return unsupported(node);
    const { forms, isInput } = this.value(declaration.type);
    const withAlias = (form: Form): Form =>
      form.kind === "word" ? { ...form, alias: name } : form;
    return { forms: forms.map(withAlias), isInput };
  }

  private unnamed(node: ts.TypeNode): Value {
    return only({ kind: "object", summary: "", fields: this.fields(node) });
  }

  private declarationOf(symbol: ts.Symbol): ts.Declaration | undefined {
    const isImported = symbol.flags & ts.SymbolFlags.Alias;
    return (isImported ? this.checker.getAliasedSymbol(symbol) : symbol).declarations?.[0];
  }
}

function unsupported(node: ts.Node): never {
  const file = node.getSourceFile();
  const { line } = file.getLineAndCharacterOfPosition(node.getStart());
  throw new Error(
    `${file.fileName}:${line + 1}: the schema has no type for ${node.getText()}. ` +
      `Write it another way, or add it to scripts/generate/schema/components.ts.`,
  );
}
