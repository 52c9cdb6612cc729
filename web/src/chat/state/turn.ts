import type { Card, Confirmation } from "../../shared/catalog";
import type {
  Comparison,
  PreferenceUse,
  Question,
  Source,
  TaskEvent,
  TaskResult,
  ToolStatus,
} from "../../shared/events";

export interface Step {
  call_id: string;
  tool: string;
  status?: ToolStatus;
  summary?: string;
}

/** A shopper's message and all that its task has sent so far. */
export interface Turn {
  key: string;
  text: string;
  images?: string[];
  /** Absent until the server has acknowledged the message. */
  taskId?: string;
  sendError?: unknown;
  seq: number;
  steps: Step[];
  items: Card[];
  answer: string;
  questions: (Question & { reply?: string })[];
  confirmations: Confirmation[];
  sources: Source[];
  comparison?: Comparison;
  guideTitle?: string;
  preferences?: PreferenceUse;
  result?: TaskResult;
}

export function newTurn(known: Pick<Turn, "key" | "text" | "images" | "taskId">): Turn {
  return {
    seq: 0,
    steps: [],
    items: [],
    answer: "",
    questions: [],
    confirmations: [],
    sources: [],
    ...known,
  };
}

export const isRunning = (turn: Turn): boolean => !turn.result && !turn.sendError;

/** The question that the turn is paused on. */
export function openQuestion(turn: Turn): Question | undefined {
  return turn.result ? undefined : turn.questions.findLast((asked) => !asked.closes_turn && !asked.reply);
}

/** Events that were already seen are ignored, so replaying after a reconnect is harmless. */
export function applyEvent(turn: Turn, event: TaskEvent): Turn {
  return event.seq > turn.seq ? { ...turn, ...changes(turn, event), seq: event.seq } : turn;
}

function changes(turn: Turn, event: TaskEvent): Partial<Turn> {
  switch (event.type) {
    case "tool_start":
    case "tool_end": {
      const at = turn.steps.findIndex((step) => step.call_id === event.call_id && !step.status);
      return { steps: at < 0 ? [...turn.steps, event] : turn.steps.with(at, event) };
    }
    case "items_preview":
      return { items: event.items };
    case "summary_delta":
      return { answer: turn.answer + event.text };
    case "summary_reset":
      return { answer: "" };
    case "ask_user":
      return { questions: [...turn.questions, event] };
    case "answered":
      return {
        questions: turn.questions.map((asked) =>
          asked.question_id === event.question_id ? { ...asked, reply: event.text } : asked,
        ),
      };
    case "comparison":
      return { comparison: event };
    case "guide":
      return { guideTitle: event.title };
    case "confirmation":
      return { confirmations: [...turn.confirmations.filter(({ id }) => id !== event.id), event] };
    case "sources":
      return {
        sources: [
          ...turn.sources.filter(({ url }) => !event.sources.some((s) => s.url === url)),
          ...event.sources,
        ],
      };
    case "preferences":
      return { preferences: event };
    case "task_result":
      return { result: event, items: event.items, answer: event.text };
    default:
      return {};
  }
}
