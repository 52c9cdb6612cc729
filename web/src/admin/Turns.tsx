import { useState } from "preact/hooks";
import { Table } from "../shared/Console";
import { formatCost, formatDuration, formatTime } from "../shared/format";
import { useLoad } from "../shared/useAsync";
import { admin, words } from "./api";
import { PageHead } from "./Page";

interface TurnRow {
  task_id: string;
  created_at: string;
  text: string;
  status: string;
  stop_reason?: string;
  degraded: boolean;
  duration_ms: number;
  tokens: number;
  cost: number;
  cards: number;
}

const PAGE_SIZE = 50;
const STOP_REASONS = "finished cancelled model_error deadline stalled looping budget max_iterations".split(
  " ",
);

export function Outcome({
  status,
  stop_reason,
  degraded,
}: {
  status: string;
  stop_reason?: string;
  degraded?: boolean;
}) {
  const tone =
    stop_reason === "finished" ? "good" : !stop_reason || stop_reason === "cancelled" ? "muted" : "bad";
  return (
    <span class="row">
      <span class={`badge ${tone}`}>{words(stop_reason ?? status)}</span>
      {degraded && <span class="badge warn">Degraded</span>}
    </span>
  );
}

export function Turns() {
  const [reason, setReason] = useState("");
  /** The last task of each newer page. */
  const [cursors, setCursors] = useState<string[]>([]);
  const loaded = useLoad(() => {
    const query = new URLSearchParams({ limit: String(PAGE_SIZE) });
    if (reason) query.set("stop_reason", reason);
    if (cursors[0]) query.set("before", cursors[0]);
    return admin<{ turns: TurnRow[] }>("GET", `/turns?${query}`);
  }, [reason, cursors]);
  const turns = loaded.data?.turns;
  const lastOfFullPage = turns?.[PAGE_SIZE - 1];

  return (
    <>
      <PageHead title="Turns" about="Newest first. Open one to see each step it took." loaded={loaded}>
        <select
          aria-label="Outcome"
          onChange={(event) => {
            setReason(event.currentTarget.value);
            setCursors([]);
          }}
        >
          <option value="">Any outcome</option>
          {STOP_REASONS.map((name) => (
            <option value={name}>{words(name)}</option>
          ))}
        </select>
      </PageHead>
      {turns?.length === 0 && <p class="empty box">No turns to show.</p>}
      {!!turns?.length && (
        <Table label="Turns" columns={["Message", "Outcome", "When", "Cards#", "Time#", "Tokens#", "Cost#"]}>
          {turns.map((turn) => (
            <tr key={turn.task_id}>
              <td class="roomy">
                <a class="clamp" href={`#turns/${turn.task_id}`}>
                  {turn.text || "(no text)"}
                </a>
              </td>
              <td>
                <Outcome {...turn} />
              </td>
              <td class="tight muted">{formatTime(turn.created_at)}</td>
              <td class="number">{turn.cards}</td>
              <td class="number">{formatDuration(turn.duration_ms)}</td>
              <td class="number">{turn.tokens.toLocaleString()}</td>
              <td class="number">{turn.cost ? formatCost(turn.cost) : "–"}</td>
            </tr>
          ))}
        </Table>
      )}
      <div class="row">
        {cursors.length > 0 && (
          <button class="button" onClick={() => setCursors(cursors.slice(1))}>
            Newer
          </button>
        )}
        {lastOfFullPage && (
          <button class="button" onClick={() => setCursors([lastOfFullPage.task_id, ...cursors])}>
            Older
          </button>
        )}
      </div>
    </>
  );
}
