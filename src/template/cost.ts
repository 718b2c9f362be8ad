import type { LocationPrice, PriceList } from "../model/hetzner";

/** The net monthly price in a location, if one is listed. */
export function priceIn(prices: readonly LocationPrice[], location: string): number | undefined {
  const listed = prices.find((price) => price.location === location);
  const amount = Number.parseFloat(listed?.price_monthly.net ?? "");
  return Number.isFinite(amount) ? amount : undefined;
}

/** What a server costs a month, net, with its IPv4 address. Undefined if a price is not listed. */
export function monthlyCost(
  prices: PriceList,
  server: { readonly serverType: string; readonly location: string; readonly ipv4: boolean },
): number | undefined {
  const type = prices.serverTypes.find(({ name }) => name === server.serverType);
  const machine = priceIn(type?.prices ?? [], server.location);
  const address = server.ipv4 ? priceIn(prices.ipv4, server.location) : 0;
  return machine === undefined || address === undefined ? undefined : machine + address;
}

/** Like `€1,079.70`, whatever the machine's locale. */
export function formatCost(amount: number, currency: string): string {
  // Intl throws on anything but a three-letter code, and a price is not worth a failed run.
  if (!/^[a-z]{3}$/i.test(currency)) return `${amount.toFixed(2)} ${currency}`.trim();
  return amount.toLocaleString("en-US", { style: "currency", currency });
}
