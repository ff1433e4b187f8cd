// The words under the diagram. Every number in them comes from the server.

import { outputName } from "./diagram.js";
import { count, figure } from "./dom.js";

const MOST_TERMS = 4;
const short = (value) => figure(value, 2);
const factor = (value) => (value < 0 ? `(${short(value)})` : short(value));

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
  const { bias } = frame.layers[focus.column - 1];
  const weights = incoming(scene, frame, focus);
  const shown = weights.slice(0, 12).map(short).join(", ") + (weights.length > 12 ? ", …" : "");
  const biasText = bias ? `bias ${short(bias[focus.unit])}` : "no bias";
  return `${unitName(scene, frame, focus)}: ${biasText}; weights ${shown}. The plot shows its output.`;
}

/** A stage's title, what happens in it, and the arithmetic for the unit in `focus`. */
export function describeStage(scene, frame, stage, focus) {
  const isOutput = stage.column === scene.widths.length - 1;
  const layer = isOutput ? "the output" : `layer ${stage.column}`;
  const { trace, settings } = frame;
  switch (stage.kind) {
    case "inputs":
      return [
        "The inputs",
        `The ringed point goes in${settings.data === "table" ? ", scaled by the training rows" : ""}. ` +
          "Press Next to follow it forward to the loss and back again, or click another point in the plot.",
        describeRow(scene, frame),
      ];
    case "forward":
      return [
        `Forward to ${layer}`,
        "Each unit multiplies its inputs by the weights on its links and adds them up" +
          `${settings.bias === "on" ? ", with its bias" : ""}. That sum, z, goes through the activation.` +
          (settings.dropout === "0" ? "" : " Dropout is off in this view."),
        forwardSum(scene, frame, focus),
      ];
    case "loss":
      return [
        "The loss",
        scene.loss === "squared_error"
          ? "The loss says how wrong the output is: half its squared distance from the target."
          : "The loss says how wrong the output is: minus the log of the probability it gave the right class.",
        `Output ${trace.values.at(-1).map(short).join(", ")}; target ${trace.target.map(target).join(", ")}` +
          `\nLoss = ${figure(trace.loss)}`,
      ];
    case "backward":
      return [
        `Back to ${layer}`,
        (isOutput
          ? "A unit's δ is how fast the loss grows with its sum z. "
          : "Each unit gathers the δs ahead of it through its weights, times its activation's slope. ") +
          "Its links now show gradients: the value at a link's start times the δ at its end.",
        `${delta(scene, frame, focus)}\n${gradient(frame, focus)}`,
      ];
    default:
      return [
        "The update",
        "Training averages these gradients over a batch of rows, and moves each weight the opposite way." +
          (settings.optimizer === "sgd"
            ? ""
            : " This optimiser also remembers earlier gradients.") +
          " This view changes no weight.",
        `Plain descent on this row alone, for the first weight of ${unitName(scene, frame, focus)}:` +
          `\nweight − rate × gradient = ${short(incoming(scene, frame, focus)[0])} − ${settings.rate} × ` +
          factor(trace.gradients[focus.column - 1][focus.unit]),
      ];
  }
}

const target = (value) => (Number.isInteger(value) ? value : short(value));

function describeRow({ points, y, split, classes }, { trace: { row }, settings }) {
  const part =
    row < split ? `Training row ${count(row + 1)}` : `Test row ${count(row - split + 1)}`;
  const [x1, x2] = points[row].map((value) => figure(value));
  const answer = classes.length ? classes[y[row]] : figure(y[row]);
  const name = settings.target || (classes.length ? "class" : "value");
  return `${part}: ${settings.x1 || "x₁"} = ${x1}, ${settings.x2 || "x₂"} = ${x2}, ${name} = ${answer}`;
}

function unitName(scene, { settings }, { column, unit }) {
  if (column < scene.widths.length - 1) return `Layer ${column}, unit ${unit + 1}`;
  return `Output for ${outputName(scene, settings, unit)}`;
}

const incoming = ({ widths }, { layers }, { column, unit }) =>
  [...layers[column - 1].weights].filter((_, link) => link % widths[column] === unit);

function products(left, right) {
  const terms = left
    .slice(0, MOST_TERMS)
    .map((value, i) => `${factor(value)} × ${factor(right[i])}`);
  return terms.join(" + ") + (left.length > MOST_TERMS ? " + …" : "");
}

function forwardSum(scene, frame, focus) {
  const { column, unit } = focus;
  const { values, sums } = frame.trace;
  const { bias } = frame.layers[column - 1];
  const terms = products(values[column - 1], incoming(scene, frame, focus));
  const sum = `z = ${terms}${bias ? ` + ${factor(bias[unit])}` : ""} = ${short(sums[column - 1][unit])}`;
  const activation = scene.activations[column - 1];
  return `${sum}\n${unitName(scene, frame, focus)}: ${activation}(z) = ${short(values[column][unit])}`;
}

function delta(scene, frame, focus) {
  const { column, unit } = focus;
  const { values, deltas, sums, target: targets } = frame.trace;
  const activation = scene.activations[column - 1];
  const slope = `${activation}′(${short(sums[column - 1][unit])})`;
  let working;
  if (column < scene.widths.length - 1) {
    const ahead = scene.widths[column + 1];
    const weights = [...frame.layers[column].weights.subarray(unit * ahead, (unit + 1) * ahead)];
    working = `${slope} × (${products(weights, deltas[column])})`;
  } else {
    const error = `${short(values[column][unit])} − ${targets[unit] < 0 ? factor(targets[unit]) : target(targets[unit])}`;
    const hasSlope = scene.loss === "squared_error" && activation !== "identity";
    working = hasSlope
      ? `${slope} × (output − target) = ${slope} × (${error})`
      : `output − target = ${error}`;
  }
  return `δ = ${working} = ${short(deltas[column - 1][unit])}`;
}

function gradient({ trace: { values, deltas, gradients } }, { column, unit }) {
  const product = products([values[column - 1][0]], [deltas[column - 1][unit]]);
  return `Gradient of its first weight = ${product} = ${short(gradients[column - 1][unit])}`;
}
