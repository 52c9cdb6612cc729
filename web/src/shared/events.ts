import type { Card, Confirmation } from "./catalog";

export interface Question {
  question_id: string;
  question: string;
  options: string[];
  closes_turn: boolean;
}

export interface Comparison {
  items: Card[];
  rows: { name: string; values: (string | null)[]; differs: boolean }[];
}

export interface Source {
  title: string;
  url: string;
}

export interface PreferenceUse {
  applied: string[];
  remembered: string[];
}

export interface TaskResult {
  text: string;
  items: Card[];
  stop_reason: string;
  terminal_tool?: string;
  degraded: boolean;
  duration_ms: number;
  usage: {
    model_calls: number;
    input_tokens: number;
    cached_tokens: number;
    output_tokens: number;
    cost?: number;
  };
}

export type ToolStatus = "ok" | "error" | "refused";

export type TaskEvent = { task_id: string; thread_id: string; seq: number } & (
  | { type: "task_accepted"; request_id?: string }
  | { type: "tool_start"; call_id: string; tool: string }
  | { type: "tool_end"; call_id: string; tool: string; status: ToolStatus; summary: string }
  | { type: "items_preview"; items: Card[] }
  | { type: "summary_delta"; text: string }
  | { type: "summary_reset" }
  | ({ type: "ask_user" } & Question)
  | { type: "answered"; question_id: string; text: string }
  | ({ type: "comparison" } & Comparison)
  | { type: "guide"; title: string }
  | ({ type: "confirmation" } & Confirmation)
  | { type: "sources"; sources: Source[] }
  | ({ type: "preferences" } & PreferenceUse)
  | ({ type: "task_result" } & TaskResult)
);
