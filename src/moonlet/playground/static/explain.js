// The words under the diagram.

import { outputNames } from "./names.js";
import { among, count, figure } from "./numbers.js";
import * as working from "./working.js";

const short = (value) => figure(value, 2);

/**
 * The step view's stages, for a network whose last column is `last`. Columns up to `valuesTo`
 * show their values, and those from `deltasFrom` their deltas too.
 */
export function stagesOf(last) {
  const columns = Array.from({ length: last }, (_, i) => i + 1);
  const forward = (kind, column) => ({ kind, column, valuesTo: column, deltasFrom: Infinity });
  const backward = (kind, column) => ({ kind, column, valuesTo: last, deltasFrom: column });
  return [
    forward("inputs", 0),
    ...columns.map((column) => forward("forward", column)),
    forward("loss", last),
    ...columns.toReversed().map((column) => backward("backward", column)),
    backward("update", 1),
  ];
}

/** The caption when the step view is closed. */
export function describeUnit(scene, frame, focus) {
  if (!focus) {
    return (
      "Each square is one unit's output across the plane, and each link is a weight. " +
      "Point at a unit, or use the arrow keys, to look closer."
    );
  }
  const { bias, weights: all } = frame.layers[focus.column - 1];
  const weights = working.incoming(all, scene.widths[focus.column], focus.unit);
  const shown = weights.slice(0, 12).map(short).join(", ") + (weights.length > 12 ? ", …" : "");
  const biasText = bias ? `bias ${short(bias[focus.unit])}` : "no bias";
  return `${unitName(scene, focus)}: ${biasText}; weights ${shown}. The plot shows its output.`;
}

/** A stage's title, what happens in it, and lines of arithmetic for the unit in `focus`. */
export function describeStage(scene, frame, stage, focus, everyTerm) {
  const isOutput = stage.column === scene.widths.length - 1;
  const layer = isOutput ? "the output" : `layer ${stage.column}`;
  const { trace, settings } = frame;
  const named = ([first, ...others]) => [`${unitName(scene, focus)}: ${first}`, ...others];
  switch (stage.kind) {
    case "inputs":
      return [
        "The inputs",
        `The ringed point goes in${scene.columns ? ", scaled by the training rows' mean and standard deviation" : ""}. ` +
          "Press Next to follow it forward to the loss and back again, or click another point in the plot.",
        describeRow(scene, trace.row),
      ];
    case "forward":
      return [
        `Forward to ${layer}`,
        "Each unit multiplies its inputs by the weights on its links and adds them up" +
          `${settings.bias === "on" ? ", with its bias" : ""}. That sum, z, goes through the activation.` +
          (settings.dropout === "0" ? "" : " Dropout is off in this view."),
        named(working.forward(scene, frame, focus, everyTerm)),
      ];
    case "loss": {
      const isScaled = scene.columns && !scene.classes.length;
      const target = isScaled
        ? working.scaling(scene.y[trace.row], scene.columns[2], trace.target[0])
        : trace.target.map((value) => among(value, scene.range)).join(", ");
      return [
        "The loss",
        "The loss says how wrong the output is: " +
          (scene.loss === "squared_error"
            ? "half its squared distance from the target."
            : "minus the log of the probability it gave the right class.") +
          (isScaled ? " The target is scaled as the inputs are, so the output is too." : ""),
        [`target = ${target}`, ...working.loss(scene, frame)],
      ];
    }
    case "backward":
      return [
        `Back to ${layer}`,
        (isOutput
          ? "A unit's δ is how fast the loss grows with its sum z. "
          : "Each unit gathers the δs ahead of it through its weights, times its activation's slope. ") +
          "Its links now show gradients: the value at a link's start times the δ at its end.",
        named(working.backward(scene, frame, focus, everyTerm)),
      ];
    default:
      return [
        "The update",
        "Training averages these gradients over a batch of rows, and moves each weight the opposite way." +
          (settings.optimizer === "sgd"
            ? ""
            : " This optimiser also remembers earlier gradients.") +
          (settings.l2 === "0" ? "" : " The penalty adds a pull towards zero.") +
          " Below is plain descent on this row alone. This view changes no weight.",
        named(working.update(frame, focus)),
      ];
  }
}

function describeRow({ points, y, split, classes, columns, bounds, range, heldOut }, row) {
  const part =
    row < split ? `training row ${count(row + 1)}` : `${heldOut} row ${count(row - split + 1)}`;
  const names = columns?.map(({ name }) => name) ?? [
    "x₁",
    "x₂",
    classes.length ? "class" : "value",
  ];
  const values = points[row].map((value, axis) => among(value, bounds[axis]));
  values.push(classes.length ? classes[y[row]] : among(y[row], range));
  const scaled = (symbol, axis) =>
    `${symbol} = ${working.scaling(points[row][axis], columns[axis])}`;
  return [
    `This is ${part}: ${names.map((name, i) => `${name} = ${values[i]}`).join(", ")}`,
    ...(columns ? ["x₁", "x₂"].map(scaled) : []),
  ];
}

function unitName(scene, { column, unit }) {
  if (column < scene.widths.length - 1) return `Layer ${column}, unit ${unit + 1}`;
  return `Output for ${outputNames(scene)[unit]}`;
}
