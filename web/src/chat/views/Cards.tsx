import { ChevronLeft, ChevronRight } from "lucide";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Card } from "../../shared/catalog";
import { IconButton } from "../../shared/Icon";
import { t } from "../text";
import { ProductCard } from "./ProductCard";

/** One row that scrolls sideways, so that the answer below stays in view however many cards there are. */
export function Cards({ cards, canOrder }: { cards: Card[]; canOrder: boolean }) {
  const row = useRef<HTMLOListElement>(null);
  const [moreBefore, setMoreBefore] = useState(false);
  const [moreAfter, setMoreAfter] = useState(false);

  useLayoutEffect(() => {
    const element = row.current as HTMLOListElement;
    const measure = () => {
      setMoreBefore(element.scrollLeft > 8);
      setMoreAfter(element.scrollWidth - element.scrollLeft - element.clientWidth > 8);
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.onscroll = measure;
    return () => observer.disconnect();
  }, [cards.length]);

  const page = (direction: number) => row.current?.scrollBy(direction * row.current.clientWidth * 0.7, 0);
  return (
    <div class="cards">
      <ol ref={row} tabindex={0} aria-label={t.products}>
        {cards.map((card, index) => (
          <ProductCard key={card.id} card={card} index={index} canOrder={canOrder} />
        ))}
      </ol>
      {moreBefore && (
        <IconButton of={ChevronLeft} class="before" label={t.previous} onClick={() => page(-1)} />
      )}
      {moreAfter && <IconButton of={ChevronRight} class="after" label={t.next} onClick={() => page(1)} />}
    </div>
  );
}
