// What may happen to a group. Each happening resolves once its trouble is over.

import type { SimulatedServer } from "../../../src/testing";
import { HOUR, MARK, MINUTE, SECOND } from "../../support/group";
import { pause, resume } from "../../support/pause";
import { listedIn } from "../locationChecker";
import { drawList } from "../locationDraw";
import type { Controllers } from "./controllers";
import { REPAIR_AFTER, smallestSize, type Kind } from "./draw";
import type { Group } from "./group";
import type { Condition } from "./network";
import type { Stage } from "./stage";
import { NEVER_JOINS, PODS_CRASH } from "./templates";

export interface Scene {
  readonly stage: Stage;
  readonly group: Group;
  readonly controllers: Controllers;
  /** Nothing else happens, and nothing expires, so the outcome can be foretold. */
  readonly isAlone: boolean;
}

export const BUDGET = { maxUnavailable: 1 };

export const HAPPENINGS: Record<Kind, (scene: Scene) => unknown> = {
  "a server is deleted in the console": async (scene) => {
    const { stage, group } = scene;
    deleteInConsole(scene);
    await stage.sleep(90 * SECOND);
    if (isPrompt(scene) && group.members().length < group.args.minSize)
      stage.trace.fail("prompt refill", "no server was ordered in 90 seconds");
  },
  "a server is switched off": (scene) =>
    expectCure(
      scene,
      strike(scene, ({ id }) => scene.stage.world.hetzner.setPower(id, "off")),
    ),
  "a node hangs": (scene) => expectCure(scene, silence(scene)),
  "a node dies": async (scene) => {
    const { stage, group } = scene;
    const server = silence(scene);
    if (!server) return;
    stage.incurable.add(server.id);
    await stage.sleep(REPAIR_AFTER + 5 * MINUTE);
    if (isPrompt(scene) && group.members().includes(server))
      stage.trace.fail("prompt repair", `${server.name} has not been replaced`);
  },
  "a node flaps": async (scene) => {
    const { stage } = scene;
    const server = pickLive(scene);
    for (let flaps = stage.random.int(1, 3); server && flaps > 0; flaps--) {
      await silenceFor(scene, [server], stage.random.int(MINUTE, REPAIR_AFTER + MINUTE));
      await stage.linger(SECOND, 5 * MINUTE);
    }
  },
  "most nodes go silent": (scene) =>
    silenceFor(scene, live(scene), scene.stage.random.int(5 * MINUTE, HOUR)),

  "the type is sold out": async (scene) => {
    const { hetzner } = scene.stage.world;
    const { serverType } = scene.group.template;
    hetzner.setStock(serverType, scene.stage.random.pick(["sold-out", "unavailable"] as const));
    await needServer(scene);
    hetzner.setStock(serverType, "available");
  },
  "the quota is full": async (scene) => {
    const { hetzner } = scene.stage.world;
    hetzner.serverLimit = hetzner.servers().length - 1;
    await needServer(scene);
    hetzner.serverLimit = Infinity;
  },
  "the join token expires": async (scene) => {
    const { stage, group } = scene;
    const { token } = group.template;
    stage.world.machines.revokeToken(token);
    await needServer(scene);
    if (stage.random.chance(0.5)) return stage.world.machines.acceptToken(token);
    group.template = { ...group.template, token: group.nextToken() };
    await group.up();
  },

  "a server is marked": mark,
  "the autoscaler adds a server": async ({ stage, group }) => {
    if (!group.scaling || group.stack.members().length >= group.scaling.maxSize) return;
    group.size.high++;
    group.additions.push(stage.now);
    const ignoreServerLabels = stage.random.chance(0.5);
    // It fails too, for quota or stock, and that is its own affair.
    await group.stack.scaleUp({ ignoreServerLabels }).catch(() => undefined);
    await stage.sleep(MINUTE);
  },
  "the autoscaler removes a server": async (scene) => {
    const { stage, group } = scene;
    const { scaling } = group;
    if (!scaling) return;
    if (scene.isAlone) await HAPPENINGS["the autoscaler adds a server"](scene);
    const server = pickLive(scene);
    if (!server || group.members().length <= scaling.minSize) return;
    stage.trace.note(`  ${server.name}`);
    group.size.low--;
    group.losses.push(stage.now);
    await stage.world.scaleDown(server).catch(() => undefined);
    group.losses.push(stage.now);
  },

  "up with no change": (scene) => expectUp(scene),
  "up with a new template": (scene) => {
    scene.group.template = scene.group.nextTemplate();
    return expectUp(scene);
  },
  "up with new labels": (scene) => expectUp(scene, scene.group.nextLabels()),
  "up with a new size": (scene) => {
    const { minSize, maxSize, rollingUpdate } = scene.group.args;
    const steps = [1, -1].filter(
      (by) => minSize + by >= smallestSize(rollingUpdate.maxSurge) && minSize + by <= 3,
    );
    const by = scene.stage.random.pick(steps);
    return expectUp(scene, { minSize: minSize + by, maxSize: maxSize + by });
  },
  "up with a template that never joins": (scene) => tryBadTemplate(scene, NEVER_JOINS),
  "up with a template whose pods crash": (scene) => tryBadTemplate(scene, PODS_CRASH),
  "up is killed": ({ stage, group }) => {
    group.template = group.nextTemplate();
    if (stage.random.chance(0.3)) group.args = { ...group.args, ...group.nextLabels() };
    return group.up({ killAt: stage.random.int(1, 30) });
  },
  "destroy is killed": async (scene) => {
    await scene.group.destroy(scene.stage.random.int(1, 20));
    await scene.stage.linger(MINUTE, 12 * HOUR);
    await expectUp(scene);
    scene.stage.world.kubernetes.setBudget(scene.group.name, BUDGET);
  },
  "the controller is turned off": async (scene) => {
    const { stage, group } = scene;
    const { controller, maintenanceWindows, rollingUpdate } = group.draw.args;
    const before = group.members();
    await expectUp(scene, {
      controller: undefined,
      maintenanceWindows: undefined,
      rollingUpdate: { ...rollingUpdate, background: undefined },
    });
    if (stage.random.chance(0.5) && !scene.isAlone) deleteInConsole(scene);
    await stage.linger(MINUTE, 12 * HOUR);
    await expectUp(scene, { controller, maintenanceWindows, rollingUpdate });
    if (scene.isAlone && before.some((server) => !group.members().includes(server)))
      stage.trace.fail("harmless switch", "a server was replaced");
  },

  "up with other locations": (scene) => {
    const locations = drawList(scene.stage.random);
    scene.stage.trace.note(`  ${locations ?? "location nbg1"}`);
    return expectUp(scene, { locations });
  },
  "a location is sold out": async (scene) => {
    const { stage, group } = scene;
    const location = stage.random.pick(listedIn(group.args));
    stage.trace.note(`  ${location}`);
    const setStock = (stock: "sold-out" | "available") => {
      for (const type of ["cpx32", "cpx42"]) stage.world.hetzner.setStock(type, stock, location);
    };
    setStock("sold-out");
    await needServer(scene);
    setStock("available");
  },
  "a volume is attached": async (scene) => {
    const server = pickSettled(scene);
    if (!server) return;
    scene.group.locations?.attachVolume(server);
    await hold(scene, server);
    scene.group.locations?.detachVolume(server);
  },

  "Hetzner is down": spell("Hetzner down", 30 * MINUTE),
  "Hetzner is flaky": spell("Hetzner flaky", 30 * MINUTE),
  "the API server is down": spell("API server down", 10 * MINUTE),
  "the API server is flaky": spell("API server flaky", 30 * MINUTE),
  "the network is slow": spell("slow", 30 * MINUTE),
  "rebuilds fail": spell("rebuilds fail", 24 * HOUR),
  "rebuilds get no reply": spell("rebuilds get no reply", 24 * HOUR),

  "the group is paused": async ({ stage, group }) => {
    const { id } = group;
    const hasRecord = stage.world.kubernetes.configMaps().some((map) => map.metadata.name === id);
    if (!hasRecord || group.isBeingDeleted || group.isPaused) return;
    group.isPaused = true;
    // The command fails while the API server is down, and a person tries again.
    const insist = async (command: typeof pause | typeof resume): Promise<unknown> =>
      group.id === id && command(group.stack).catch(() => insist(command));
    await insist(pause);
    group.pausedAt = stage.now;
    await stage.linger(SECOND, stage.random.pick([MINUTE, 12 * HOUR]));
    group.pausedAt = undefined;
    await insist(resume);
    group.isPaused = false;
  },
  "a budget blocks": async ({ stage, group }) => {
    stage.world.kubernetes.setBudget(group.name, { maxUnavailable: 0 });
    await stage.linger(10 * SECOND, 20 * MINUTE);
    stage.world.kubernetes.setBudget(group.name, BUDGET);
  },
  "a local volume is bound": async (scene) => {
    const { stage } = scene;
    const { kubernetes } = stage.world;
    const server = pickSettled(scene);
    if (!server) return;
    const name = `data-${stage.random.string(5)}`;
    kubernetes.addPod({ name, nodeName: server.name, localVolume: true });
    kubernetes.removePod(name);
    await hold(scene, server);
    kubernetes.removeClaim(`local-${name}`);
  },
  "a server is protected": async (scene) => {
    const server = pickSettled(scene);
    if (!server) return;
    server.protected = true;
    scene.group.rebuilds?.protects(server);
    await hold(scene, server);
    server.protected = false;
  },

  "the controller is killed": ({ controllers, stage }) => controllers.crash(stage.random.int(1, 3)),
  "the controller is restarted": ({ controllers }) => controllers.restart(),
  "a second controller runs": ({ controllers, stage }) =>
    controllers.runSecond(stage.random.int(MINUTE, 12 * HOUR)),
};

/** Whether nothing keeps the controller from acting at once. */
const isPrompt = ({ stage, isAlone }: Scene) =>
  isAlone && stage.month.host !== "reconcile on a schedule";

function live({ stage, group }: Scene) {
  const { machines, kubernetes } = stage.world;
  return group
    .members()
    .filter(({ id, name }) => machines.get(id)?.state === "joined" && kubernetes.isReady(name));
}

function pickLive(scene: Scene, isFit: (server: SimulatedServer) => boolean = () => true) {
  const servers = live(scene).filter(isFit);
  return servers.length > 0 ? scene.stage.random.pick(servers) : undefined;
}

/** One where the scheduler could put a pod. Holding a successor would make it a server of its own. */
function pickSettled(scene: Scene) {
  const { kubernetes } = scene.stage.world;
  return pickLive(
    scene,
    (server) =>
      !kubernetes.node(server.name)?.spec?.unschedulable && !scene.group.hasPredecessor(server),
  );
}

function strike(scene: Scene, blow: (server: SimulatedServer) => unknown) {
  const server = pickLive(scene);
  if (!server) return undefined;
  scene.stage.trace.note(`  ${server.name}`);
  scene.group.losses.push(scene.stage.now);
  blow(server);
  return server;
}

export function deleteInConsole(scene: Scene) {
  if (strike(scene, ({ id }) => scene.stage.world.hetzner.removeServer(id))) scene.group.size.low--;
}

function silence(scene: Scene) {
  const { random, world } = scene.stage;
  return strike(scene, (server) => world.machines[random.pick(["kill", "hang"] as const)](server));
}

async function silenceFor({ stage, group }: Scene, servers: SimulatedServer[], ms: number) {
  const { machines } = stage.world;
  for (const server of servers) {
    stage.trace.note(`  ${server.name} goes silent`);
    group.losses.push(stage.now);
    void machines.kill(server);
  }
  await stage.sleep(ms);
  await Promise.all(servers.map((server) => machines.revive(server)));
}

function mark(scene: Scene) {
  const server = pickLive(scene);
  if (!server) return;
  scene.stage.trace.note(`  ${server.name} is marked`);
  server.labels = { ...server.labels, [MARK]: "" };
  scene.group.rebuilds?.marks(server);
}

/** Makes the controller want a server for some hours, in which it cannot have one. */
async function needServer(scene: Scene) {
  const { stage } = scene;
  stage.random.pick([deleteInConsole, deleteInConsole, mark])(scene);
  await stage.linger(MINUTE, stage.random.pick([HOUR, HOUR, 8 * HOUR]));
}

async function hold({ stage }: Scene, server: SimulatedServer) {
  stage.trace.note(`  ${server.name}`);
  await stage.linger(MINUTE, 12 * HOUR);
}

/** A reset keeps the server. */
async function expectCure(scene: Scene, server: SimulatedServer | undefined) {
  const { stage, group } = scene;
  await stage.sleep(REPAIR_AFTER + 2 * MINUTE);
  if (!server || !isPrompt(scene)) return;
  if (!group.members().includes(server) || !stage.world.kubernetes.isReady(server.name))
    stage.trace.fail("reset first", `${server.name} is not back`);
}

async function expectUp({ stage, group, isAlone }: Scene, changes = {}) {
  group.args = { ...group.args, ...changes };
  const error = await group.up();
  if (error && isAlone) stage.trace.fail(5, `nothing was wrong, yet up failed: ${error.message}`);
}

/** The owner reverts it, but not at once, and meanwhile the controller may need a server. */
async function tryBadTemplate(scene: Scene, maxPods: number) {
  const { stage, group } = scene;
  const killAt = stage.random.chance(0.3) ? stage.random.int(1, 10) : undefined;
  const error = await group.up({ maxPods, killAt });
  if (!error && scene.isAlone && maxPods === NEVER_JOINS)
    stage.trace.fail(4, "up succeeded with a template that never joins");
  if (stage.random.chance(0.6)) deleteInConsole(scene);
  await stage.linger(MINUTE, 2 * HOUR);
  await group.up();
}

function spell(condition: Condition, longestMs: number) {
  return ({ stage }: Scene) => {
    const ms = stage.random.int(SECOND, stage.random.pick([MINUTE, longestMs]));
    stage.network.impose(condition, ms);
    return stage.sleep(ms);
  };
}
