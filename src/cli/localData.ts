import { describeWarning } from "../messages/warnings";
import type { LocalData } from "../plan/localVolumes";
import type { Member } from "../plan/members";
import { LocalVolumeReader } from "../reconcile/localVolumeReader";
import type { Cluster } from "./connect";
import type { Terminal } from "./terminal";

/** The local volumes of some members. A right that is missing is a warning on the terminal. */
export function findLocalData(
  terminal: Terminal,
  { client }: Cluster,
  members: readonly Member[],
): Promise<LocalData[]> {
  const reader = new LocalVolumeReader(client, (warning) =>
    terminal.warn(describeWarning(warning)),
  );
  return reader.dataOn(members);
}
