// The settings, as text, kept the same in the controls and in the address.

import { $, count, element, setText } from "./dom.js";

// Epochs a second. The last is as fast as possible.
const SPEEDS = [1, 2, 5, 10, 30, 100, 300, 1000, 3000, 10000, 20000, 0];

export class Settings {
  /** Replaced and never edited, so that a reply can be matched to the values it was asked for. */
  values;
  /** The latest that the server took. */
  accepted = null;

  constructor(defaults, onChange) {
    Object.assign(this, { defaults, onChange });
    for (const select of document.querySelectorAll("[data-options]")) {
      select.append(...select.dataset.options.split(" ").map((text) => new Option(text)));
    }
    document.addEventListener(
      "input",
      ({ target }) => target.type === "range" && this.#read(target),
    );
    document.addEventListener(
      "change",
      ({ target }) => target.type !== "range" && this.#read(target),
    );
    $("speed").max = SPEEDS.length - 1;
    showAll(defaults);
  }

  replace(values) {
    this.values = values;
    this.onChange();
  }

  change(changes) {
    this.replace({ ...this.values, ...changes });
  }

  /** Take the server's spelling of the values, with whatever it filled in. */
  accept(values, isNewScene) {
    // Most frames change nothing, and must not wipe out a number that is being typed.
    if (this.values === this.accepted && !isNewScene) return;
    this.values = this.accepted = values;
    showAll(values);
    const changed = Object.entries(values).filter(([name, text]) => text !== this.defaults[name]);
    const query = String(new URLSearchParams(changed)).replaceAll("%2C", ",");
    history.replaceState(null, "", query ? `#${query}` : location.pathname);
  }

  #read(control) {
    const { name, value, type, checked, dataset } = control;
    if (control.id === "speed") this.change({ speed: String(SPEEDS[value]) });
    else if (name) {
      const text = type === "checkbox" ? (checked ? "on" : "off") : value || dataset.blank;
      this.change({ ...this.#displaced(name, value), [name]: text ?? "0" });
    }
  }

  /** A table's column can play only one part. The server finds another for the part it leaves. */
  #displaced(name, column) {
    const parts = ["target", "x1", "x2"];
    const other = parts.includes(name) && parts.find((part) => this.values[part] === column);
    if (!other) return {};
    return { [other]: name === "target" || other === "target" ? "" : this.values[name] };
  }
}

export const fromAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function showAll(values) {
  for (const control of document.querySelectorAll("body [name]"))
    show(control, values[control.name]);
  const speed = Number(values.speed);
  const speedText = speed ? `${count(speed)} epoch${speed > 1 ? "s" : ""}/s` : "full";
  $("speed").value = SPEEDS.findIndex((step) => !step || (speed && step >= speed));
  $("speed").ariaValueText = speedText;
  setText("speed-text", speedText);
}

function show(control, text) {
  if (control.type === "radio") control.checked = control.value === text;
  else if (control.type === "checkbox") control.checked = text === "on";
  else {
    if (control.options && text && ![...control.options].some(({ value }) => value === text)) {
      const next = [...control.options].find(({ value }) => Number(value) > Number(text));
      control.add(element("option", { value: text }, text), next);
    }
    control.value = text === control.dataset.blank ? "" : text;
  }
  const output = control.type === "range" && control.parentElement.querySelector("output");
  if (output) output.value = "percent" in output.dataset ? `${Math.round(text * 100)}%` : text;
}
