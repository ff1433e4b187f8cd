// The banner that explains a run that has gone wrong.

import { $, element, setText } from "./dom.js";

let shownRemedies = "";

/** `apply` is given the settings of the remedy that is chosen. */
export function showAdvice(advice, apply) {
  const { title = "", text = "", remedies = [] } = advice ?? {};
  $("advice").hidden = !advice;
  setText("advice-title", title);
  setText("advice-text", text);
  // A button that was replaced with every frame could not be clicked.
  if (shownRemedies === JSON.stringify(remedies)) return;
  shownRemedies = JSON.stringify(remedies);
  $("remedies").replaceChildren(
    ...remedies.map(({ label, settings }) =>
      element("button", { onclick: () => apply(settings) }, label),
    ),
  );
}
