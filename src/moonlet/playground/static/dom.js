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
