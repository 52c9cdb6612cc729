import type { Address, Money } from "./catalog";

// Intl's own digits differ from ISO 4217 for some currencies, and the API counts in ISO minor units.
const NO_DECIMALS = /BIF|CLP|DJF|GNF|ISK|JPY|KMF|KRW|PYG|RWF|UGX|VND|VUV|XAF|XOF|XPF/;
const THREE_DECIMALS = /BHD|IQD|JOD|KWD|LYD|OMR|TND/;

export function formatMoney({ amount_minor, currency }: Money, locale?: string): string {
  const digits = NO_DECIMALS.test(currency) ? 0 : THREE_DECIMALS.test(currency) ? 3 : 2;
  return (amount_minor / 10 ** digits).toLocaleString(locale, {
    style: "currency",
    currency,
    maximumFractionDigits: digits,
  });
}

/** Model spend in US dollars, where a turn often costs less than a cent. */
export function formatCost(usd: number, locale?: string): string {
  return usd.toLocaleString(locale, {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: usd < 1 ? 4 : 2,
  });
}

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function formatTime(time: string, locale?: string): string {
  return new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
}

export function formatAddress({ name, line1, line2, city, region, postal_code, country }: Address): string {
  return [name, line1, line2, city, region, postal_code, country].filter(Boolean).join(", ");
}

export function formatOptions(options: Record<string, string> = {}): string {
  return Object.values(options).join(" / ");
}
