// Stands in for the hcloud plugin on the real engine, for placement groups and firewalls. It runs
// in this process, and the engine attaches to it. As in the plugin, every edit is made in place.

import { createRequire } from "node:module";
import { isDeepStrictEqual, promisify } from "node:util";
import type { HcloudResources } from "./hcloudResources";

const sdk = createRequire(require.resolve("@pulumi/pulumi"));
const grpc = sdk("@grpc/grpc-js");
const { Empty } = sdk("google-protobuf/google/protobuf/empty_pb");
const { Struct } = sdk("google-protobuf/google/protobuf/struct_pb");
const { PluginInfo } = sdk("./proto/plugin_pb");
const { ResourceProviderService } = sdk("./proto/provider_grpc_pb");
const proto = sdk("./proto/provider_pb");

export interface HcloudPlugin {
  /** For the engine. */
  readonly env: NodeJS.ProcessEnv;
  stop(): void;
}

export async function startHcloudPlugin(resources: HcloudResources): Promise<HcloudPlugin> {
  const calls: Record<string, (request: any) => unknown> = {
    attach: () => new Empty(),
    cancel: () => new Empty(),
    getPluginInfo: () => new PluginInfo().setVersion("1.41.0"),
    configure: () => new proto.ConfigureResponse(),
    check(request) {
      // The plugin adds a random suffix to a name, once.
      const { name = `${request.getUrn().split("::")[3]}-0a1b2c3` } = request
        .getOlds()
        .toJavaScript();
      const inputs = { ...request.getNews().toJavaScript(), name };
      return new proto.CheckResponse().setInputs(Struct.fromJavaScript(inputs));
    },
    diff(request) {
      const { DIFF_NONE, DIFF_SOME } = proto.DiffResponse.DiffChanges;
      const [olds, news] = [request.getOlds().toJavaScript(), request.getNews().toJavaScript()];
      return new proto.DiffResponse().setChanges(
        isDeepStrictEqual(olds, news) ? DIFF_NONE : DIFF_SOME,
      );
    },
    create(request) {
      const inputs = request.getProperties().toJavaScript();
      const id = resources.create(typeOf(request), inputs.name, inputs);
      return new proto.CreateResponse().setId(id).setProperties(request.getProperties());
    },
    read: (request) =>
      new proto.ReadResponse().setId(request.getId()).setProperties(request.getProperties()),
    update(request) {
      resources.update(request.getId(), request.getNews().toJavaScript());
      return new proto.UpdateResponse().setProperties(request.getNews());
    },
    delete(request) {
      resources.delete(typeOf(request), request.getId());
      return new Empty();
    },
  };
  const handlers = Object.entries(calls).map(([name, answer]) => [
    name,
    ({ request }: any, reply: (error: unknown, response?: unknown) => void) =>
      void Promise.resolve(request)
        .then(answer)
        .then((response) => reply(null, response), reply),
  ]);

  const server = new grpc.Server();
  server.addService(ResourceProviderService, Object.fromEntries(handlers));
  const bind = promisify(server.bindAsync.bind(server));
  const port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  return { env: { PULUMI_DEBUG_PROVIDERS: `hcloud:${port}` }, stop: () => server.forceShutdown() };
}

/** Older engines send only the URN. */
function typeOf(request: any): string {
  return request.getUrn().split("::")[2].split("$").pop();
}
