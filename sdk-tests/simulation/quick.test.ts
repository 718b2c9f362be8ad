import { itPlaysMonths, itPlaysSeeds, LAST_QUICK_MONTH, LAST_QUICK_SEED } from "./seeds";

describe("under random faults, a roll keeps promises 1 to 5, 7 and 9 to 11", () => {
  itPlaysSeeds(1, LAST_QUICK_SEED);
});

describe("beside up, destroy and the autoscaler, a controller keeps promises 1 to 12 for a month", () => {
  itPlaysMonths(1, LAST_QUICK_MONTH);
});
