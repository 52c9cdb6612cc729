import { serverUrl } from "../../shared/http";
import { options } from "../options";

/** The customer named by the shop's token, or nobody for a guest. */
export function customer(): string {
  try {
    const claims = options.token?.split(".")[1] ?? "";
    return String(JSON.parse(atob(claims.replaceAll("-", "+").replaceAll("_", "/"))).sub);
  } catch {
    return "";
  }
}

/** A stored value, apart for each server and customer. Where storage is blocked or full it lasts until a reload. */
function stored<T>(area: "localStorage" | "sessionStorage", name: string) {
  const unsaved = new Map<string, T | undefined>();
  const key = () => `cartwright:${serverUrl("")}:${customer()}:${name}`;
  return {
    get(): T | undefined {
      if (unsaved.has(key())) return unsaved.get(key());
      try {
        return JSON.parse(window[area].getItem(key()) ?? "");
      } catch {
        return undefined;
      }
    },
    set(value: T | undefined): void {
      try {
        window[area].removeItem(key());
        if (value !== undefined) window[area].setItem(key(), JSON.stringify(value));
        unsaved.delete(key());
      } catch {
        unsaved.set(key(), value);
      }
    },
  };
}

/** A message that the server has not yet acknowledged. */
export interface Unsent {
  request_id: string;
  text: string;
  images?: string[];
  thread_id?: string;
}

export const saved = {
  guestToken: stored<string>("localStorage", "token"),
  threadId: stored<string>("localStorage", "thread"),
  language: stored<string>("localStorage", "language"),
  unsent: stored<Unsent>("sessionStorage", "unsent"),
  draft: stored<string>("sessionStorage", "draft"),
  open: stored<boolean>("sessionStorage", "open"),
};
