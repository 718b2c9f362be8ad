import { remoteNodeGroup } from "../../support/remote";
import lifecycle from "./lifecycle";

/** The lifecycle program through the plugin. */
export default function program(args: any) {
  return lifecycle(args, remoteNodeGroup);
}
