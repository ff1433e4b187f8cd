// The controls around the diagram: which inputs are on, and how many layers and units there are.

import { $, element, setText } from "./dom.js";
import { leastWidth } from "./geometry.js";

const list = (text) => (text ? text.split(",") : []);
const enable = (button, isEnabled) => (button.ariaDisabled = !isEnabled);

export class Architecture {
  #switches = new Map();
  #hiddenHeads = [];
  #inputHead = element("div", { className: "column-head" }, "Inputs");
  #outputHead = element("div", { className: "column-head" });

  constructor({ inputs, limits }, settings) {
    Object.assign(this, { limits, settings });
    for (const [name, label] of Object.entries(inputs)) {
      const box = element("input", { type: "checkbox" });
      box.onchange = () => {
        const chosen = [...this.#switches].filter(([, { checked }]) => checked);
        if (chosen.length) settings.change({ inputs: chosen.map(([key]) => key).join() });
        else box.checked = true;
      };
      this.#switches.set(name, box);
      $("input-switches").append(element("label", { className: "input-switch" }, label, box));
    }
    // Every head exists from the start, so that a button keeps the focus while the layers change.
    for (let layer = 0; layer < limits.layers; layer++) this.#hiddenHeads.push(this.#head(layer));
    $("column-heads").append(this.#inputHead, ...this.#hiddenHeads, this.#outputHead);
    $("fewer-layers").onclick = () => this.#edit((widths) => widths.pop());
    $("more-layers").onclick = () =>
      this.#edit((widths) => widths.length < limits.layers && widths.push(widths.at(-1) ?? 4));
  }

  show(scene) {
    const { widths, inputs, activations } = scene;
    const hidden = widths.slice(1, -1);
    for (const [name, box] of this.#switches) box.checked = inputs.includes(name);
    this.#hiddenHeads.forEach((head, layer) => {
      const [fewer, units, more] = head.lastChild.children;
      head.hidden = layer >= hidden.length;
      units.value = hidden[layer] ?? "";
      enable(fewer, hidden[layer] > 1);
      enable(more, hidden[layer] < this.limits.units);
    });
    const kind = activations.at(-1).replace("identity", "linear");
    this.#outputHead.replaceChildren("Output", element("b", {}, kind));
    setText("layer-count", String(hidden.length));
    enable($("fewer-layers"), hidden.length > 0);
    enable($("more-layers"), hidden.length < this.limits.layers);
    $("diagram").style.setProperty("--least-width", leastWidth(scene));
  }

  /** Lay the controls over the drawing. */
  place({ switches, centres }) {
    $("diagram").classList.add("placed");
    const heads = [
      this.#inputHead,
      ...this.#hiddenHeads.slice(0, centres.length - 2),
      this.#outputHead,
    ];
    heads.forEach((head, column) => (head.style.left = `${centres[column]}px`));
    [...this.#switches.values()].forEach((box, i) => {
      const { x, y, width, height } = switches[i];
      const place = { top: y - height / 2, width: x + width / 2, height };
      for (const [name, pixels] of Object.entries(place))
        box.parentElement.style[name] = `${pixels}px`;
    });
  }

  #head(layer) {
    const title = `Layer ${layer + 1}`;
    const resize = (change) =>
      this.#edit((widths) => {
        const units = Math.round(change(widths[layer]));
        widths[layer] = Math.max(1, Math.min(this.limits.units, units));
        field.value = widths[layer];
      });
    const button = (text, ariaLabel, by) =>
      element("button", { ariaLabel, onclick: () => resize((units) => units + by) }, text);
    const field = element("input", { type: "number", min: 1, max: this.limits.units });
    field.ariaLabel = `${title} units`;
    field.onchange = () => resize(() => Number(field.value));
    const buttons = [
      button("−", `${title}: remove a unit`, -1),
      field,
      button("+", `${title}: add a unit`, 1),
    ];
    const stepper = element("div", { className: "stepper" }, ...buttons);
    return element("div", { className: "column-head", hidden: true }, title, stepper);
  }

  #edit(change) {
    const widths = list(this.settings.values.hidden).map(Number);
    change(widths);
    this.settings.change({ hidden: widths.join() });
  }
}
