import { Heart, Info } from "lucide";
import type { TaskResult } from "../../shared/events";
import { formatCost, formatDuration } from "../../shared/format";
import { Icon } from "../../shared/Icon";
import { Link } from "../../shared/Link";
import { Markdown } from "../../shared/Markdown";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { isRunning, openQuestion, type Turn } from "../state/turn";
import { locale, t } from "../text";
import { Cards } from "./Cards";
import { ComparisonTable } from "./ComparisonTable";
import { ConfirmationCard } from "./ConfirmationCard";
import { Problem } from "./Problem";
import { Replies } from "./Replies";
import { Steps } from "./Steps";

interface Props {
  turn: Turn;
  isLast: boolean;
  canOrder: boolean;
  site?: Site;
}

export function TurnView({ turn, isLast, canOrder, site }: Props) {
  const { result, comparison, items } = turn;
  return (
    <article class="turn stack" aria-busy={isRunning(turn) && !openQuestion(turn)}>
      <div class="said">
        {turn.images?.map((image) => (
          <img src={image} alt={t.photo} />
        ))}
        <p dir="auto">{turn.text}</p>
      </div>
      <Problem error={turn.sendError} onRetry={() => conversation.retry()} />
      <Steps turn={turn} />
      {turn.questions.map(
        (asked) =>
          !asked.closes_turn && (
            <>
              <Markdown text={asked.question} />
              {asked.reply && <p class="said">{asked.reply}</p>}
              {asked === openQuestion(turn) && <Replies texts={asked.options} />}
            </>
          ),
      )}
      {comparison ? (
        <ComparisonTable {...comparison} canOrder={canOrder} />
      ) : (
        items.length > 0 && <Cards cards={items} canOrder={canOrder} />
      )}
      {turn.answer && (
        <div class={turn.guideTitle ? "answer guide box" : "answer"}>
          {turn.guideTitle && <h2>{turn.guideTitle}</h2>}
          <Markdown text={turn.answer} />
        </div>
      )}
      {turn.confirmations.map((confirmation) => (
        <ConfirmationCard key={confirmation.id} snapshot={confirmation} />
      ))}
      {turn.sources.length > 0 && (
        <p class="sources muted row wrap">
          {t.sources}
          {turn.sources.map(({ title, url }) => (
            <Link class="badge clip" href={url}>
              {title || url}
            </Link>
          ))}
        </p>
      )}
      {(["applied", "remembered"] as const).map(
        (use) =>
          !!turn.preferences?.[use].length && (
            <p class="muted row">
              <Icon of={Heart} />
              {t[use] + turn.preferences[use].join(" · ")}
            </p>
          ),
      )}
      {result && <Caveat {...result} rulesOnly={site?.model === false} />}
      {result && site?.show_usage && <Usage {...result} />}
      {result && isLast && <Replies texts={nextMessages(turn)} />}
    </article>
  );
}

function nextMessages({ questions, items, comparison, confirmations }: Turn): string[] {
  const closing = questions.find((asked) => asked.closes_turn);
  if (closing) return closing.options;
  return items.length > 1 && !comparison && !confirmations.length ? [t.compareTwo] : [];
}

function Caveat({ stop_reason, degraded, rulesOnly }: TaskResult & { rulesOnly: boolean }) {
  if (stop_reason === "finished" && !degraded) return null;
  const byReason: Record<string, string> = {
    finished: rulesOnly ? t.rulesOnly : t.degraded,
    model_error: t.degraded,
    cancelled: t.stopped,
  };
  return (
    <p class="caveat muted row">
      <Icon of={Info} />
      {byReason[stop_reason] ?? t.stoppedEarly}
    </p>
  );
}

function Usage({ duration_ms, usage }: TaskResult) {
  const tokens = (usage.input_tokens + usage.output_tokens).toLocaleString(locale);
  return (
    <p class="usage muted">
      {formatDuration(duration_ms)} · {tokens} {t.tokens}
      {usage.cost !== undefined && ` · ${formatCost(usage.cost, locale)}`}
    </p>
  );
}
