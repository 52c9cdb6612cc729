import { bearer, hasStatus, request, type Method } from "../../shared/http";
import { options } from "../options";
import { saved } from "./storage";

let newGuest: Promise<string> | undefined;

/** The shop's token for its customer, or the guest's. Nobody becomes a guest just by looking. */
export const knownToken = (): string | undefined => options.token || saved.guestToken.get();

export async function token(): Promise<string> {
  return (
    knownToken() ??
    (newGuest ??= request<{ token: string }>("POST", "/v1/guests")
      .then((guest) => {
        saved.guestToken.set(guest.token);
        return guest.token;
      })
      .finally(() => (newGuest = undefined)))
  );
}

/** A request as the shopper. A guest whom the server no longer knows starts again as a new one. */
export async function api<T>(method: Method, path: string, body?: object): Promise<T> {
  const used = await token();
  try {
    return await request<T>(method, path, body, bearer(used));
  } catch (error) {
    if (!hasStatus(error, 401) || options.token) throw error;
    if (saved.guestToken.get() === used) saved.guestToken.set(undefined);
    return request<T>(method, path, body, bearer(await token()));
  }
}

/** One of the shopper's lists, which the API serves at /v1/NAME as {NAME: [...]}. */
export async function list<T>(name: "threads" | "orders" | "preferences"): Promise<T[]> {
  return knownToken() ? ((await api<Record<string, T[]>>("GET", `/v1/${name}`))[name] ?? []) : [];
}
