// The Output plot: the predictions, the decision boundary, and the points on top.

import { $, element } from "./dom.js";
import { classNames, shorten, shortenApart } from "./names.js";
import { among, tickLabels, ticks } from "./numbers.js";
import {
  css,
  INK,
  MUTED,
  palette,
  pictureMaker,
  pointColour,
  RULE,
  signed,
  surface,
  tint,
} from "./paint.js";

// Paler than the points, so that those stand out.
const CLASS_PALETTES = Array.from({ length: 10 }, (_, k) =>
  palette((share) => tint(k, 0.42 * share)),
);
const VALUE_PALETTE = palette((share) => signed(0.65 * (2 * share - 1)));
const TICKS = 6;
const picture = pictureMaker();
// Points and axes change far less often than predictions, so they are drawn once and kept.
const overlay = { canvas: document.createElement("canvas"), scene: null, key: "" };
let placed = [];

/** `unitMap`, if given, is one unit's map, to show in place of the predictions. */
export function drawPlot(scene, frame, unitMap) {
  const { pen, width, height, rem, widest } = surface($("plot-canvas"));
  const margin = widest(tickLabels(ticks(...scene.bounds[1], TICKS))) + 1.8 * rem;
  const side = Math.max(1, Math.min(width - margin - 1, height - 2.9 * rem));
  const box = { left: (width + margin - side) / 2, top: 0.5 * rem, side, margin };
  const { values, winners, leads } = frame.plot;
  const [shades, cells] = unitMap ? [unitMap, scene.mapSide] : [values, scene.plotSide];
  const isSolid = $("hard").checked;
  const pixelAt = shades
    ? (i) => VALUE_PALETTE[isSolid ? (shades[i] > 127) * 254 : shades[i]]
    : (i) => CLASS_PALETTES[winners[i]][isSolid ? 254 : Math.round(254 * Math.tanh(leads[i] / 2))];
  pen.drawImage(picture(cells, cells, pixelAt), box.left, box.top, side, side);
  if (!shades) drawBoundary(pen, frame.plot, cells, box, rem);

  const key = [width, height, rem, devicePixelRatio, $("show-test").checked].join();
  if (overlay.scene !== scene || overlay.key !== key) {
    Object.assign(overlay, { scene, key });
    const sheet = surface(overlay.canvas, $("plot-canvas"));
    drawPoints(sheet, scene, drawAxes(sheet, scene, box));
  }
  pen.drawImage(overlay.canvas, 0, 0, width, height);
  if (frame.trace) {
    pen.beginPath();
    pen.arc(...placed[frame.trace.row], 0.7 * rem, 0, 7);
    for (const [strokeStyle, lineWidth] of [
      ["white", 0.45 * rem],
      [INK, 0.22 * rem],
    ]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }
}

/** The row whose point is nearest to a place on the canvas. */
export function rowAt(x, y, scene) {
  const shown = $("show-test").checked ? placed : placed.slice(0, scene.split);
  const distances = shown.map(([left, top]) => Math.hypot(left - x, top - y));
  return distances.indexOf(Math.min(...distances));
}

export function showLegend(scene) {
  const { classes, range, heldOut } = scene;
  const entry = (colour, text, title = text) => {
    const dot = element("i", { className: colour ? "dot" : "dot test" });
    dot.style.background = colour;
    return element("span", { title }, dot, text);
  };
  const names = classes.length ? classNames(scene) : range.map((value) => among(value, range));
  const entries = shortenApart(names, 32).map((text, k) => entry(css(tint(k)), text, names[k]));
  $("legend").replaceChildren(...entries, entry("", `${heldOut} point`));
}

/** Marching squares. Between two cells with different winners, the leads say where they tie. */
function drawBoundary(pen, { winners, leads }, cells, { left, top, side }, rem) {
  const place = (i) => [(i % cells) + 0.5, Math.floor(i / cells) + 0.5];
  const tie = (a, b) => {
    const [[ax, ay], [bx, by]] = [place(a), place(b)];
    const share = leads[a] / (leads[a] + leads[b]) || 0;
    return [
      left + ((ax + (bx - ax) * share) * side) / cells,
      top + ((ay + (by - ay) * share) * side) / cells,
    ];
  };
  pen.beginPath();
  for (let a = 0; a < cells * (cells - 1); a++) {
    const [b, c, d] = [a + 1, a + cells + 1, a + cells];
    const isUniform =
      winners[a] === winners[b] && winners[a] === winners[c] && winners[a] === winners[d];
    if (isUniform || b % cells === 0) continue;
    const edges = [
      [a, b],
      [b, c],
      [c, d],
      [d, a],
    ].filter(([i, j]) => winners[i] !== winners[j]);
    const [first, ...others] = edges.map((edge) => tie(...edge));
    for (const other of others) {
      pen.moveTo(...first);
      pen.lineTo(...other);
    }
  }
  Object.assign(pen, { strokeStyle: INK, lineWidth: 0.13 * rem, lineCap: "round" }).stroke();
}

/** Returns the function that places a point on the canvas. */
function drawAxes(sheet, { bounds: [across, up], columns }, { left, top, side, margin }) {
  const { pen, width, rem, widest, write } = sheet;
  const share = (value, [low, high]) => (value - low) / (high - low);
  const place = ([x1, x2]) => [left + side * share(x1, across), top + side * (1 - share(x2, up))];
  Object.assign(pen, { strokeStyle: RULE, lineWidth: 1 }).strokeRect(left, top, side, side);
  pen.fillStyle = MUTED;

  // Long labels go on fewer of the ticks, and are nudged in at the edge.
  const x1s = ticks(...across, TICKS);
  const labels = tickLabels(x1s);
  const xs = x1s.map((x1) => place([x1, 0])[0]);
  const every = Math.ceil((widest(labels) + rem) / (xs[1] - xs[0])) || 1;
  xs.forEach((x, i) => {
    pen.fillRect(x - 0.5, top + side, 1, 0.2 * rem);
    const centre = Math.min(x, width - widest([labels[i]]) / 2);
    if (i % every === 0) write(labels[i], centre, top + side + 0.8 * rem);
  });
  const x2s = ticks(...up, TICKS);
  tickLabels(x2s).forEach((label, i) => {
    const [, y] = place([0, x2s[i]]);
    pen.fillRect(left - 0.2 * rem, y - 0.5, 0.2 * rem, 1);
    write(label, left - 0.35 * rem, y, { align: "right" });
  });

  const most = Math.floor(side / (0.6 * rem)) - 4;
  const title = (symbol, axis) =>
    columns ? `${symbol}: ${shorten(columns[axis].name, most)}` : symbol;
  const style = { size: 0.95, colour: INK };
  write(title("x₁", 0), left + side / 2, top + side + 1.85 * rem, style);
  pen.save();
  pen.translate(left - margin + 0.65 * rem, top + side / 2);
  if (columns) pen.rotate(-Math.PI / 2);
  write(title("x₂", 1), 0, 0, style);
  pen.restore();
  return place;
}

function drawPoints({ pen, rem }, { points, y, split, classes, range }, place) {
  placed = points.map(place);
  const radius = rem * (points.length > 1500 ? 0.15 : 0.23);
  placed.slice(0, $("show-test").checked ? undefined : split).forEach((point, row) => {
    pen.fillStyle = pointColour(y[row], classes.length, range);
    pen.strokeStyle = row >= split ? INK : classes.length ? "white" : `${MUTED}66`;
    pen.lineWidth = radius * (row < split ? 0.22 : 0.3);
    pen.beginPath();
    pen.arc(...point, radius, 0, 7);
    pen.fill();
    pen.stroke();
  });
}
