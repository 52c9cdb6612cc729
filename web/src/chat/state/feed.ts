import ReconnectingWebSocket from "partysocket/ws";
import type { TaskEvent } from "../../shared/events";
import { serverUrl } from "../../shared/http";
import { token } from "./shopper";

const HEARTBEAT_MS = 10_000;

type Frame = TaskEvent | { type: "ready" | "pong" } | { type: "error"; code: string };

interface Listener {
  event(event: TaskEvent): void;
  connected(connected: boolean): void;
  /** The token or the task is no longer known to the server. */
  refused(): void;
}

/** Follows one task's events over a socket that reconnects, and resumes after the last event seen. */
export function followTask(taskId: string, after: number, listener: Listener): () => void {
  const socket = new ReconnectingWebSocket(serverUrl("/v1/ws").replace(/^http/, "ws"), [], {
    minReconnectionDelay: 400 + Math.random() * 400,
    maxReconnectionDelay: 8000,
    maxEnqueuedMessages: 0,
  });
  const send = (frame: object) => socket.send(JSON.stringify(frame));
  const reconnect = () => socket.reconnect();
  let heard = true;

  socket.onopen = () => token().then((token) => send({ type: "auth", token }), listener.refused);
  socket.onclose = () => listener.connected(false);
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(data) as Frame;
    heard = true;
    if (frame.type === "ready") {
      listener.connected(true);
      send({ type: "resume", task_id: taskId, after });
    } else if (frame.type === "error") {
      if (frame.code === "unauthorized" || frame.code === "not_found") listener.refused();
      // Anything else is passing: leave it to the next heartbeat to start over.
      else heard = false;
    } else if ("seq" in frame) {
      after = frame.seq;
      listener.event(frame);
    }
  };

  // A phone that changes network leaves a socket that looks open and is dead.
  const heartbeat = setInterval(() => {
    if (socket.readyState !== WebSocket.OPEN) return;
    if (heard) send({ type: "ping" });
    else reconnect();
    heard = !heard;
  }, HEARTBEAT_MS);
  addEventListener("online", reconnect);

  return () => {
    clearInterval(heartbeat);
    removeEventListener("online", reconnect);
    socket.onopen = socket.onclose = socket.onmessage = null;
    socket.close();
  };
}
