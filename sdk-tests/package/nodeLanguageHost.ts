// A stand-in for `pulumi-language-nodejs`, which is in no registry that the tests use. For a plugin's
// folder, the real one runs `npm install` there, and then the SDK's `cmd/run-plugin`. So does this.

import * as grpc from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import * as language from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";
import { promisify } from "node:util";
import { ownEnv, run } from "./release";

export interface NodeLanguageHost {
  /** Makes the engine attach to it. */
  readonly env: NodeJS.ProcessEnv;
  stop(): void;
}

export async function startNodeLanguageHost(): Promise<NodeLanguageHost> {
  const server = new grpc.Server();
  server.addService(LanguageRuntimeService, {
    handshake: answer(new language.LanguageHandshakeResponse()),
    getPluginInfo: answer(new PluginInfo()),
    getRequiredPackages: answer(new language.GetRequiredPackagesResponse()),
    installDependencies,
    runPlugin,
  });
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  return { env: { PULUMI_DEBUG_LANGUAGES: `nodejs:${port}` }, stop: () => server.forceShutdown() };
}

function answer<T>(response: T): grpc.handleUnaryCall<unknown, T> {
  return (_call, callback) => callback(null, response);
}

function installDependencies(
  call: grpc.ServerWritableStream<language.InstallDependenciesRequest, unknown>,
): void {
  const folder = call.request.getInfo()!.getProgramDirectory();
  const env = { ...ownEnv(), npm_config_audit: "false", npm_config_prefer_offline: "true" };
  run("npm", ["install", "--loglevel=error"], folder, env).then(
    () => call.end(),
    (error) => call.emit("error", error),
  );
}

function runPlugin(
  call: grpc.ServerWritableStream<language.RunPluginRequest, language.RunPluginResponse>,
): void {
  const { request } = call;
  const folder = request.getInfo()!.getProgramDirectory();
  const runner = createRequire(folder + path.sep).resolve("@pulumi/pulumi/cmd/run-plugin");
  const plugin = spawn(process.execPath, [runner, folder, ...request.getArgsList()], {
    cwd: path.resolve(folder, request.getPwd()), // Never the checkout, with its tsconfig.json.
    env: Object.fromEntries(request.getEnvList().map((entry) => entry.split(/=(.*)/s, 2))),
  });
  const response = () => new language.RunPluginResponse();
  plugin.stdout.on("data", (bytes) => call.write(response().setStdout(bytes)));
  plugin.stderr.on("data", (bytes) => call.write(response().setStderr(bytes)));
  plugin.on("close", (code) => {
    call.write(response().setExitcode(code ?? 1));
    call.end();
  });
  call.on("cancelled", () => plugin.kill("SIGKILL"));
}
