// Runs one Pulumi command, and serves it an inline program as the Automation API does.
//
// This is plain JavaScript in a process of its own, because Pulumi serialises a dynamic provider
// from its source text, which tsx would rewrite. It calls the CLI itself, because the Automation
// API follows each operation with three more commands and drops the results of one that fails.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { promisify } = require("node:util");
const { killTree } = require("./processTree.cjs");

/** @typedef {{ path: string, args?: unknown }} Program */

// The program and its host must share one copy of the SDK.
const requireFromProject = createRequire(path.join(process.cwd(), "index.js"));

/**
 * @param {any} module Its `_compile` is missing from Node's types.
 * @param {string} fileName
 */
function loadTypeScript(module, fileName) {
  const ts = require("typescript");
  const { outputText } = ts.transpileModule(fs.readFileSync(fileName, "utf8"), {
    fileName,
    compilerOptions: {
      module: ts.ModuleKind.CommonJS,
      target: ts.ScriptTarget.ES2022,
      esModuleInterop: true,
    },
  });
  module._compile(outputText, fileName);
}

/** @param {Program} program */
async function runProgram(program) {
  const exported = require(program.path);
  const entry = exported.default ?? exported;
  return typeof entry === "function" ? entry(program.args) : { ...exported };
}

/** @param {Program} program */
async function serve(program) {
  const sdk = createRequire(requireFromProject.resolve("@pulumi/pulumi"));
  const grpc = sdk("@grpc/grpc-js");
  const { LanguageServer } = sdk("./automation/server");
  const { LanguageRuntimeService } = sdk("./proto/language_grpc_pb");

  const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
  server.addService(LanguageRuntimeService, new LanguageServer(() => runProgram(program)));
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  return [`--client=127.0.0.1:${port}`, "--exec-kind=auto.inline"];
}

/** @param {{ pulumi: string, args: string[], projectFolder: string, program?: Program }} command */
async function main({ pulumi, args, projectFolder, program }) {
  // NODE_PATH is for examples. Providers must find the package as they would for a user.
  const env = { ...process.env, NODE_PATH: undefined };
  const client = program ? await serve(program) : [];
  const engine = spawn(pulumi, [...args, ...client], {
    cwd: projectFolder,
    env,
    stdio: ["ignore", "inherit", "inherit"],
  }).on("exit", (code) => process.exit(code ?? 1));
  process.on("message", () => engine.kill("SIGINT"));
}

require.extensions[".ts"] = loadTypeScript;
process.once("message", main);
process.once("disconnect", () => killTree(process.pid));
