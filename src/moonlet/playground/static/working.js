// The arithmetic of one row's way through the network, as lines of text. Every result is the
// server's. `unit` is {column, unit}, and column 0 holds the inputs.

import {
  combine,
  equation,
  exp,
  group,
  minus,
  minusLog,
  number,
  over,
  products,
  squared,
  sum,
  times,
} from "./arithmetic.js";

/** The weights into a unit, from a layer's weights with a row for each of its inputs. */
export const incoming = (weights, units, unit) =>
  [...weights].filter((_, link) => link % units === unit);

/** How a table's value becomes the one that the network sees. */
export function scaling(value, { centre, spread }, result = (value - centre) / spread) {
  return equation(over(group(minus(number(value), number(centre))), number(spread)), result);
}

export function forward({ widths, activations }, { trace, settings }, { column, unit }, everyTerm) {
  const layer = column - 1;
  const weights = incoming(trace.weights[layer], widths[column], unit);
  const terms = products(trace.values[layer], weights, everyTerm);
  if (settings.bias === "on") terms.push(number(trace.biases[layer][unit]));
  const [z, output] = [trace.sums[layer][unit], trace.values[column][unit]];
  // The activation is not written again here. Its slope says what rounding z does to the output.
  const activated =
    activations[layer] === "softmax"
      ? over(exp(number(z)), group(sum(trace.sums[layer].map((each) => exp(number(each))))))
      : combine(
          [number(z)],
          (text) => `${activations[layer]}(${text})`,
          (rounded) => output + trace.slopes[layer][unit] * (rounded - z),
        );
  return [
    `z = ${equation(sum(terms), z)}`,
    `output = ${equation(activated, output, Math.sign(output))}`,
  ];
}

export function loss(scene, { trace }) {
  const [outputs, targets] = [trace.values.at(-1).map(number), trace.target];
  let expression;
  if (scene.loss === "squared_error") {
    const squares = outputs.map((output, i) => squared(minus(output, number(targets[i]))));
    expression = times(number(0.5), squares.length > 1 ? group(sum(squares)) : squares[0]);
  } else if (targets.includes(1)) expression = minusLog(outputs[targets.indexOf(1)]);
  else expression = minusLog(minus(number(1), outputs[0]));
  return [`loss = ${equation(expression, trace.loss)}`];
}

export function backward(scene, { trace }, { column, unit }, everyTerm) {
  const layer = column - 1;
  const [activation, delta] = [scene.activations[layer], trace.deltas[layer][unit]];
  const slope = number(trace.slopes[layer][unit]);
  let words, expression;
  if (column < scene.widths.length - 1) {
    const ahead = scene.widths[column + 1];
    const weights = trace.weights[column].slice(unit * ahead, (unit + 1) * ahead);
    words = `${activation}′(z) × Σ weight × δ`;
    expression = times(slope, group(sum(products(weights, trace.deltas[column], everyTerm))));
  } else {
    words = "output − target";
    expression = minus(number(trace.values[column][unit]), number(trace.target[unit]));
    if (scene.loss === "squared_error" && activation !== "identity") {
      words = `${activation}′(z) × (${words})`;
      expression = times(slope, group(expression));
    }
  }
  const gradient = times(number(trace.values[layer][0]), number(delta));
  return [
    `δ = ${words} = ${equation(expression, delta)}`,
    `gradient of its first weight = ${equation(gradient, trace.gradients[layer][unit])}`,
  ];
}

export function update({ trace, settings }, { column, unit }) {
  const [weight, gradient] = [trace.weights[column - 1][unit], trace.gradients[column - 1][unit]];
  const rate = Number(settings.rate);
  const expression = minus(number(weight), times(number(rate), number(gradient)));
  const working = equation(expression, weight - rate * gradient, weight);
  return [`new first weight = weight − rate × gradient = ${working}`];
}
