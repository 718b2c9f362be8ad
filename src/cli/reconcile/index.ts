import { openProject } from "../../clients/hetzner/project";
import { hetznerAccessIn } from "../../clients/hetzner/transport";
import type { Transport } from "../../clients/http/transport";
import { listStoredGroups } from "../../clients/kubernetes/groupRecords";
import { localUser } from "../../clients/localUser";
import { randomText } from "../../clients/random";
import type { Verdict } from "../../controller/controller";
import { parseAddress } from "../../controller/listen";
import { jsonLine, type LogEntry } from "../../controller/log";
import type { News } from "../../controller/observer";
import { runController } from "../../controller/run";
import { Telemetry } from "../../controller/telemetry";
import { describeError } from "../../messages/failures";
import { NodeGroupError } from "../../model/errors";
import type { StoredGroup } from "../../model/groupRecord";
import { previewRecorded } from "../../reconcile/recorded";
import { connect, noGroupsIn, type Connection } from "../connect";
import {
  ExitCode,
  InterruptedError,
  UsageError,
  type ClusterOptions,
  type Context,
} from "../context";
import { selectOneGroup } from "../select";
import { paint } from "../terminal";
import { exitCodeOf, passReport, planReport, reportText, type GroupReport } from "./report";

export interface ReconcileOptions extends ClusterOptions {
  readonly watch?: boolean;
  readonly dryRun?: boolean;
  readonly output?: "json";
  readonly listen?: string;
}

/** A single pass ends in a report, which says all that these would. */
const IN_THE_REPORT: readonly News["kind"][] = ["looked", "look failed", "pass ended"];

export async function reconcile(
  context: Context,
  words: readonly string[],
  options: ReconcileOptions,
): Promise<ExitCode> {
  checkAddress(options.listen);
  const { token, endpoint } = hetznerAccessIn(context.env);
  const connection = await connect(context, options);
  // A watch of all groups can begin in an outage, and before the first group exists.
  const groups = options.watch && words.length === 0 ? [] : await select(connection, words);

  const now = (): number => connection.client.remoteClock.now();
  const reports: GroupReport[] = [];
  if (options.dryRun) {
    const hetzner = openProject(context.hetzner(endpoint), token, context.clock);
    const clients = { hetzner, kubernetes: connection.client, randomText };
    for (const group of groups) {
      const outcome = await previewRecorded(group.id, clients, { ownNode: ownNode(context) });
      reports.push(planReport(group, outcome, now()));
    }
  } else {
    const groupIds = groups.length > 0 ? groups.map(({ id }) => id) : undefined;
    const verdicts = await run(context, connection.transport, groupIds, options);
    for (const group of groups) {
      const verdict = verdicts.get(group.id);
      if (verdict) reports.push(passReport(group, verdict, now()));
    }
  }

  if (options.output) context.terminal.printJson({ groups: reports });
  else context.terminal.print(reports.map(reportText).join("\n"));
  return exitCodeOf(reports);
}

/** For a CronJob or a Deployment of the user's own, as for the installed one. */
const ownNode = ({ env }: Context): string | undefined => env.NODE_NAME?.trim() || undefined;

function checkAddress(address: string | undefined): void {
  try {
    if (address !== undefined) parseAddress(address);
  } catch (error) {
    throw new UsageError(`--listen: ${describeError(error)}`);
  }
}

/** The groups that are named, or else all that have `controller` or may have it. */
async function select(connection: Connection, words: readonly string[]): Promise<StoredGroup[]> {
  const stored = await listStoredGroups(connection.client);
  if (stored.length === 0) throw new NodeGroupError(noGroupsIn(connection));
  const cluster = { ...connection, groups: stored.flatMap(({ record }) => record ?? []) };
  const idOf = (word: string): string =>
    stored.find(({ id }) => id === word.trim().toLowerCase())?.id ??
    selectOneGroup(cluster, word).id;

  const ids = words.map(idOf);
  const asked = stored.filter(({ id }) => words.length === 0 || ids.includes(id));
  const without = asked.filter(({ record }) => record && !record.settings.controller);
  if (without.length === asked.length || (words.length > 0 && without.length > 0)) {
    const names = without.map(({ record }) => record?.settings.name).join(", ");
    throw new NodeGroupError(
      `controller is not set for ${names}, so nothing was changed. ` +
        `Set controller: { install: false }, and run pulumi up.`,
    );
  }
  return asked.filter((group) => !without.includes(group));
}

async function run(
  context: Context,
  transport: Transport,
  groupIds: readonly string[] | undefined,
  options: ReconcileOptions,
): Promise<Map<string, Verdict>> {
  const { clock, env, onInterrupt } = context;
  const { token, endpoint } = hetznerAccessIn(env);
  const { watch = false, listen } = options;
  const telemetry = new Telemetry({ clock, secrets: [token], log: logTo(context, options) });
  const listener = listen === undefined ? undefined : await telemetry.listen(listen);

  const stop = new AbortController();
  const stopListening = onInterrupt(() =>
    stop.abort(new InterruptedError("interrupted. The next pass resumes what was under way.")),
  );
  const hetzner = telemetry.meter(context.hetzner(endpoint));
  try {
    return await runController(
      { clock, hetzner, hcloudToken: token, kubernetes: transport, randomText },
      {
        watch,
        groupIds,
        signal: stop.signal,
        ownNode: ownNode(context),
        runner: { command: "hcloud-nodegroup reconcile", user: localUser() },
        observe(news) {
          if (watch || ("record" in news && !IN_THE_REPORT.includes(news.kind))) {
            telemetry.observe(news);
          }
        },
      },
    );
  } finally {
    stopListening();
    await listener?.close();
  }
}

/** The log is a watch's result. A single pass has another, so its log goes to standard error. */
function logTo(
  { terminal, clock }: Context,
  { watch, output }: ReconcileOptions,
): (entry: LogEntry) => void {
  const labels = { info: "", warn: paint("yellow", "warning:"), error: paint("red", "error:") };
  return (entry) => {
    const date = clock.date?.() ?? clock.now();
    const time = paint("dim", new Date(date).toISOString().replace(/\.\d+/, ""));
    const subject = entry.reason && entry.node ? entry.node : entry.group;
    const parts = [time, labels[entry.level], subject && `${subject}:`, entry.msg];
    const line = output ? jsonLine(entry, date) : parts.filter(Boolean).join(" ");
    if (watch) terminal.print(line);
    else terminal.info(line);
  };
}
