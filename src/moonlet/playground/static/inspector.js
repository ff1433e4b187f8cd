// Looking inside: the chosen unit, and the step view that follows one row.

import { drawDiagram } from "./diagram.js";
import { $, setText } from "./dom.js";
import { describeStage, describeUnit, stagesOf } from "./explain.js";
import { unitAt } from "./geometry.js";
import { drawPlot, rowAt } from "./plot.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NO_TRACE = "The weights have grown too large to follow a row. Reset to start again.";
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export class Inspector {
  #scene;
  #geometry;
  #stages = [];
  #step = 0;
  #focus = null;

  constructor(inputNames, player, redraw) {
    Object.assign(this, { inputNames, player, redraw });
    const canvas = $("diagram-canvas");
    canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) =>
      this.#geometry && this.#choose(unitAt(this.#geometry, offsetX, offsetY));
    canvas.onmouseleave = canvas.onblur = () => this.#choose(null);
    canvas.onkeydown = (event) => this.#scene && this.#press(event);
    $("follow").onclick = () => this.#follow(player.row === null ? 0 : null);
    $("another").onclick = () => this.#follow(player.row + 1);
    $("every-term").onchange = redraw;
    $("back").onclick = () => this.#move(-1);
    $("next").onclick = () => this.#move(1);
    $("plot-canvas").onclick = ({ offsetX, offsetY }) =>
      player.row !== null && this.#follow(rowAt(offsetX, offsetY, this.#scene));
  }

  begin(scene) {
    this.#scene = scene;
    this.#stages = stagesOf(scene.widths.length - 1);
    this.#step = Math.min(this.#step, this.#stages.length - 1);
    this.#focus = null;
  }

  /** Draw the diagram, the plot and the words. Returns the diagram's geometry. */
  draw(frame) {
    const scene = this.#scene;
    const stage = frame.trace && this.#stages[this.#step];
    let focus = this.#focus;
    let unitMap = null;
    if (stage) {
      // The arithmetic is shown for a unit of the stage's own column.
      if (focus?.column !== stage.column)
        focus = stage.column ? { column: stage.column, unit: 0 } : null;
      const everyTerm = $("every-term").checked;
      const [title, caption, working] = describeStage(scene, frame, stage, focus, everyTerm);
      setText("stage", `${this.#step + 1} of ${this.#stages.length}: ${title}`);
      setText("caption", caption);
      setText("working", working.join("\n"));
      $("explainer").classList.toggle("backward", stage.deltasFrom < Infinity);
    } else {
      for (const id of ["stage", "working"]) setText(id, "");
      setText("caption", frame.trace === null ? NO_TRACE : describeUnit(scene, frame, focus));
      const size = scene.mapSide ** 2;
      unitMap = focus && frame.layers[focus.column - 1].maps.subarray(focus.unit * size);
    }
    // Read aloud only while paused, as the numbers change with every frame.
    $("caption").ariaLive = $("working").ariaLive = this.player.playing ? "off" : "polite";
    drawPlot(scene, frame, unitMap);
    return (this.#geometry = drawDiagram(scene, frame, this.inputNames, stage, focus));
  }

  #follow(row) {
    if (this.player.row === null) {
      this.#step = 0;
      this.player.pause();
    }
    this.player.row = row;
    $("follow").ariaPressed = row !== null;
    $("stepping").hidden = row === null;
    $("explainer").classList.toggle("following", row !== null);
    this.player.refresh();
  }

  #move(by) {
    this.#step = (this.#step + by + this.#stages.length) % this.#stages.length;
    this.redraw();
  }

  #choose(unit) {
    const focus = unit?.column ? unit : null;
    if (focus?.column === this.#focus?.column && focus?.unit === this.#focus?.unit) return;
    this.#focus = focus;
    this.redraw();
  }

  #press(event) {
    if (event.key === "Escape") this.#choose(null);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { widths } = this.#scene;
    const [across, down] = ARROWS[event.key];
    let column = this.#focus ? clamp(this.#focus.column + across, 1, widths.length - 1) : 1;
    let unit = this.#focus ? this.#focus.unit + down : 0;
    if (this.player.row !== null) {
      if (across) return this.#move(across);
      column = this.#stages[this.#step].column;
      unit = (this.#focus?.column === column ? this.#focus.unit : 0) + down;
    }
    this.#choose({ column, unit: clamp(unit, 0, widths[column] - 1) });
  }
}
