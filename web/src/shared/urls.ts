import { serverUrl } from "./http";

/** The address if it is safe to link to or load: http(s), or a path on the server. */
export function safeUrl(url: string | undefined): string | undefined {
  if (url && /^\/[^/\\]/.test(url)) return serverUrl(url);
  return url && /^https?:\/\//i.test(url) ? url : undefined;
}

export const NEW_TAB = { target: "_blank", rel: "noopener noreferrer" };
