// The network diagram: a map for each unit, or in the step view one row's numbers.

import { $, setText } from "./dom.js";
import { arrange, NUMBER_WIDTH } from "./geometry.js";
import { drawLinks, largest, MOST_LINKS } from "./links.js";
import { fitNames, outputNames } from "./names.js";
import { figure } from "./numbers.js";
import { BACKWARD, css, INK, palette, pictureMaker, RULE, signed, surface, tint } from "./paint.js";

const CLASS_PALETTES = Array.from({ length: 10 }, (_, k) =>
  palette((share) => tint(k, 0.9 * share)),
);
const SIGNED_PALETTE = palette((share) => signed(0.9 * (2 * share - 1)));
const NAME_STYLE = { align: "left", size: 0.95, colour: INK };
const pictures = [];

/**
 * `stage` is the step view's, if it is open, and `focus` is the chosen unit, if any.
 * Returns the geometry, for the controls that lie over the canvas.
 */
export function drawDiagram(scene, frame, inputNames, stage, focus) {
  const sheet = surface($("diagram-canvas"));
  const names = outputNames(scene);
  const nameWidth = sheet.widest(names, NAME_STYLE);
  const geometry = arrange(scene, inputNames, sheet, Boolean(stage), nameWidth);
  const { columns, switches } = geometry;
  drawAllLinks(sheet, columns, frame, stage, focus);

  const isUnused = (i) => !columns[0].includes(switches[i]);
  const inputOpacity = (i) => (isUnused(i) ? 0.3 : 1);
  if (stage) {
    for (const box of switches.filter((_, i) => isUnused(i))) outline(sheet, box, RULE, 1);
    columns.forEach((boxes, column) => drawNumbers(sheet, boxes, column, frame.trace, stage));
  } else {
    drawMaps(
      sheet,
      0,
      switches,
      scene.inputMaps,
      scene.mapSide,
      () => SIGNED_PALETTE,
      inputOpacity,
    );
    frame.layers.forEach(({ maps }, layer) => {
      const isClasses = layer === frame.layers.length - 1 && scene.classes.length > 2;
      const paletteOf = (unit) => (isClasses ? CLASS_PALETTES[unit] : SIGNED_PALETTE);
      drawMaps(sheet, layer + 1, columns[layer + 1], maps, scene.mapSide, paletteOf, () => 1);
    });
  }
  if (focus) outline(sheet, columns[focus.column][focus.unit], INK, 0.22 * sheet.rem);
  drawNames(sheet, columns.at(-1), names);
  return geometry;
}

function drawNames({ width, rem, widest, write }, boxes, names) {
  const left = boxes[0].x + boxes[0].width / 2 + 0.35 * rem;
  const lines = Math.max(1, Math.floor(boxes[0].height / rem));
  let most = 30;
  while (most > 5 && widest(fitNames(names, most, lines).flat(), NAME_STYLE) > width - left) most--;
  fitNames(names, most, lines).forEach((parts, unit) => {
    const top = boxes[unit].y - ((parts.length - 1) * rem) / 2;
    parts.forEach((text, line) => write(text, left, top + line * rem, NAME_STYLE));
  });
}

function drawAllLinks(sheet, columns, { layers, trace }, stage, focus) {
  const weights = layers.map((layer) => layer.weights);
  const most = Math.floor(MOST_LINKS / layers.length);
  // One scale for the whole network, so that gradients can be seen to fade towards the inputs.
  const weightScale = Math.max(2, largest(weights));
  const gradientScale = (stage && largest(trace.gradients)) || 1;
  weights.forEach((own, layer) => {
    const showsGradients = stage && layer + 1 >= stage.deltasFrom;
    const [values, scale] = showsGradients
      ? [trace.gradients[layer], gradientScale]
      : [own, weightScale];
    const draw = (options) =>
      drawLinks(sheet, columns[layer], columns[layer + 1], values, {
        scale,
        most,
        opacity: 1,
        ...options,
      });
    const isLit = !stage || stage.kind === "update" || stage.column === layer + 1;
    const hasFocus = focus?.column === layer + 1 && (!stage || stage.kind !== "loss");
    draw({ opacity: stage ? (isLit ? 0.55 : 0.14) : focus ? 0.2 : 1 });
    if (!stage && focus?.column === layer) draw({ keep: (i) => i === focus.unit });
    if (hasFocus) draw({ keep: (_, j) => j === focus.unit, labelled: true });
  });
  const isThinned = weights.some((values) => values.length > most);
  setText("link-note", isThinned ? "only the strongest are drawn" : "thicker is stronger");
}

/** A column's maps come as one tall picture. */
function drawMaps(sheet, column, boxes, maps, side, paletteOf, opacityOf) {
  const palettes = boxes.map((_, unit) => paletteOf(unit));
  const pixelAt = (i) => palettes[Math.floor(i / (side * side))][maps[i]];
  const picture = (pictures[column] ??= pictureMaker())(side, side * boxes.length, pixelAt);
  const { pen, rem } = sheet;
  boxes.forEach((box, unit) => {
    const place = [box.x - box.width / 2, box.y - box.height / 2, box.width, box.height];
    pen.globalAlpha = opacityOf(unit);
    // Half a pixel is left off at each edge, or smoothing would blend in the neighbouring map.
    pen.drawImage(picture, 0.5, unit * side + 0.5, side - 1, side - 1, ...place);
    if (box.width > 1.5 * rem) outline(sheet, box, INK, 0.11 * rem);
    else Object.assign(pen, { strokeStyle: INK, lineWidth: 0.6 }).strokeRect(...place);
  });
  pen.globalAlpha = 1;
}

function drawNumbers(sheet, boxes, column, trace, stage) {
  const { pen, rem, write } = sheet;
  const values = column <= stage.valuesTo && trace.values[column];
  const deltas = column >= stage.deltasFrom && trace.deltas[column - 1];
  const colouring = deltas || values;
  const scale = deltas ? largest([deltas]) || 1 : Math.max(1, largest([values || []]));
  boxes.forEach((box, unit) => {
    outline(sheet, box, deltas ? BACKWARD : values ? INK : RULE, 0.11 * rem, () => {
      pen.fillStyle = colouring ? css(signed((0.45 * colouring[unit]) / scale)) : "white";
      pen.fill();
    });
    if (box.width < NUMBER_WIDTH * rem || box.height < rem || !values) return;
    const lines = [[figure(values[unit], 2), INK]];
    if (deltas) lines.push([`δ ${figure(deltas[unit], 2)}`, BACKWARD]);
    if (box.height < 2 * rem) lines.splice(0, lines.length - 1);
    lines.forEach(([text, colour], line) => {
      const y = box.y + (line - (lines.length - 1) / 2) * rem + 0.05 * rem;
      write(text, box.x, y, { colour, size: 0.95, bold: true, fit: box.width - 0.3 * rem });
    });
  });
}

function outline({ pen }, { x, y, width, height }, strokeStyle, lineWidth, fill) {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, 0.07 * height);
  fill?.();
  Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}
