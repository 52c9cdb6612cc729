import { serverUrl } from "../shared/http";
import { anchor, fieldsOf, lookUp, type Operation, type Payload, type Spec } from "./openapi";
import { Fields, Prose, SchemaView, typeOf } from "./SchemaView";

export const operationAnchor = ({ method, path }: Operation): string => anchor(method, path);

export const Method = ({ method }: Operation) => (
  <span class={`method ${method}`}>{method.toUpperCase()}</span>
);

const credential = ({ security }: Operation) => Object.keys(security?.[0] ?? {})[0];

/** A command to start from. Words in capitals are the reader's to fill in. */
function curl(spec: Spec, operation: Operation): string {
  const { method, path, parameters = [], requestBody } = operation;
  const query = parameters
    .filter((parameter) => parameter.in === "query" && parameter.required)
    .map(({ name }) => `${name}=${name.toUpperCase()}`)
    .join("&");
  const url =
    serverUrl(path.replace(/\{(\w+)\}/g, (_, name: string) => name.toUpperCase())) + (query && `?${query}`);
  const lines = [`curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}'${url}'`];

  const scheme = credential(operation);
  if (scheme) lines.push(`-H "Authorization: Bearer $${/admin/i.test(scheme) ? "ADMIN_KEY" : "TOKEN"}"`);
  const json = requestBody?.content?.["application/json"]?.schema;
  if (json) {
    const required = fieldsOf(spec, json).filter((field) => field.required);
    const body = required.map(({ name, schema }) => [name, schema.type === "boolean" || name.toUpperCase()]);
    lines.push(`--json '${JSON.stringify(Object.fromEntries(body))}'`);
  } else if (requestBody) {
    lines.push("--data-binary @FILE");
  }
  return lines.join(" \\\n  ");
}

export function OperationView({ spec, operation }: { spec: Spec; operation: Operation }) {
  const { path, summary, description, parameters = [], requestBody, responses = {} } = operation;
  const contents = (payload?: Payload) => Object.entries(payload?.content ?? {});
  return (
    <article class="box stack" id={operationAnchor(operation)}>
      <h3 class="row wrap">
        <Method {...operation} />
        <code class="grow">{path}</code>
        {credential(operation) && <span class="badge muted">Bearer: {credential(operation)}</span>}
      </h3>
      <Prose text={summary} />
      {description !== summary && <Prose text={description} />}
      <pre tabindex={0}>
        <code>{curl(spec, operation)}</code>
      </pre>
      {parameters.length > 0 && <h4>Parameters</h4>}
      <Fields fields={parameters.map((parameter) => ({ schema: {}, ...parameter }))} />
      {contents(requestBody).map(([mediaType, { schema = {} }]) => (
        <>
          <h4>Body: {mediaType}</h4>
          <SchemaView spec={spec} schema={schema} />
        </>
      ))}
      <h4>Responses</h4>
      <dl class="fields responses">
        {Object.entries(responses).map(([status, stated]) => {
          const response = (stated.$ref && lookUp<Payload>(spec, stated.$ref)) || stated;
          return (
            <div>
              <dt>
                <span class={`badge ${status < "400" ? "good" : "muted"}`}>{status}</span>
              </dt>
              <dd class="row wrap">
                {contents(response).map(([mediaType, { schema }]) => (
                  <code class="type">
                    {schema && mediaType.endsWith("json") ? typeOf(schema) : mediaType}
                  </code>
                ))}
                <Prose text={response.description} />
              </dd>
            </div>
          );
        })}
      </dl>
    </article>
  );
}
