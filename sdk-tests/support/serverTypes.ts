// Plain data for the tests of src/template.

import type { Image, LocationPrice, ServerType } from "../../src/model/hetzner";
import type { Requirement } from "../../src/model/types";

export const NOW = Date.parse("2026-06-01T00:00:00Z");

export function price(net: string, location = "nbg1"): LocationPrice {
  return { location, price_monthly: { net } };
}

/** By default a type is x86, shared, and available in nbg1 alone. */
export function serverType(
  id: number,
  name: string,
  cores: number,
  net: string,
  more: Partial<ServerType> = {},
): ServerType {
  return {
    id,
    name,
    cores,
    memory: cores * 2,
    disk: cores * 20,
    architecture: "x86",
    cpu_type: "shared",
    category: "cost_optimized",
    prices: [price(net)],
    locations: [{ name: "nbg1", available: true }],
    ...more,
  };
}

export function must(
  key: Requirement["key"],
  operator: Requirement["operator"],
  ...values: string[]
): Requirement {
  return { key, operator, values };
}

export const ubuntu: Image = {
  id: 1,
  name: "ubuntu",
  architecture: "x86",
  created: "2024-01-01",
  status: "available",
  disk_size: 5,
};
