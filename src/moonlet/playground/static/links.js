// The links between two columns of the diagram, each as thick as its weight or gradient.

import { figure } from "./numbers.js";
import { css, INK, tint } from "./paint.js";

/** More links than this in all are slow to draw, and no clearer. The strongest are kept. */
export const MOST_LINKS = 600;
const MOST_LABELS = 12;

export const largest = (arrays) =>
  Math.max(...arrays.map((values) => values.reduce((most, v) => Math.max(most, Math.abs(v)), 0)));

/**
 * `values` has a row for each box in `from` and a column for each in `to`.
 * `keep(i, j)` narrows down the links, and `labelled` writes each one's value on it.
 */
export function drawLinks(sheet, from, to, values, { scale, most, opacity, keep, labelled }) {
  const { pen, rem, write } = sheet;
  let chosen = [...values.keys()];
  const ends = (link) => [Math.floor(link / to.length), link % to.length];
  if (keep) chosen = chosen.filter((link) => keep(...ends(link)));
  if (chosen.length > most) {
    const least = Float32Array.from(chosen, (link) => Math.abs(values[link]))
      .sort()
      .at(-most);
    chosen = chosen.filter((link) => Math.abs(Math.fround(values[link])) >= least).slice(0, most);
  }
  const thickest = rem * (chosen.length > 64 ? 0.17 : 0.45);
  const labels = [];
  for (const link of chosen) {
    const [i, j] = ends(link);
    const [x0, y0] = [from[i].x + from[i].width / 2, from[i].y];
    const [x1, y1] = [to[j].x - to[j].width / 2, to[j].y];
    const strength = Math.min(1, Math.abs(values[link]) / scale) ** 0.75;
    pen.beginPath();
    pen.moveTo(x0, y0);
    if (chosen.length > 64) pen.lineTo(x1, y1);
    else pen.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
    pen.strokeStyle = css(tint(values[link] > 0 ? 1 : 0));
    pen.lineWidth = Math.max(0.6, thickest * strength);
    pen.globalAlpha = opacity * (0.3 + 0.6 * strength);
    pen.stroke();
    labels.push([figure(values[link], 2), x0 + 1.9 * rem, y0]);
  }
  pen.globalAlpha = 1;
  const hasRoom = to[0].x - from[0].x - (to[0].width + from[0].width) / 2 > 3.4 * rem;
  if (!labelled || !hasRoom || labels.length > MOST_LABELS) return;
  for (const [text, x, y] of labels) {
    pen.fillStyle = "#ffffffe0";
    pen.beginPath();
    pen.roundRect(x - 1.65 * rem, y - 0.6 * rem, 3.3 * rem, 1.2 * rem, 0.6 * rem);
    pen.fill();
    write(text, x, y, { colour: INK, size: 0.9, fit: 3.1 * rem });
  }
}
