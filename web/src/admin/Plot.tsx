import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

const HEIGHT = 200;
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
).flat();
const FONT = "12px Inter, system-ui, sans-serif";

interface Props {
  title: string;
  days: string[];
  /** Each colour is the name of a CSS variable. */
  series: { label: string; values: (number | null)[]; colour: string }[];
  kind: "bars" | "lines";
  format: (value: number) => string;
  wholeNumbers?: boolean;
}

/** A canvas cannot read CSS variables, so each is resolved for the current theme on the plot's own element. */
function resolveColour(element: HTMLElement, variable: string): string {
  element.style.outlineColor = `var(${variable})`;
  return getComputedStyle(element).outlineColor;
}

function draw(element: HTMLElement, { days, series, kind, format, wholeNumbers }: Props): uPlot {
  const colour = (variable: string) => () => resolveColour(element, variable);
  const dayLabel = (index: number) => {
    const day = days[index];
    return day
      ? new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" })
      : "";
  };
  const axis = { stroke: colour("--muted"), font: FONT, ticks: { show: false } };

  return new uPlot(
    {
      width: element.clientWidth,
      height: HEIGHT,
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: [-0.6, days.length - 0.4] },
        y: { range: (_plot, _min, max) => [0, (max || 1) * 1.15] },
      },
      axes: [
        {
          ...axis,
          grid: { show: false },
          size: 30,
          space: 64,
          incrs: WHOLE_STEPS,
          values: (_, at) => at.map(dayLabel),
        },
        {
          ...axis,
          size: 60,
          grid: { stroke: colour("--line"), width: 1 },
          incrs: wholeNumbers ? WHOLE_STEPS : undefined,
          values: (_, at) => at.map(format),
        },
      ],
      series: [
        { label: "Day", value: (_, index) => dayLabel(index) || "–" },
        ...series.map((one): uPlot.Series => ({
          label: one.label,
          stroke: colour(one.colour),
          value: (_, value) => (value == null ? "–" : format(value)),
          ...(kind === "bars"
            ? {
                fill: colour(one.colour),
                width: 0,
                paths: uPlot.paths.bars?.({ size: [0.65, 32] }),
                points: { show: false },
              }
            : { width: 2, points: { show: true, size: 6, fill: colour(one.colour) } }),
        })),
      ],
    },
    [days.map((_, index) => index), ...series.map(({ values }) => values)],
    element,
  );
}

export function Plot(props: Props) {
  const container = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const element = container.current as HTMLDivElement;
    const plot = draw(element, props);
    const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    const theme = matchMedia("(prefers-color-scheme: dark)");
    observer.observe(element);
    theme.onchange = () => plot.redraw();
    return () => {
      theme.onchange = null;
      observer.disconnect();
      plot.destroy();
    };
  }, [props]);

  return (
    <section class="box stack">
      <h2>{props.title}</h2>
      <div
        ref={container}
        role="img"
        aria-label={`${props.title}. The daily figures below give the numbers.`}
      />
    </section>
  );
}
