import { Check, Info } from "lucide";
import { Icon } from "../../shared/Icon";
import { isRunning, openQuestion, type Step, type Turn } from "../state/turn";
import { t } from "../text";

const label = ({ tool }: Step) => (t.tools as Record<string, string>)[tool] ?? tool;

/** What the assistant is doing now, which opens to what each tool found. */
export function Steps({ turn }: { turn: Turn }) {
  const running = isRunning(turn);
  if (!running && !turn.steps.length) return null;

  const waiting = openQuestion(turn);
  const current = turn.steps.findLast((step) => !step.status);
  const activity = waiting ? t.waiting : current ? `${label(current)}…` : t.working;
  return (
    <details class="steps muted">
      <summary>
        {running && !waiting && <span class="spinner" />}
        {running ? activity : t.steps(turn.steps.length)}
      </summary>
      <ol>
        {turn.steps.map((step) => (
          <li>
            {running && !step.status ? (
              <span class="spinner" />
            ) : (
              <Icon of={step.status === "ok" ? Check : Info} />
            )}
            <p>
              <strong>{label(step)}</strong>
              {step.status && step.status !== "ok" && ` (${t.failed})`} {step.summary}
            </p>
          </li>
        ))}
      </ol>
    </details>
  );
}
