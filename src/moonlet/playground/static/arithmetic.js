// Equations that can be checked on a calculator, although their numbers are rounded.

import { digitsToResolve, inFull, round } from "./numbers.js";

const LEAST_DIGITS = 3;
const MOST_DIGITS = 15;
const MOST_TERMS = 6;

// An expression is a function. Given a number of significant figures, it returns its text with each
// number rounded to that many, and the value that this text gives.

export const number = (exact) => (digits) => {
  const value = round(exact, digits);
  return { value, text: inFull(value) };
};

/** `write` joins the parts' texts, and `compute` does the same with their values. */
export const combine = (parts, write, compute) => (digits) => {
  const rounded = parts.map((part) => part(digits));
  return {
    value: compute(...rounded.map(({ value }) => value)),
    text: write(...rounded.map(({ text }) => text)),
  };
};

const same = (value) => value;
const signed = (text) => (text.startsWith("−") ? `(${text})` : text);

export const group = (a) => combine([a], (text) => `(${text})`, same);
export const minus = (a, b) =>
  combine(
    [a, b],
    (x, y) => `${x} − ${signed(y)}`,
    (x, y) => x - y,
  );
export const times = (a, b) =>
  combine(
    [a, b],
    (x, y) => `${signed(x)} × ${signed(y)}`,
    (x, y) => x * y,
  );
export const over = (a, b) =>
  combine(
    [a, b],
    (x, y) => `${x} / ${y}`,
    (x, y) => x / y,
  );
export const squared = (a) =>
  combine(
    [a],
    (x) => `(${x})²`,
    (x) => x ** 2,
  );
export const exp = (a) => combine([a], (x) => `exp(${x})`, Math.exp);
export const minusLog = (a) =>
  combine(
    [a],
    (x) => `−ln(${x})`,
    (x) => -Math.log(x),
  );
export const sum = (terms) =>
  combine(
    terms,
    (...texts) => texts.map(signed).join(" + "),
    (...values) => values.reduce((total, value) => total + value),
  );

/** The terms of a dot product. Unless `everyTerm`, the later ones of a long sum are given as one. */
export function products(left, right, everyTerm) {
  const terms = left.map((value, i) => times(number(value), number(right[i])));
  if (everyTerm || terms.length <= MOST_TERMS) return terms;
  const rest = terms.splice(MOST_TERMS - 2);
  const total = number(sum(rest)(MOST_DIGITS).value);
  return [...terms, combine([total], (x) => `${signed(x)} [${rest.length} more terms]`, same)];
}

/**
 * "expression = result", with as few figures as make it true. The result is the server's, and has
 * enough figures to tell it from `near`.
 */
export function equation(expression, result, near = 0) {
  const shown = digitsToResolve(result, result - near, 2);
  const answer = round(result, shown);
  for (let digits = LEAST_DIGITS; digits <= MOST_DIGITS; digits++) {
    const { text, value } = expression(digits);
    if (round(value, shown) === answer) return `${text} = ${inFull(answer)}`;
  }
  const { text } = expression(LEAST_DIGITS);
  return `${text} ≈ ${inFull(answer)} [this takes more figures than a calculator has]`;
}
