import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PX = 40;
const HEADROOM_PX = 12;

/** The end of the thread, except that a table, a long answer or an order form is shown from its start. */
function restingPoint(scroller: HTMLElement): number {
  const starts = [
    ...scroller.querySelectorAll<HTMLElement>(".turn:last-child :is(.comparison, .answer, .confirmation)"),
  ];
  const end = scroller.scrollHeight - scroller.clientHeight;
  return Math.min(end, ...starts.map((block) => block.offsetTop - HEADROOM_PX));
}

/** Scrolls along as a turn grows, until the shopper scrolls elsewhere or starts to work in it. */
export function useFollowEnd(turnCount: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);

  useLayoutEffect(() => {
    following.current = turnCount > 0;
  }, [turnCount]);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLDivElement;
    const size = () => `${element.scrollHeight} ${element.clientHeight}`;
    let settledSize = size();

    element.onscroll = () => {
      // A change of size scrolls too, and says nothing about what the shopper wants.
      if (size() !== settledSize) return;
      following.current = Math.abs(restingPoint(element) - element.scrollTop) < NEAR_END_PX;
    };
    element.onclick = ({ target }) => {
      if ((target as Element).closest(".turn:not([aria-busy=true]) summary")) following.current = false;
    };
    const observer = new ResizeObserver(() => {
      settledSize = size();
      if (following.current) element.scrollTop = restingPoint(element);
    });
    for (const resized of [element, ...element.children]) observer.observe(resized);
    return () => observer.disconnect();
  }, []);

  return scroller;
}
