import { RefreshCw } from "lucide";
import type { ComponentChildren } from "preact";
import { ErrorNotice } from "../shared/Console";
import { IconButton } from "../shared/Icon";
import type { Loaded } from "../shared/useAsync";

interface Props {
  title: string;
  about: ComponentChildren;
  loaded: Loaded<unknown>;
  /** Filters, shown beside the title. */
  children?: ComponentChildren;
}

/** The top of a page, with the state of its data. */
export function PageHead({ title, about, loaded, children }: Props) {
  return (
    <>
      <div class="page-head row wrap">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted">{about}</p>
        </div>
        {children}
        <IconButton of={RefreshCw} label="Refresh" onClick={loaded.reload} />
      </div>
      <ErrorNotice error={loaded.error} />
      {!loaded.data && !loaded.error && <span class="spinner" role="status" aria-label="Loading" />}
    </>
  );
}

export function Figures({ figures }: { figures: Record<string, string> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div class="box">
          <dt class="muted">{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
