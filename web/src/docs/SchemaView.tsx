import type { ComponentChildren } from "preact";
import { Markdown } from "../shared/Markdown";
import { alternatives, anchor, fieldsOf, refName, type Field, type Schema, type Spec } from "./openapi";

export const Prose = ({ text }: { text?: string }) =>
  text ? <Markdown text={text.replace(/(?<=\S)\n(?=[a-z`(])/gi, " ")} /> : null;

const joined = (parts: ComponentChildren[], separator: string) =>
  parts.flatMap((part, index) => (index ? [separator, part] : [part]));

/** A schema in one line, with links to the named schemas in it. */
export function typeOf(schema: Schema): ComponentChildren {
  const { $ref, items, properties, additionalProperties: values } = schema;
  if ($ref) return <a href={`#${anchor("schema", refName($ref))}`}>{refName($ref)}</a>;
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (alternatives(schema).length) return joined(alternatives(schema).map(typeOf), " | ");
  if (schema.allOf) return joined(schema.allOf.map(typeOf), " & ");
  if (items) return ["[", typeOf(items), "]"];
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, ": ", typeOf(field)]);
    return ["{ ", joined(fields, ", "), " }"];
  }
  if (typeof values === "object") return ["{ name: ", typeOf(values), " }"];
  const type = [schema.type ?? "any"].flat().join(" | ");
  return type === "string" && schema.format ? `string (${schema.format})` : type;
}

export function Fields({ fields }: { fields: Field[] }) {
  if (!fields.length) return null;
  return (
    <dl class="fields">
      {fields
        .toSorted((a, b) => Number(!a.required) - Number(!b.required))
        .map(({ name, schema, required, description }) => (
          <div>
            <dt>
              <code>{name}</code> {!required && <span class="muted">optional</span>}
            </dt>
            <dd>
              <code class="type">{typeOf(schema)}</code>
              {schema.default != null && <span class="muted"> default {JSON.stringify(schema.default)}</span>}
              <Prose text={description} />
            </dd>
          </div>
        ))}
    </dl>
  );
}

export function SchemaView({ spec, schema }: { spec: Spec; schema: Schema }) {
  const fields = fieldsOf(spec, schema);
  const choices = alternatives(schema);
  return (
    <>
      <Fields fields={fields} />
      {choices.length > 0 && (
        <ul class="fields" aria-label="One of">
          {choices.map((choice) => (
            <li>
              <code class="type">{typeOf(choice)}</code>
              <Prose text={choice.description} />
            </li>
          ))}
        </ul>
      )}
      {!fields.length && !choices.length && <code class="type">{typeOf(schema)}</code>}
    </>
  );
}
