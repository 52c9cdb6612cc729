import type { Money } from "../../shared/catalog";
import { formatMoney } from "../../shared/format";
import { ApiError } from "../../shared/http";
import { options } from "../options";
import { saved } from "../state/storage";
import { en } from "./en";
import { zh } from "./zh";

export let language: "en" | "zh";
/** The chat's wording in the current language. */
export let t: typeof en;
/** Numbers and dates follow the browser, unless the chat has been set to the other language. */
export let locale: string;

const isChinese = (tag: string) => /^zh/i.test(tag);

function setLanguage(tag: string): void {
  language = isChinese(tag) ? "zh" : "en";
  t = { en, zh }[language];
  const browser = navigator.language.replace(/@.*/, "");
  locale = isChinese(browser) === isChinese(tag) ? browser : language;
}

export function switchLanguage(): void {
  setLanguage(language === "en" ? "zh" : "en");
  saved.language.set(language);
}

setLanguage(saved.language.get() ?? options.language ?? navigator.language);

export const money = (amount: Money): string => formatMoney(amount, locale);

export const optionName = (name: string): string =>
  (Object.hasOwn(t.optionNames, name) && t.optionNames[name]) || name;

export function countryName(code: string): string | undefined {
  return new Intl.DisplayNames(language, { type: "region", fallback: "none" }).of(code);
}

export function errorText(error: unknown): string {
  if (!(error instanceof ApiError)) return t.errors.other;
  const { offline, signIn, busy, other } = t.errors;
  const byCode: Record<string, string> = t.errors;
  const byStatus: Record<number, string> = { 0: offline, 401: signIn, 429: busy, 503: busy };
  return byCode[error.problem.code ?? ""] ?? byStatus[error.status] ?? error.problem.detail ?? other;
}
