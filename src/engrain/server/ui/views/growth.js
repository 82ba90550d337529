// The overview's chart of records over time.

import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { count, day, number } from "../format.js";
import { load } from "../widgets.js";

const DAY_MS = 86_400_000;
const MONTH = { month: "short", year: "numeric" };
const DAYS_IN = { day: 1, week: 7, month: 31 };

export function growthChart() {
  return load(async () => {
    const months = await get("/growth", { by: "month" });
    if (!months.length) return h("p.muted", "No record is current.");
    const days = (new Date(months.at(-1).start) - new Date(months[0].start)) / DAY_MS;
    if (days > 3 * 365) return chart(months, "month");
    const by = days > 120 ? "week" : "day";
    return chart(await get("/growth", { by }), by);
  });
}

function chart(periods, by) {
  const dateParts = by === "month" ? MONTH : undefined;
  const [first, last] = [periods[0], periods.at(-1)];
  const top = roundedUp(last.total);
  const span = new Date(last.start) - new Date(first.start);
  const points = periods.map(({ start, total }) => [
    span ? (100 * (new Date(start) - new Date(first.start))) / span : 0,
    100 - (100 * total) / top,
  ]);
  // Periods with nothing new are not listed, and the line stays level through them.
  const width = (100 * DAYS_IN[by] * DAY_MS) / span;
  const rise = ([x, y], place) => `H${Math.max(points[place][0], x - width)}L${x},${y}`;
  const line = `M${points[0]}${points.slice(1).map(rise).join("")}H100`;
  const label = (period) => `${count(period.total, "record")} by ${day(lastDay(period, by))}`;
  // Each period's tooltip covers the stretch up to the next.
  const stretch = (period, place) => {
    const [from, to] = [points[place][0], points[place + 1]?.[0] ?? 100];
    return svg(
      "rect",
      { x: Math.min(from, 99), width: Math.max(to - from, 1), height: 100 },
      svg("title", label(period)),
    );
  };
  return h(
    ".chart",
    h(
      ".scale",
      [top, top / 2, 0].map((value) => h("span", number(value))),
    ),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label(last) },
      svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
      svg("path", { class: "area", d: `${line}V100H0z` }),
      svg("path", { class: "line", d: line }),
      periods.map(stretch),
    ),
    h(".dates", h("span", day(first.start, dateParts)), span > 0 && h("span", day(lastDay(last, by), dateParts))),
  );
}

/** A period's total is reached at its end, or today if it is still running. */
function lastDay({ start }, by) {
  const end = new Date(start);
  if (by === "month") end.setUTCMonth(end.getUTCMonth() + 1, 0);
  else end.setUTCDate(end.getUTCDate() + DAYS_IN[by] - 1);
  const [last, today] = [end.toISOString().slice(0, 10), new Date().toLocaleDateString("sv")];
  return start <= today && today < last ? today : last;
}

/** To a round number whose half is round too. */
function roundedUp(value) {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(value / 2)));
  return Math.ceil(value / step) * step;
}
