// The parts of OpenAPI 3.1 that the reference shows, and how they are read.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  const?: unknown;
  enum?: unknown[];
  default?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
}

export interface Payload {
  $ref?: string;
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

export interface Operation {
  method: string;
  path: string;
  summary?: string;
  description?: string;
  tags?: string[];
  security?: Record<string, unknown>[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema?: Schema }[];
  requestBody?: Payload;
  responses?: Record<string, Payload>;
}

export interface Spec {
  info: { title: string; version: string; description?: string };
  tags?: { name: string }[];
  security?: Operation["security"];
  paths: Record<string, Record<string, unknown> & Pick<Operation, "parameters">>;
  components?: { schemas?: Record<string, Schema> };
}

export interface Field {
  name: string;
  schema: Schema;
  required?: boolean;
  description?: string;
}

const FIRST_TAGS = "guests tasks ws threads confirmations orders products preferences me site admin".split(
  " ",
);
const METHODS = ["get", "post", "put", "patch", "delete"];

export const refName = (ref: string): string => ref.split("/").at(-1) ?? ref;
export const anchor = (kind: string, name: string): string => `${kind}-${name}`.replace(/[^\w]+/g, "-");
export const alternatives = (schema: Schema): Schema[] => schema.oneOf ?? schema.anyOf ?? [];

export function lookUp<T>(spec: Spec, ref: string): T | undefined {
  const steps = ref.split("/").slice(1);
  return steps.reduce<unknown>(
    (node, step) => (node as Record<string, unknown> | undefined)?.[step],
    spec,
  ) as T;
}

/** In the document's order of tags, or else in the order in which an integrator needs them. */
export function operationsByTag(spec: Spec): [string, Operation[]][] {
  const order = spec.tags?.map(({ name }) => name) ?? FIRST_TAGS;
  const groups = new Map<string, Operation[]>(order.map((tag) => [tag, []]));
  for (const [path, item] of Object.entries(spec.paths)) {
    for (const method of METHODS.filter((name) => name in item)) {
      const operation = { security: spec.security, ...(item[method] as Operation), method, path };
      operation.parameters = [...(item.parameters ?? []), ...(operation.parameters ?? [])];
      const tag = operation.tags?.[0] ?? "Routes";
      groups.set(tag, [...(groups.get(tag) ?? []), operation]);
    }
  }
  return [...groups].filter(([, operations]) => operations.length);
}

/** An object's fields, with those that it takes from other schemas. */
export function fieldsOf(spec: Spec, schema: Schema): Field[] {
  const bases = [schema.$ref && lookUp<Schema>(spec, schema.$ref), ...(schema.allOf ?? [])];
  const own = Object.entries(schema.properties ?? {}).map(([name, field]) => ({
    name,
    schema: field,
    required: schema.required?.includes(name),
    description: field.description,
  }));
  return [...own, ...bases.flatMap((base) => (base ? fieldsOf(spec, base) : []))];
}

/** Each kind of event, named by the constant in its `type` field, with the fields that all kinds share. */
export function eventTypes(spec: Spec): { name: string; description?: string; fields: Field[] }[] {
  const event = spec.components?.schemas?.Event ?? {};
  const parts = [event, ...(event.allOf ?? [])].map(
    (part) => (part.$ref && lookUp<Schema>(spec, part.$ref)) || part,
  );
  return parts.flatMap(alternatives).map((variant) => {
    const fields = [...fieldsOf(spec, variant), ...fieldsOf(spec, event)];
    const tag = fields.find(({ name }) => name === "type")?.schema;
    return {
      name: String(tag?.const ?? tag?.enum?.[0]),
      description: variant.description,
      fields: fields.filter(({ name }) => name !== "type"),
    };
  });
}
