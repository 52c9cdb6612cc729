import { bearer, request, type Method } from "../shared/http";

const KEY_NAME = "cartwright:admin-key";

/** The key lives as long as the tab, and no longer. */
export const adminKey = {
  get: (): string | null => sessionStorage.getItem(KEY_NAME),
  set: (key: string): void => sessionStorage.setItem(KEY_NAME, key),
  clear: (): void => sessionStorage.removeItem(KEY_NAME),
};

export function admin<T>(method: Method, path: string, body?: object, key = adminKey.get()): Promise<T> {
  return request<T>(method, `/v1/admin${path}`, body, bearer(key ?? ""));
}

/** "max_iterations" as "Max iterations". */
export function words(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
