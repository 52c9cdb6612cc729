import { Sparkles } from "lucide";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../../shared/Icon";
import { options } from "../options";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { t } from "../text";
import { Loading } from "./Problem";
import { Replies } from "./Replies";
import { TurnView } from "./TurnView";

const NEAR_END_PX = 40;

/** Keeps the end in view as the answer grows, until the shopper scrolls up or opens something to read it. */
function useFollowEnd(turnCount: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);

  useLayoutEffect(() => {
    following.current = turnCount > 0;
  }, [turnCount]);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLDivElement;
    let lastTop = 0;
    element.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) following.current = true;
      else if (scrollTop < lastTop) following.current = false;
      lastTop = scrollTop;
    };
    element.onclick = ({ target }) => {
      if (!conversation.running && (target as Element).closest("summary")) following.current = false;
    };
    const observer = new ResizeObserver(
      () => following.current && (element.scrollTop = element.scrollHeight),
    );
    for (const resized of [element, ...element.children]) observer.observe(resized);
    return () => observer.disconnect();
  }, []);

  return scroller;
}

export function Thread({ site }: { site?: Site }) {
  const { turns, loading } = conversation.state;
  const scroller = useFollowEnd(turns.length);
  // "The second one" means a card of the last answer that had any.
  const withCurrentCards = turns.findLast((turn) => turn.items.length);

  return (
    <div class="scroller" ref={scroller} tabindex={0} role="group" aria-label={t.conversation}>
      <div class="column thread">
        {loading && <Loading />}
        {!loading && !turns.length && (
          <div class="welcome stack">
            <span class="mark">
              <Icon of={Sparkles} />
            </span>
            <h2>{options.greeting ?? site?.greeting ?? t.greeting}</h2>
            <p>{t.intro}</p>
            <Replies texts={site?.suggestions ?? []} />
          </div>
        )}
        {turns.map((turn) => (
          <TurnView
            key={turn.key}
            turn={turn}
            isLast={turn === turns.at(-1)}
            canOrder={turn === withCurrentCards && !conversation.running}
            showUsage={site?.show_usage}
          />
        ))}
      </div>
    </div>
  );
}
