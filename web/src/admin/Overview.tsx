import { useState } from "preact/hooks";
import { Table } from "../shared/Console";
import { formatCost, formatDuration } from "../shared/format";
import { useLoad } from "../shared/useAsync";
import { admin, words } from "./api";
import { Figures, PageHead } from "./Page";
import { Plot } from "./Plot";

interface Day {
  day: string;
  turns: number;
  degraded: number;
  tokens: number;
  cost: number;
  p50_ms: number;
  p95_ms: number;
}

interface Stats {
  days: Day[];
  stop_reasons: Record<string, number>;
}

const PERIODS = [7, 14, 30, 90];
const DAY_MS = 86_400_000;
const count = (value: number) => value.toLocaleString([], { notation: "compact", maximumFractionDigits: 1 });

/** Every day of the period, since a day without turns belongs on a plot too. */
function everyDay(known: Day[], period: number): Day[] {
  return Array.from({ length: period }, (_, index) => {
    const day = new Date(Date.now() - (period - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    const idle = { day, turns: 0, degraded: 0, tokens: 0, cost: 0, p50_ms: 0, p95_ms: 0 };
    return known.find((candidate) => candidate.day === day) ?? idle;
  });
}

export function Overview() {
  const [period, setPeriod] = useState(14);
  const stats = useLoad(() => admin<Stats>("GET", `/stats?days=${period}`), [period]);
  return (
    <>
      <PageHead
        title="Overview"
        about="A turn is the work on one shopper message. Days are in UTC."
        loaded={stats}
      >
        <select
          aria-label="Period"
          value={period}
          onChange={(event) => setPeriod(Number(event.currentTarget.value))}
        >
          {PERIODS.map((days) => (
            <option value={days}>Last {days} days</option>
          ))}
        </select>
      </PageHead>
      {stats.data && (
        <Summary days={everyDay(stats.data.days, period)} stop_reasons={stats.data.stop_reasons} />
      )}
    </>
  );
}

function Summary({ days, stop_reasons }: Stats) {
  type Figure = Exclude<keyof Day, "day">;
  const sum = (figure: Figure) => days.reduce((total, day) => total + day[figure], 0);
  const series = (label: string, figure: Figure, colour = "--accent-text") => ({
    label,
    colour,
    values: days.map((day) => (day.turns ? day[figure] : null)),
  });
  const dates = days.map(({ day }) => day);
  const priced = sum("cost") > 0;

  if (!sum("turns"))
    return <p class="empty box">No turns in this period. Ask the chat something, then refresh.</p>;
  return (
    <>
      <Figures
        figures={{
          Turns: sum("turns").toLocaleString(),
          Degraded: (sum("degraded") / sum("turns")).toLocaleString([], { style: "percent" }),
          Tokens: count(sum("tokens")),
          Spend: priced ? formatCost(sum("cost")) : "–",
        }}
      />
      <div class="plots">
        <Plot
          title="Turns"
          kind="bars"
          days={dates}
          format={count}
          wholeNumbers
          series={[series("All", "turns"), series("Degraded", "degraded", "--amber")]}
        />
        <StopReasons counts={stop_reasons} />
        <Plot
          title="Latency"
          kind="lines"
          days={dates}
          format={formatDuration}
          wholeNumbers
          series={[series("Median", "p50_ms"), series("95th percentile", "p95_ms", "--amber")]}
        />
        <Plot
          title={priced ? "Spend" : "Spend, in tokens"}
          kind="bars"
          days={dates}
          format={priced ? (usd) => formatCost(usd) : count}
          wholeNumbers={!priced}
          series={[priced ? series("Cost", "cost") : series("Tokens", "tokens")]}
        />
      </div>
      <DailyFigures days={days.filter((day) => day.turns).reverse()} />
    </>
  );
}

function StopReasons({ counts }: { counts: Record<string, number> }) {
  const reasons = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return (
    <section class="box stack">
      <h2>Why turns ended</h2>
      {reasons.map(([reason, turns]) => (
        <div class="tally">
          <span>{words(reason)}</span>
          <span
            class={reason === "finished" ? "bar" : "bar unusual"}
            style={{ width: `${(100 * turns) / (reasons[0]?.[1] ?? 1)}%` }}
          />
          <span class="number">{turns.toLocaleString()}</span>
        </div>
      ))}
    </section>
  );
}

function DailyFigures({ days }: { days: Day[] }) {
  return (
    <details>
      <summary>Daily figures</summary>
      <Table
        label="Daily figures"
        columns={["Day", "Turns#", "Degraded#", "Median#", "95th#", "Tokens#", "Cost#"]}
      >
        {days.map((day) => (
          <tr>
            <td class="tight">{day.day}</td>
            <td class="number">{day.turns.toLocaleString()}</td>
            <td class="number">{day.degraded.toLocaleString()}</td>
            <td class="number">{formatDuration(day.p50_ms)}</td>
            <td class="number">{formatDuration(day.p95_ms)}</td>
            <td class="number">{day.tokens.toLocaleString()}</td>
            <td class="number">{formatCost(day.cost)}</td>
          </tr>
        ))}
      </Table>
    </details>
  );
}
