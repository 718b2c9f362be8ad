// Prometheus metrics. Users' alerts match on their names and labels: change none.

import { Counter, Gauge, Registry } from "prom-client";
import { SECOND, type Clock } from "../clients/clock";
import type { HttpResponse } from "../clients/http/transport";
import { eachBackOff, type BackOffs } from "../model/backOff";
import { codeOf } from "../model/evidence";
import { activeBackOffs } from "../plan/backOff";
import { costOf } from "../plan/cost";
import { windowAt } from "../plan/maintenanceWindows";
import { IN_SERVICE, isRetiring, TRANSITIONS, type Phase } from "../plan/phases";
import { isToBeRebuilt } from "../plan/rebuilds";
import { evidenceOf } from "../reconcile/evidence";
import type { GroupEvent } from "../reconcile/groupEvents";
import type { GroupNews, GroupSnapshot, News } from "./observer";
import { tallyOf } from "./tally";

const PREFIX = "hcloud_nodegroup_";
const PHASES = [...new Set([...IN_SERVICE, ...TRANSITIONS.map(({ to }) => to)])];

/** A look cannot see these phases, which only a run's memory holds. */
const ENTERED_WITH: Partial<Record<GroupEvent["reason"], Phase | undefined>> = {
  Draining: "draining",
  Verifying: "verifying",
  Soaking: "soaking",
  Drained: "drained",
  ShuttingDown: "deleting",
  Rebuilt: undefined,
  CalledOff: undefined,
};

/** What is kept of a group between two scrapes. */
interface GroupState {
  /** With the time of the look, by the controller's clock. */
  seen?: { readonly snapshot: GroupSnapshot; readonly at: number };
  /** As of between passes: one stores its attempt as failed before it begins. */
  backOff?: BackOffs;
  /** Set during a pass: the phases that it has brought servers to, by their Nodes' names. */
  pass?: Map<string, Phase | undefined>;
  succeededAt: number;
  readonly passes: Record<"done" | "failed" | "skipped" | "stopped", number>;
  readonly failures: Map<string, number>;
}

type Sample = readonly [value: number, labels?: Readonly<Record<string, string>>];

interface GroupMetric {
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly string[];
  readonly samples: (state: GroupState, now: number) => readonly Sample[];
}

/** There is none until the group has been looked at. `now` is by the cluster's clock. */
const ofLook =
  (samples: (snapshot: GroupSnapshot, now: number, state: GroupState) => readonly Sample[]) =>
  (state: GroupState, now: number): readonly Sample[] => {
    const { seen } = state;
    return seen ? samples(seen.snapshot, seen.snapshot.now + now - seen.at, state) : [];
  };

const GROUP_METRICS: readonly GroupMetric[] = [
  {
    name: "servers",
    help: "The group's servers, by phase.",
    labels: ["phase"],
    samples: ofLook(({ members }, _, { pass }) => {
      const phases = members.map((member) => {
        const name = member.node?.metadata.name ?? member.server.name;
        const phase = (isRetiring(member) && pass?.get(name)) || member.phase;
        return phase === "deleting" && isToBeRebuilt(member) ? "rebuilding" : phase;
      });
      return PHASES.map((phase) => [phases.filter((each) => each === phase).length, { phase }]);
    }),
  },
  {
    name: "target_servers",
    help: "How many servers the group should have.",
    samples: ofLook(({ plan }) => [[plan.target]]),
  },
  {
    name: "outdated_servers",
    help: "The servers that differ from the template, have expired or are marked.",
    samples: ofLook((snapshot) => [[tallyOf(snapshot).outdated]]),
  },
  {
    name: "held_servers",
    help: "The servers that should go and stay, by what holds them.",
    labels: ["hold"],
    samples: ofLook((snapshot) =>
      Object.entries(tallyOf(snapshot).held).map(([hold, servers]) => [servers, { hold }]),
    ),
  },
  {
    name: "monthly_cost",
    help: "The net monthly price of the group's servers.",
    labels: ["currency"],
    samples: ofLook(({ members, prices }) => {
      if (!prices) return [];
      const cost = members.reduce((sum, { server }) => sum + (costOf(prices, server) ?? NaN), 0);
      return Number.isNaN(cost)
        ? []
        : [[Math.round(cost * 100) / 100, { currency: prices.currency }]];
    }),
  },
  {
    name: "maintenance_window_open",
    help: "Whether a maintenance window is open. It is 1 for a group with none.",
    samples: ofLook(({ record }, now) => [
      [Number(windowAt(record.settings.maintenanceWindows, now).isOpen)],
    ]),
  },
  {
    name: "back_off_seconds",
    help: "How much longer launches or planned replacements wait, and for which failure.",
    labels: ["scope", "code"],
    samples: ofLook((_, now, { backOff }) =>
      eachBackOff(activeBackOffs(backOff, now)).map(([scope, { until, failure }]) => [
        Math.ceil((until - now) / SECOND),
        { scope, code: failure.code },
      ]),
    ),
  },
  {
    name: "pass_running",
    help: "Whether a pass is under way.",
    samples: ({ pass }) => [[pass ? 1 : 0]],
  },
  {
    name: "last_success_timestamp_seconds",
    help: "When a pass last ended well, or a look found nothing to do. It is 0 until then.",
    samples: ({ succeededAt }) => [[succeededAt / SECOND]],
  },
  {
    name: "passes_total",
    help: "The passes that have ended, by result.",
    labels: ["result"],
    samples: ({ passes }) => Object.entries(passes).map(([result, n]) => [n, { result }]),
  },
  {
    name: "failures_total",
    help: "The passes and looks that have failed, by the failure's code.",
    labels: ["code"],
    samples: ({ failures }) => [...failures].map(([code, n]) => [n, { code }]),
  },
];

/** Each scrape works its figures out from the latest news, so a group's series go with the group. */
export class Metrics {
  readonly registry = new Registry();
  private readonly groups = new Map<string, GroupState>();
  /** Why nothing is done for a group, by its id. */
  private readonly unserved = new Map<string, string>();
  private readonly isUp = { hetzner: true, kubernetes: true };
  private requests = 0;
  private requestsLeft?: number;

  constructor(private readonly clock: Clock) {
    for (const { name, help, labels = [], samples } of GROUP_METRICS) {
      this.add(PREFIX + name, help, ["group", ...labels], () =>
        [...this.groups].flatMap(([group, state]) =>
          samples(state, clock.now()).map(([value, own]): Sample => [value, { group, ...own }]),
        ),
      );
    }
    this.add(
      `${PREFIX}unserved`,
      "It is 1 for a group that is left alone.",
      ["group", "reason"],
      () => [...this.unserved].map(([group, reason]) => [1, { group, reason }]),
    );
    this.add(`${PREFIX}api_up`, "Whether the API can be read.", ["api"], () =>
      Object.entries(this.isUp).map(([api, isUp]) => [Number(isUp), { api }]),
    );
    this.add(`${PREFIX}hetzner_requests_total`, "The requests sent to Hetzner.", [], () => [
      [this.requests],
    ]);
    this.add(
      `${PREFIX}hetzner_requests_remaining`,
      "What was left of the project's rate limit at the last reply.",
      [],
      () => [[this.requestsLeft ?? NaN]],
    );
    this.add("process_resident_memory_bytes", "Resident memory size in bytes.", [], () => [
      [process.memoryUsage.rss()],
    ]);
  }

  observe(news: News): void {
    if (news.kind === "cannot read" || news.kind === "reads again") {
      this.isUp[news.api] = news.kind === "reads again";
    } else if (news.kind === "left" || news.kind === "not served") {
      this.groups.delete(news.groupId);
      this.unserved.delete(news.groupId);
      if (news.kind === "not served") this.unserved.set(news.groupId, codeOf(news.why));
    } else if ("record" in news) {
      // A pass that was stopped because its group is no longer served ends a moment later.
      if (news.kind === "looked") this.unserved.delete(news.groupId);
      if (!this.unserved.has(news.groupId)) this.update(this.stateOf(news.groupId), news);
    }
  }

  countRequest(): void {
    this.requests++;
  }

  /** Actions have a rate limit of their own. */
  noteReply(path: string, { headers }: HttpResponse): void {
    const left = Number(headers["ratelimit-remaining"]);
    if (left >= 0 && !path.includes("/actions")) this.requestsLeft = left;
  }

  private update(state: GroupState, news: GroupNews): void {
    const succeed = (): void => void (state.succeededAt = this.clock.date?.() ?? this.clock.now());
    const fail = (error: unknown): void => {
      const { code } = evidenceOf(error);
      state.failures.set(code, (state.failures.get(code) ?? 0) + 1);
    };
    if (news.kind === "looked") {
      const { snapshot } = news;
      state.seen = { snapshot, at: this.clock.now() };
      if (state.pass) return;
      state.backOff = activeBackOffs(snapshot.record.backOff, snapshot.now);
      // While it may launch nothing, there is nothing to do even for a group that lacks servers.
      if (snapshot.tasks.length === 0 && !state.backOff.launches) succeed();
    } else if (news.kind === "look failed") {
      fail(news.error);
    } else if (news.kind === "pass began") {
      state.pass = new Map();
    } else if (news.kind === "event") {
      const { event } = news;
      if ("node" in event && event.reason in ENTERED_WITH) {
        state.pass?.set(event.node, ENTERED_WITH[event.reason]);
      }
    } else if (news.kind === "pass ended") {
      const { outcome } = news;
      state.pass = undefined;
      state.passes[outcome?.kind ?? "stopped"]++;
      if (outcome?.kind === "failed") fail(outcome.error);
      if (outcome?.kind === "done" && !outcome.backOff.launches) succeed();
    }
  }

  private stateOf(groupId: string): GroupState {
    const state = this.groups.get(groupId) ?? {
      succeededAt: 0,
      passes: { done: 0, failed: 0, skipped: 0, stopped: 0 },
      failures: new Map<string, number>(),
    };
    this.groups.set(groupId, state);
    return state;
  }

  private add(
    name: string,
    help: string,
    labelNames: string[],
    read: () => readonly Sample[],
  ): void {
    const config = { name, help, labelNames, registers: [this.registry] };
    const collect = (): void => {
      metric.reset();
      for (const [value, labels = {}] of read()) {
        if (metric instanceof Counter) metric.inc(labels, value);
        else metric.set(labels, value);
      }
    };
    const metric = new (name.endsWith("_total") ? Counter : Gauge)({ ...config, collect });
  }
}
