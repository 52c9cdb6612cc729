import type { Confirmation } from "./catalog";

/** Every script is served from the server's root or its assets folder, also behind a path prefix. */
const serverRoot = (document.currentScript as HTMLScriptElement).src.replace(/(assets\/)?[^/?]*(\?.*)?$/, "");

export const serverUrl = (path: string): string => serverRoot + path.replace(/^\//, "");

interface Problem {
  code?: string;
  title?: string;
  detail?: string;
  confirmation?: Confirmation;
}

/** A refused request; status 0 means that the server was not reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly problem: Problem,
  ) {
    super(
      problem.detail ?? problem.title ?? (status ? `HTTP ${status}` : "The server could not be reached."),
    );
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

export type Method = "GET" | "POST" | "PATCH" | "DELETE";

export const bearer = (token: string): HeadersInit => ({ authorization: `Bearer ${token}` });

/** Sends a file as it is, and any other body as JSON. */
export async function request<T>(
  method: Method,
  path: string,
  body?: object,
  extraHeaders?: HeadersInit,
): Promise<T> {
  const isFile = body instanceof Blob;
  const headers = new Headers(extraHeaders);
  if (body) headers.set("content-type", isFile ? "application/octet-stream" : "application/json");

  let response: Response;
  try {
    response = await fetch(serverUrl(path), { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new ApiError(0, {});
  }
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => ({})));
  if (response.status === 204) return undefined as T;
  return response.json().catch(() => Promise.reject(new ApiError(0, {})));
}
