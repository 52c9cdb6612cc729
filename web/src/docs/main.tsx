import { render, type ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Brand, ErrorNotice } from "../shared/Console";
import { request, serverUrl } from "../shared/http";
import { useLoad } from "../shared/useAsync";
import { anchor, eventTypes, operationsByTag, type Spec } from "./openapi";
import { Method, operationAnchor, OperationView } from "./OperationView";
import { Fields, Prose, SchemaView } from "./SchemaView";
import "./docs.css";

interface Entry {
  id: string;
  /** What the filter looks in. */
  keywords: string;
  label: ComponentChildren;
  body: ComponentChildren;
}

interface Section {
  title: string;
  about?: string;
  entries: Entry[];
}

const ABOUT_EVENTS =
  "A task sends the same events on the WebSocket and as server-sent events. " +
  "The heading of each is the value of its `type` field.";

function named(
  kind: string,
  name: string,
  description: string | undefined,
  content: ComponentChildren,
): Entry {
  const id = anchor(kind, name);
  const body = (
    <article class="box stack" id={id}>
      <h3>
        <code>{name}</code>
      </h3>
      <Prose text={description} />
      {content}
    </article>
  );
  return { id, keywords: name, label: name, body };
}

function sectionsOf(spec: Spec): Section[] {
  const routes = operationsByTag(spec).map(([title, operations]) => ({
    title,
    entries: operations.map((operation) => ({
      id: operationAnchor(operation),
      keywords: `${operation.method} ${operation.path} ${operation.summary ?? ""}`,
      label: [<Method {...operation} />, operation.path],
      body: <OperationView spec={spec} operation={operation} />,
    })),
  }));
  const events = eventTypes(spec).map(({ name, description, fields }) =>
    named("event", name, description, <Fields fields={fields} />),
  );
  const schemas = Object.entries(spec.components?.schemas ?? {}).map(([name, schema]) =>
    named("schema", name, schema.description, <SchemaView spec={spec} schema={schema} />),
  );
  return [
    ...routes,
    { title: "Events", about: ABOUT_EVENTS, entries: events },
    { title: "Schemas", entries: schemas },
  ];
}

function Contents({ sections }: { sections: Section[] }) {
  const [filter, setFilter] = useState("");
  const matches = ({ keywords }: Entry) => keywords.toLowerCase().includes(filter.trim().toLowerCase());
  const matching = sections.filter(({ entries }) => entries.some(matches));
  return (
    <nav class="menu">
      <Brand page="API reference" />
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter routes and types"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <div class="contents">
        {matching.map(({ title, entries }) => (
          <>
            <p class="group muted">{title}</p>
            {entries.filter(matches).map(({ id, label }) => (
              <a class="nav-item" href={`#${id}`}>
                {label}
              </a>
            ))}
          </>
        ))}
        {filter && !matching.length && <p class="group muted">Nothing matches</p>}
      </div>
    </nav>
  );
}

function Reference() {
  const { data: spec, error } = useLoad(() => request<Spec>("GET", "/openapi.json"));
  const sections = spec ? sectionsOf(spec) : [];
  // The browser looked for the address's anchor before there was a page to find it in.
  useEffect(() => document.getElementById(location.hash.slice(1))?.scrollIntoView(), [spec]);

  return (
    <div class="console">
      <Contents sections={sections} />
      <main class="stack">
        <div class="row wrap">
          <h1>{spec?.info.title ?? "API reference"}</h1>
          {spec && <span class="badge muted">{spec.info.version}</span>}
          <span class="grow" />
          <a class="button" href={serverUrl("/openapi.json")}>
            openapi.json
          </a>
        </div>
        <ErrorNotice error={error} />
        <Prose text={spec?.info.description} />
        {sections.map(({ title, about, entries }) => (
          <section class="stack">
            <h2>{title}</h2>
            <Prose text={about} />
            {entries.map(({ body }) => body)}
          </section>
        ))}
      </main>
    </div>
  );
}

document.body.className = "theme";
render(<Reference />, document.body.appendChild(document.createElement("div")));
