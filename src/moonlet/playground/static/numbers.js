// Numbers as text.

const typeset = (text) => text.replace("+", "").replaceAll("-", "−");
const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

export const count = (value) => value.toLocaleString("en");
export const round = (value, digits) => Number(value.toPrecision(digits));

/** A short label of about `digits` significant figures. The server clips what is larger to 1e30. */
export function figure(value, digits = 3) {
  const size = Math.abs(value);
  let text = size >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
  if (size >= 1e6 || size < 1e-3) text = size ? value.toExponential(digits - 2) : "0";
  if (size >= 1e30) text = value > 0 ? ">1e30" : "<-1e30";
  return typeset(text);
}

const plain = (value) =>
  typeset((value || 0).toLocaleString("en", { maximumSignificantDigits: 17, useGrouping: "min2" }));
const scientific = (value) => (value ? typeset(value.toExponential()) : "0");

/** Every digit of a number. */
export const inFull = (value) =>
  Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15 ? scientific(value) : plain(value);

/** How many significant figures of `value` it takes to show `shown` figures of `difference`. */
export function digitsToResolve(value, difference, shown) {
  const more = value && difference ? magnitude(value) - magnitude(difference) : 0;
  return Math.max(3, Math.min(15, shown + more));
}

/** A value, with enough figures to tell it from others between `low` and `high`. */
export const among = (value, [low, high]) =>
  inFull(round(value, digitsToResolve(value, high - low, 4)));

/** About `wanted` round numbers from `low` to `high`. */
export function ticks(low, high, wanted, leastStep = 0) {
  const rough = Math.max(leastStep, (high - low) / wanted);
  const power = 10 ** magnitude(rough);
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return [...new Set(Array.from({ length }, (_, i) => round((first + i) * step, 15)))];
}

/** Exact labels, all in one notation: the plain one, unless it is much longer. */
export function tickLabels(values) {
  const longest = (spell) => Math.max(...values.map((value) => spell(value).length));
  return values.map(longest(plain) > longest(scientific) + 3 ? scientific : plain);
}
