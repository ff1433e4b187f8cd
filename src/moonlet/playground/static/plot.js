// The Output plot: the predictions, the decision boundary, and the points on top.

import { $, element, figure } from "./dom.js";
import {
  css,
  INK,
  MUTED,
  palette,
  pictureMaker,
  pointColour,
  RULE,
  shorten,
  signed,
  surface,
  ticks,
  tint,
} from "./paint.js";

// Paler than the points, so that those stand out.
const CLASS_PALETTES = Array.from({ length: 10 }, (_, k) =>
  palette((share) => tint(k, 0.42 * share)),
);
const VALUE_PALETTE = palette((share) => signed(0.65 * (2 * share - 1)));
const picture = pictureMaker();
// Points and axes change far less often than predictions, so they are drawn once and kept.
const overlay = { canvas: document.createElement("canvas"), scene: null, key: "" };
let placed = [];

/** `unitMap`, if given, is one unit's map, to show in place of the predictions. */
export function drawPlot(scene, frame, unitMap) {
  const { pen, width, height, rem } = surface($("plot-canvas"));
  const side = Math.max(1, Math.min(width - 3.4 * rem, height - 2.7 * rem));
  const box = { left: (width - side) / 2 + 1.6 * rem, top: 0.3 * rem, side };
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
    drawPoints(sheet, scene, drawAxes(sheet, scene, frame.settings, box));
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

export function showLegend({ classes, range }, { data }) {
  const entry = (colour, text) => {
    const dot = element("i", { className: colour ? "dot" : "dot test" });
    dot.style.background = colour;
    return element("span", { title: text }, dot, shorten(text, 24));
  };
  const entries = classes.length
    ? classes.map((name, k) => entry(css(tint(k)), data === "table" ? name : `class ${name}`))
    : range.map((value, k) => entry(css(tint(k)), figure(value)));
  $("legend").replaceChildren(...entries, entry("", "test point"));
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
function drawAxes({ pen, rem, write }, { bounds: [across, up] }, settings, { left, top, side }) {
  const share = (value, [low, high]) => (value - low) / (high - low);
  const place = ([x1, x2]) => [left + side * share(x1, across), top + side * (1 - share(x2, up))];
  const label = (value) =>
    String(value).length > 7 ? figure(value) : String(value).replace("-", "−");
  const title = (symbol, column) => (column ? `${symbol}: ${shorten(column, 36)}` : symbol);
  Object.assign(pen, { strokeStyle: RULE, lineWidth: 1 }).strokeRect(left, top, side, side);
  for (const x1 of ticks(...across, 6)) write(label(x1), place([x1, 0])[0], top + side + 0.7 * rem);
  for (const x2 of ticks(...up, 6)) {
    write(label(x2), left - 0.25 * rem, place([0, x2])[1], { align: "right", fit: 2 * rem });
  }
  write(title("x₁", settings.x1), left + side / 2, top + side + 1.8 * rem, {
    size: 0.95,
    colour: INK,
  });
  pen.save();
  pen.translate(left - 2.75 * rem, top + side / 2);
  if (settings.x2) pen.rotate(-Math.PI / 2);
  write(title("x₂", settings.x2), 0, 0, { size: 0.95, colour: INK });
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
