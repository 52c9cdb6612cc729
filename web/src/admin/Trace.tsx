import { ShieldCheck, Sparkles, User, Wrench } from "lucide";
import type { TaskResult } from "../shared/events";
import { formatCost, formatDuration } from "../shared/format";
import { Icon } from "../shared/Icon";
import { useInterval, useLoad } from "../shared/useAsync";
import { admin, words } from "./api";
import { Figures, PageHead } from "./Page";
import { ProductTable } from "./ProductTable";
import { Outcome } from "./Turns";

const ICONS = { model: Sparkles, tool: Wrench, guard: ShieldCheck, shopper: User };
const POLL_MS = 2000;
const SHORT_DETAIL_CHARS = 240;

interface Step {
  at_ms: number;
  kind: keyof typeof ICONS;
  name: string;
  detail: string;
  duration_ms?: number;
}

interface TurnTrace {
  text: string;
  status: string;
  steps: Step[];
  result?: TaskResult;
}

export function Trace({ taskId }: { taskId: string }) {
  const loaded = useLoad(() => admin<TurnTrace>("GET", `/turns/${encodeURIComponent(taskId)}`));
  const trace = loaded.data;
  const result = trace?.result;
  useInterval(loaded.reload, POLL_MS, !!trace && trace.status !== "done");

  return (
    <>
      <a href="#turns">← All turns</a>
      <PageHead title="Turn" about={<code>{taskId}</code>} loaded={loaded}>
        {trace && <Outcome status={trace.status} {...result} />}
      </PageHead>
      {trace && <Quote title="The shopper wrote" text={trace.text} />}
      {result && (
        <Figures
          figures={{
            Time: formatDuration(result.duration_ms),
            "Model calls": String(result.usage.model_calls),
            "Tokens in / out": `${result.usage.input_tokens.toLocaleString()} / ${result.usage.output_tokens.toLocaleString()}`,
            "Cached tokens": result.usage.cached_tokens.toLocaleString(),
            Cost: result.usage.cost === undefined ? "–" : formatCost(result.usage.cost),
          }}
        />
      )}
      {trace && <Timeline steps={trace.steps} />}
      {result && <Quote title="The answer" text={result.text} />}
      {!!result?.items.length && <ProductTable label="Cards shown" products={result.items} />}
    </>
  );
}

function Quote({ title, text }: { title: string; text: string }) {
  return (
    <section class="box">
      <h2 class="muted">{title}</h2>
      <p class="verbatim">{text}</p>
    </section>
  );
}

function Timeline({ steps }: { steps: Step[] }) {
  const end = Math.max(1, ...steps.map((step) => step.at_ms + (step.duration_ms ?? 0)));
  const share = (ms: number) => `${(100 * ms) / end}%`;
  return (
    <section class="box stack">
      <h2>Timeline</h2>
      <ol class="timeline">
        {steps.map(({ at_ms, kind, name, detail, duration_ms }) => (
          <li class={kind}>
            <span class="number muted">{formatDuration(at_ms)}</span>
            <div>
              <p class="row">
                <span class="badge row">
                  <Icon of={ICONS[kind]} />
                  {words(kind)}
                </span>
                <strong>{name}</strong>
                {duration_ms !== undefined && <span class="muted tight">{formatDuration(duration_ms)}</span>}
              </p>
              <Detail text={detail} />
            </div>
            <span class="track">
              <span class="bar" style={{ left: share(at_ms), width: share(duration_ms ?? 0) }} />
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Detail({ text }: { text: string }) {
  const whole = <p class="verbatim muted">{text}</p>;
  if (text.length <= SHORT_DETAIL_CHARS) return whole;
  return (
    <details class="muted">
      <summary>{text.slice(0, SHORT_DETAIL_CHARS / 2)}…</summary>
      {whole}
    </details>
  );
}
