// The Data panel: the generated shapes, and the columns of the user's own table.

import { $, element, setText } from "./dom.js";
import { count } from "./numbers.js";
import { pointColour } from "./paint.js";

const THUMBNAIL = 160;
const control = (name) => document.querySelector(`select[name=${name}]`);

export function setUpShapes({ shapes }) {
  for (const shape of shapes) {
    const choice = element("input", { type: "radio", name: "data", value: shape.name });
    const title = element("span", {}, shape.title);
    $("table-choice").before(
      element("label", { className: "shape" }, choice, thumbnail(shape), title),
    );
  }
}

export function showData({ table, notes, points, split, classes }, { data }, { shapes }) {
  const isTable = data === "table";
  $("table-choice").hidden = !table;
  $("table-settings").hidden = !isTable;
  $("shape-settings").hidden = isTable;
  $("classes").hidden = shapes.find(({ name }) => name === data)?.classes !== null;
  for (const [name, columns] of [
    ["target", "targets"],
    ["x1", "numbers"],
    ["x2", "numbers"],
  ]) {
    control(name).replaceChildren(
      ...(table?.[columns] ?? []).map((text) => new Option(text, text)),
    );
  }
  for (const [name, reason] of Object.entries(table?.unusable ?? {})) {
    control("target").append(element("option", { disabled: true }, `${name} (${reason})`));
  }
  const sizes = `${count(split)} training and ${count(points.length - split)} test rows.`;
  setText("notes", isTable ? [`${table.name}:`, sizes, ...notes, ...table.notes].join(" ") : "");
  control("loss").disabled = !classes.length;
}

/** Regression always uses squared error, whatever is set for classes. */
export function showLossInUse({ classes }) {
  if (!classes.length) control("loss").value = "squared_error";
}

function thumbnail({ points, y, classes }) {
  const canvas = element("canvas", { width: THUMBNAIL, height: THUMBNAIL });
  const pen = canvas.getContext("2d");
  // The origin is in the middle, which shows how a shape is shifted.
  const scale = (0.44 * THUMBNAIL) / Math.max(...points.flat().map(Math.abs));
  points.forEach(([x1, x2], row) => {
    pen.fillStyle = pointColour(y[row], classes !== 0, [-0.7, 0.7]);
    pen.beginPath();
    pen.arc(THUMBNAIL / 2 + x1 * scale, THUMBNAIL / 2 - x2 * scale, classes === 0 ? 7 : 4, 0, 7);
    pen.fill();
  });
  return canvas;
}
