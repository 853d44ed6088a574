import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import Plot from "uplot";
import type { Report } from "../api/types";
import { useBox } from "../hooks";
import { Card, Choice } from "../ui/controls";

/** A canvas knows no style sheet, so colours are looked up each time it is drawn. */
const colour =
  (name: string, alpha = "") =>
  (): string =>
    getComputedStyle(document.body).getPropertyValue(name) + alpha;
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function Chart({
  label,
  values,
  tint,
  unit,
}: {
  label: string;
  values: number[];
  tint: string;
  unit: string;
}): VNode {
  const [ref, box] = useBox();
  const plot = useRef<Plot>(null);
  const ago = (value: number | null): string =>
    value === null ? "" : value ? `${-value} ${unit} ago` : "now";
  useLayoutEffect(() => {
    const axis = { stroke: colour("--muted"), font: "11px system-ui", ticks: { show: false } };
    plot.current = new Plot(
      {
        ...box,
        padding: [8, 14, 0, 0],
        cursor: { y: false, drag: { x: false } },
        scales: { x: { time: false }, y: { range: (_, __, most) => [0, Math.max(most * 1.1, 4)] } },
        series: [
          { label: "", value: (_, x) => ago(x) },
          {
            label,
            stroke: colour(tint),
            fill: colour(tint, "30"),
            width: 1.5,
            points: { show: false },
          },
        ],
        axes: [
          {
            ...axis,
            size: 22,
            space: 90,
            grid: { show: false },
            values: (_, ticks) => ticks.map(ago),
          },
          {
            ...axis,
            size: 40,
            space: 24,
            grid: { stroke: colour("--line"), width: 1 },
            values: (_, ticks) => ticks.map(compact.format),
          },
        ],
      },
      [[], []],
      ref.current!,
    );
    return () => plot.current!.destroy();
  }, [box, unit]);
  useLayoutEffect(() =>
    plot.current!.setData([values.map((_, i) => i + 1 - values.length), values]),
  );
  return (
    <div
      class="chart"
      ref={ref}
      role="img"
      aria-label={`${label}, at most ${Math.round(Math.max(...values))}`}
    />
  );
}

export function Traffic({ report }: { report: Report }): VNode {
  const [span, setSpan] = useState<"seconds" | "minutes">("seconds");
  const [unit, each] = span === "seconds" ? ["s", "second"] : ["min", "minute"];
  return (
    <Card
      title="Traffic"
      tools={
        <Choice
          label="Period"
          options={{ seconds: "Minute", minutes: "Hour" }}
          value={span}
          set={setSpan}
        />
      }
    >
      <div class="charts">
        <Chart label={`RU a ${each}`} values={report.use[span].ru} tint="--accent" unit={unit} />
        <Chart
          label={`429s a ${each}`}
          values={report.use[span].throttled}
          tint="--bad"
          unit={unit}
        />
      </div>
    </Card>
  );
}
