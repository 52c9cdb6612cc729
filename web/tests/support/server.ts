import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { ScriptedModel } from "./model";

export const ADMIN_KEY = "admin-key-for-browser-tests";
export const CUSTOMER_SECRET = "customer-secret-for-browser-tests-0123456789";

export type Server = Awaited<ReturnType<typeof startServer>>;

/** Runs `cartwright demo` on a fresh data folder, with a scripted model and the pages in dist/. */
export async function startServer(settings: Record<string, string> = {}) {
  const binary = process.env.CARTWRIGHT_BIN;
  assert(binary, "Set CARTWRIGHT_BIN to the cartwright binary");
  const model = await new ScriptedModel().start();
  const folder = await mkdtemp(join(tmpdir(), "cartwright-web-"));

  const ours = {
    DATA_DIR: folder,
    LISTEN: "127.0.0.1:0",
    ADMIN_KEY,
    AUTH__CUSTOMER_SECRET: CUSTOMER_SECRET,
    EMBEDDING__MODEL: "off",
    MODEL__NAME: "scripted",
    MODEL__BASE_URL: model.url,
    LIMITS__TURNS_PER_MINUTE: "0",
    LIMITS__GUESTS_PER_MINUTE: "0",
    LIMITS__REQUESTS_PER_MINUTE: "0",
    SITE__WEB_DIR: join(import.meta.dirname, "../../dist"),
    ...settings,
  };
  const env = Object.fromEntries(Object.entries(ours).map(([name, value]) => [`CARTWRIGHT_${name}`, value]));
  const child = spawn(resolve(binary), ["demo"], { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  child.stderr.on("data", (chunk) => (log += chunk));
  process.on("exit", () => child.kill("SIGKILL"));
  const exited = once(child, "close");

  const url = await new Promise<string>((ready, failed) => {
    createInterface(child.stdout).on("line", (line) => {
      const address = /http:\/\/[\d.]+:\d+/.exec(line);
      if (address) ready(address[0]);
    });
    exited.then(() => failed(new Error(`cartwright demo exited:\n${log}`)), failed);
  });

  /** A request that must succeed. A string body is sent as it is. */
  async function api(method: string, path: string, token?: string, body?: object | string) {
    const response = await fetch(url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(typeof body === "object" && { "content-type": "application/json" }),
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    assert(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  }

  return {
    url,
    model,
    api,
    newGuest: async (): Promise<string> => (await api("POST", "/v1/guests")).token,
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
