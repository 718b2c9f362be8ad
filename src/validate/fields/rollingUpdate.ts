import { z } from "zod";
import { reading, refuse } from "../check";
import { DAY, MINUTE, SECOND } from "../../model/duration";
import type { Amount } from "../../model/types";
import { healthChecks } from "./healthChecks";
import { duration, flag, lineOrNumber, MAX_SERVERS, oneOf, quote, wholeNumber } from "./scalars";

const WEEK = 7 * DAY;

function readAmount(text: string): Amount {
  const [, digits, percent] = /^(\d+) *(%)?$/.exec(text) ?? [];
  const number = Number(digits);
  if (number <= (percent ? 100 : MAX_SERVERS)) {
    return percent ? { percent: number } : { count: number };
  }
  return refuse(
    `${quote(text)} is neither a count up to ${MAX_SERVERS} nor a whole percentage up to "100%"`,
  );
}

const amount = lineOrNumber.transform(reading(readAmount));

export const rollingUpdateFields = {
  strategy: oneOf(["replace", "rebuild"]).default("replace"),
  maxSurge: amount.prefault(1),
  maxUnavailable: amount.prefault(0),
  joinTimeout: duration(SECOND, WEEK).prefault("10m"),
  drainTimeout: duration(SECOND, WEEK).prefault("15m"),
  minReadyTime: duration(0, WEEK).prefault("0s"),
  workloadTimeout: duration(0, WEEK).optional(),
  healthChecks: healthChecks.optional(),
  soakTime: duration(0, WEEK).optional(),
  deleteAfterDrainTimeout: flag.default(false),
  deleteLocalVolumes: flag.default(false),
  keepFailedCanary: flag.default(false),
  maxReplacements: wholeNumber(1, MAX_SERVERS).optional(),
  paused: flag.default(false),
  parallel: flag.default(false),
  background: flag.default(false),
};

const TEN_YEARS = 3650 * DAY;

/** Karpenter's word for switching such a limit off. */
export const NEVER = "never";

function pointToNever(given: unknown): unknown {
  const meansOff = given === false || (typeof given === "string" && /^(off|false)$/i.test(given));
  return meansOff ? refuse(`is switched off with "${NEVER}"`) : given;
}

/** Under a minute, a reboot would cost a node its server. */
export const age = z.preprocess(
  reading(pointToNever),
  z.union([duration(MINUTE, TEN_YEARS), oneOf([NEVER])]),
);
