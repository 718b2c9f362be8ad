import { remoteNodeGroup, RemoteProvider } from "../../support/remote";
import lifecycle from "./lifecycle";

/** The lifecycle program through the plugin. `provider` names an explicit one. `sdk` has options. */
export default function program({ provider: name, sdk, ...args }: any) {
  const provider = name && new RemoteProvider(name);
  return lifecycle(args, (group, groupArgs, options) =>
    remoteNodeGroup(group, groupArgs, { ...options, ...sdk, provider }),
  );
}
