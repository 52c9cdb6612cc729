import { useEffect } from "preact/hooks";
import { ErrorNotice } from "../../shared/Console";
import { useLoad } from "../../shared/useAsync";
import { admin, words } from "../api";
import { Figures } from "../Page";
import type { Import, Report } from "./imports";

const POLL_MS = 500;

export function ImportProgress({ started, onEnded }: { started: Import; onEnded: (job: Import) => void }) {
  const {
    data: job = started,
    error,
    reload,
  } = useLoad(() => admin<Import>("GET", `/imports/${started.id}`));

  // The next poll waits for the last reply, however busy the import keeps the server.
  useEffect(() => {
    if (job.state !== "running") return onEnded(job);
    const timer = setTimeout(reload, POLL_MS);
    return () => clearTimeout(timer);
  }, [job, error]);

  const titles = { running: "Importing into", done: "Imported into", failed: "Could not import into" };
  return (
    <section class="box stack">
      <h2 aria-live="polite">
        {titles[job.state]} {job.shop}
      </h2>
      {job.state === "running" && (
        <>
          <progress aria-label="Import" {...(job.total ? { value: job.done, max: job.total } : {})} />
          <p class="muted">
            {words(job.phase)}: {job.done.toLocaleString()}
            {!!job.total && ` of ${job.total.toLocaleString()}`}
          </p>
        </>
      )}
      <ErrorNotice error={job.error ?? error} />
      {job.report && <ReportView {...job.report} />}
    </section>
  );
}

function ReportView(report: Report) {
  const counted = ["rows", "added", "updated", "unchanged", "removed", "duplicates"] as const;
  return (
    <>
      <Figures
        figures={Object.fromEntries(counted.map((name) => [words(name), report[name].toLocaleString()]))}
      />
      {Object.entries(report.skipped).map(([reason, rows]) => (
        <p class="notice warn">
          {rows.toLocaleString()} skipped: {reason}
        </p>
      ))}
      <ul class="muted">
        {report.examples.map(({ line, reason }) => (
          <li>
            Line {line}: {reason}
          </li>
        ))}
        {report.notes.map((note) => (
          <li>{note}</li>
        ))}
        {report.ignored_columns.length > 0 && <li>Columns left out: {report.ignored_columns.join(", ")}</li>}
      </ul>
    </>
  );
}
