import type { TaskEvent } from "../../shared/events";
import { hasStatus } from "../../shared/http";
import { options } from "../options";
import { followTask } from "./feed";
import { api, knownToken } from "./shopper";
import { saved, type Unsent } from "./storage";
import { applyEvent, isRunning, newTurn, openQuestion, type Turn } from "./turn";

const RETRY_MS = 3000;

interface State {
  threadId?: string;
  turns: Turn[];
  loading?: boolean;
  reconnecting?: boolean;
  error?: unknown;
  /** The latest event that a screen reader should say. */
  news?: string;
}

interface StoredTask {
  task_id: string;
  text: string;
  events: TaskEvent[];
}

/**
 * The thread on screen. Commands go over HTTP, where each has a reply and can be repeated safely;
 * events come back over a socket that is open only while a task runs.
 */
export class Conversation {
  state: State = { turns: [], loading: true };
  onChange?: () => void;
  private following?: { taskId: string; stop: () => void };
  private retryTimer?: number;
  /** Counts changes of thread, so that a late reply for the previous one is dropped. */
  visit = 0;

  get running(): Turn | undefined {
    return this.state.turns.find(isRunning);
  }

  /** Whether a message can be sent now: as a new turn, or as the answer to a waiting one. */
  get listening(): boolean {
    return !this.state.loading && (!this.running || !!openQuestion(this.running));
  }

  /** The country that prices in this thread were last estimated for. */
  get destination(): string | undefined {
    return this.state.turns.flatMap(({ items }) => items).findLast((card) => card.landed)?.landed?.ship_to;
  }

  /** Picks up where the page was before a reload, with a message that was still on its way. */
  restore(): Promise<void> {
    const unsent = saved.unsent.get();
    return this.open(unsent ? unsent.thread_id : saved.threadId.get(), unsent);
  }

  /** Shows a past thread, or with no id a new one. */
  async open(threadId?: string, unsent?: Unsent): Promise<void> {
    const visit = ++this.visit;
    if (!knownToken()) threadId = undefined;
    clearTimeout(this.retryTimer);
    saved.threadId.set(threadId);
    saved.unsent.set(unsent);
    this.update({ threadId, turns: [], loading: !!threadId, error: undefined, news: undefined });

    if (threadId) {
      try {
        const { tasks } = await api<{ tasks: StoredTask[] }>("GET", `/v1/threads/${threadId}`);
        if (visit !== this.visit) return;
        const turns = tasks.map(({ task_id, text, events }) =>
          events.reduce(applyEvent, newTurn({ key: task_id, taskId: task_id, text })),
        );
        this.update({ turns, loading: false });
      } catch (error) {
        if (visit !== this.visit) return;
        if (hasStatus(error, 404)) return this.open(undefined, unsent);
        this.update({ error });
        this.retryTimer = window.setTimeout(() => this.open(threadId, unsent), RETRY_MS);
        return;
      }
    }
    if (unsent) await this.deliver({ ...unsent, thread_id: threadId });
  }

  /** Resolves to false if the text was not taken, so that the caller can give it back to the shopper. */
  async send(text: string, images?: string[]): Promise<boolean> {
    if (!this.listening) return false;
    const question = this.running && openQuestion(this.running);
    if (question) return this.command("answer", { text, question_id: question.question_id });
    // randomUUID is missing on shops served over plain http.
    const request_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    await this.deliver({ request_id, text, images, thread_id: this.state.threadId });
    return true;
  }

  retry(): void {
    const unsent = saved.unsent.get();
    if (unsent) void this.deliver(unsent);
  }

  stop(): void {
    void this.command("cancel");
  }

  private async command(name: "answer" | "cancel", body?: object): Promise<boolean> {
    const taskId = this.running?.taskId;
    if (!taskId) return false;
    this.update({ error: undefined });
    try {
      await api("POST", `/v1/tasks/${taskId}/${name}`, body);
      return true;
    } catch (error) {
      // A conflict means that the task has moved on, which its events will show.
      if (!hasStatus(error, 409)) this.update({ error });
      return false;
    }
  }

  private async deliver(unsent: Unsent): Promise<void> {
    const visit = this.visit;
    const turn = newTurn({ key: unsent.request_id, text: unsent.text, images: unsent.images });
    const show = (latest: Turn[], more?: Partial<State>) =>
      this.update({ ...more, turns: [...this.state.turns.filter((shown) => shown.taskId), ...latest] });

    clearTimeout(this.retryTimer);
    saved.unsent.set(unsent);
    show([turn], { error: undefined });
    try {
      const body = { ...unsent, ship_to: options.shipTo, currency: options.currency };
      const task = await api<{ task_id: string; thread_id: string }>("POST", "/v1/tasks", body);
      if (visit !== this.visit) return;
      saved.threadId.set(task.thread_id);
      saved.unsent.set(undefined);
      const known = this.state.turns.some(({ taskId }) => taskId === task.task_id);
      show(known ? [] : [{ ...turn, taskId: task.task_id }], { threadId: task.thread_id });
    } catch (sendError) {
      if (visit !== this.visit) return;
      if (unsent.thread_id && hasStatus(sendError, 404)) return this.open(undefined, unsent);
      show([{ ...turn, sendError }]);
      if (hasStatus(sendError, 0)) this.retryTimer = window.setTimeout(() => this.retry(), RETRY_MS);
    }
  }

  private receive(event: TaskEvent): void {
    const turns = this.state.turns.map((turn) =>
      turn.taskId === event.task_id ? applyEvent(turn, event) : turn,
    );
    const news = event.type === "task_result" ? event.text : event.type === "ask_user" ? event.question : "";
    this.update({ turns, news });
  }

  private update(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    const { taskId, seq = 0 } = this.running ?? {};
    if (taskId !== this.following?.taskId) {
      this.following?.stop();
      this.following = taskId ? { taskId, stop: this.follow(taskId, seq) } : undefined;
      this.state.reconnecting = false;
    }
    this.onChange?.();
  }

  private follow(taskId: string, after: number): () => void {
    return followTask(taskId, after, {
      event: (event) => this.receive(event),
      connected: (connected) => this.update({ reconnecting: !connected }),
      refused: () => {
        clearTimeout(this.retryTimer);
        this.retryTimer = window.setTimeout(() => this.restore(), RETRY_MS);
      },
    });
  }
}

export const conversation = new Conversation();
