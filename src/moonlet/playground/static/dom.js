// Small helpers for the page. Text only ever enters it as text, never as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that screen readers do not repeat it with every frame. */
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function showError(message) {
  $("error").hidden = !message;
  setText("error-text", message);
}

export const count = (value) => value.toLocaleString("en");

/** A number to `digits` significant figures. The server clips what is larger to 1e30. */
export function figure(value, digits = 3) {
  const size = Math.abs(value);
  let text = size >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
  if (size >= 1e6 || size < 1e-3) text = size ? value.toExponential(digits - 2) : "0";
  if (size >= 1e30) text = value > 0 ? ">1e30" : "<-1e30";
  return text.replace("+", "").replaceAll("-", "−");
}
