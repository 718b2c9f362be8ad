import { expect } from "chai";
import fs from "node:fs";
import path from "node:path";
import ts from "typescript";
import { REPOSITORY } from "../support/engine/workspace";
import { snippetsOf, type Snippet } from "./snippets";

const pages = ["", "docs"].flatMap((folder) =>
  fs
    .readdirSync(path.join(REPOSITORY, folder), { recursive: folder !== "", encoding: "utf8" })
    .filter((file) => file.endsWith(".md"))
    .map((file) => path.join(folder, file)),
);
const snippets = pages.flatMap(snippetsOf);
const broken = {
  page: "broken.md",
  line: 1,
  code: `import { NodeGroup } from "pulumi-hcloud-nodegroup";\nnew NodeGroup("a", { size: 1 });`,
};

const fileOf = ({ page, line }: Snippet) => path.join(REPOSITORY, `${page}.${line}.ts`);

/** Each snippet is a module of its own, beside its page, and imports the built package. */
function compile(all: Snippet[]): ts.Program {
  const options: ts.CompilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.Preserve,
    moduleDetection: ts.ModuleDetectionKind.Force,
    types: ["node"],
  };
  const files = new Map(all.map((snippet) => [fileOf(snippet), snippet.code]));
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => files.get(path.resolve(file)) ?? ts.sys.readFile(file);
  return ts.createProgram([...files.keys()], options, host);
}

describe("the TypeScript in the docs", () => {
  let program: ts.Program;
  before(() => void (program = compile([...snippets, broken])));

  function errors(snippet: Snippet): string[] {
    const file = program.getSourceFile(fileOf(snippet))!;
    const found = [program.getSyntacticDiagnostics(file), program.getSemanticDiagnostics(file)];
    return found.flat().map(({ start = 0, messageText }) => {
      const line = snippet.line + 1 + file.getLineAndCharacterOfPosition(start).line;
      return `${snippet.page}:${line}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`;
    });
  }

  it("is found, and is checked against the package's types", () => {
    expect(snippets).not.to.be.empty;
    expect(errors(broken).join()).to.match(/^broken.md:3: .*NodeGroupArgs/);
  });

  for (const snippet of snippets) {
    it(`compiles at ${snippet.page}:${snippet.line}`, () => {
      const found = errors(snippet);
      expect(found, found.join("\n")).to.be.empty;
    });
  }
});
