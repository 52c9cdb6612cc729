import { Sparkles } from "lucide";
import { Icon } from "../../shared/Icon";
import { options } from "../options";
import { conversation } from "../state/conversation";
import type { Site } from "../state/site";
import { t } from "../text";
import { Loading } from "./Problem";
import { Replies } from "./Replies";
import { TurnView } from "./TurnView";
import { useFollowEnd } from "./useFollowEnd";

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
            site={site}
          />
        ))}
      </div>
    </div>
  );
}
