import type { Product } from "../../shared/catalog";
import { admin } from "../api";

export interface Column {
  name: string;
  field?: string;
  sample?: string;
}

export interface Preview {
  format: string;
  columns: Column[];
  fields: string[];
  products: Product[];
  problem?: string;
}

export interface Report {
  rows: number;
  products: number;
  added: number;
  updated: number;
  unchanged: number;
  removed: number;
  duplicates: number;
  skipped: Record<string, number>;
  examples: { line: number; reason: string }[];
  ignored_columns: string[];
  notes: string[];
}

export interface Import {
  id: string;
  shop: string;
  state: "running" | "done" | "failed";
  phase: string;
  done: number;
  total?: number;
  error?: string;
  report?: Report;
}

/**
 * The columns chosen for each field that the operator touched, where "" drops those that were detected.
 * Other fields stay as detected.
 */
export type Corrections = Record<string, string[]>;

/** Fields that many columns can share. */
const SHARED_FIELDS = ["attribute", "option"];

export function correct(
  corrections: Corrections,
  columns: Column[],
  column: Column,
  field: string,
): Corrections {
  const next = { ...corrections };
  if (column.field) {
    const staying = columns.filter((other) => other.field === column.field && other !== column);
    next[column.field] = ["", ...staying.map(({ name }) => name)];
  }
  if (field) next[field] = [...((SHARED_FIELDS.includes(field) && next[field]) || []), column.name];
  return next;
}

export function upload<T>(
  file: File,
  settings: Record<string, string | boolean>,
  corrections: Corrections,
): Promise<T> {
  const query = new URLSearchParams({ filename: file.name });
  for (const [name, value] of Object.entries(settings)) if (value) query.set(name, String(value));
  for (const [field, columns] of Object.entries(corrections)) {
    for (const column of columns) query.append("map", `${field}=${column}`);
  }
  return admin<T>("POST", `/imports?${query}`, file);
}
