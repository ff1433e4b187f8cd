// The settings, as text, kept the same in the controls and in the address.

import { $, element, setText } from "./dom.js";
import { count } from "./numbers.js";

// Epochs a second. The last is as fast as possible.
const SPEEDS = [1, 2, 5, 10, 30, 100, 300, 1000, 3000, 10000, 20000, 0];
const COLUMNS = ["target", "x1", "x2"];

export class Settings {
  /** Replaced and never edited, so that a reply can be matched to the values it was asked for. */
  values;
  /** The latest that the server took. */
  accepted = null;

  constructor({ defaults, hasFile }, onChange) {
    Object.assign(this, { defaults, hasFile, onChange });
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

  /** The table's columns, which are kept while other data is shown. */
  get columns() {
    return Object.fromEntries(COLUMNS.map((part) => [part, this.values[part]]));
  }

  /** The defaults, overruled by `given`. */
  completed(given) {
    return { ...this.defaults, data: this.#impliedData(given), ...given };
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
    const isOtherData = this.accepted && this.accepted.data !== values.data;
    this.values = this.accepted = values;
    showAll(values);
    // Other data is a new place, so that the browser's Back button returns to this one.
    history[isOtherData ? "pushState" : "replaceState"](null, "", this.#address());
  }

  /**
   * Take back the settings that were refused, and no others: to the last that worked, or else to
   * the defaults. Returns whether that changed anything.
   */
  withdraw(names) {
    const differ = (values, names) => names.some((name) => values[name] !== this.values[name]);
    if (this.accepted && !differ(this.accepted, names)) this.accepted = null;
    const earlier = this.accepted ?? this.defaults;
    if (!differ(earlier, names)) names = ["data"]; // No columns of this table will do.
    if (!differ(earlier, names)) return false;
    this.values = {
      ...this.values,
      ...Object.fromEntries(names.map((name) => [name, earlier[name]])),
    };
    return true;
  }

  /** An address means a table if it names a column, or if it is empty and the server has a FILE. */
  #impliedData(given) {
    const names = Object.keys(given);
    const isTable = names.length ? COLUMNS.some((part) => given[part]) : this.hasFile;
    return isTable ? "table" : this.defaults.data;
  }

  #address() {
    const { data, ...others } = this.values;
    const changed = Object.entries(others).filter(([name, text]) => text !== this.defaults[name]);
    if (data === "table" || data !== this.#impliedData(Object.fromEntries(changed))) {
      changed.unshift(["data", data]);
    }
    const query = String(new URLSearchParams(changed)).replaceAll("%2C", ",");
    return query ? `#${query}` : location.pathname;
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
    const other = COLUMNS.includes(name) && COLUMNS.find((part) => this.values[part] === column);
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
