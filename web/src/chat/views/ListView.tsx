import type { ComponentChildren } from "preact";
import type { Loaded } from "../../shared/useAsync";
import { Loading, Problem } from "./Problem";

interface Props {
  title: string;
  empty: string;
  loaded: Loaded<unknown[]>;
  children: ComponentChildren;
}

/** A page of the shopper's own things, with its loading, empty and failed states. */
export function ListView({ title, empty, loaded, children }: Props) {
  return (
    <div class="scroller" tabindex={0} role="group" aria-label={title}>
      <div class="column list stack">
        <h2>{title}</h2>
        <Problem error={loaded.error} onRetry={loaded.reload} />
        {!loaded.data && !loaded.error && <Loading />}
        {loaded.data?.length === 0 && <p class="empty box">{empty}</p>}
        {children}
      </div>
    </div>
  );
}
