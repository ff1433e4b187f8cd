// Joins the parts of the page. All training happens on the server: the page asks and draws.

import { start } from "./api.js";
import { Architecture } from "./architecture.js";
import { drawCurves, showScores } from "./curves.js";
import { setUpData, showData, showLossInUse } from "./data.js";
import { $, setText, showError } from "./dom.js";
import { setUpExport } from "./export.js";
import { Inspector } from "./inspector.js";
import { Player } from "./player.js";
import { showLegend } from "./plot.js";
import { fromAddress, Settings } from "./settings.js";

const SHORTCUTS = { p: "play", s: "step", r: "reset" };

const menu = await start();
const home = { ...menu.defaults, ...(menu.hasFile && { data: "table" }) };
let scene, frame;

const settings = new Settings(home, () => {
  showError("");
  player.refresh();
});
const player = new Player(settings, show, recover);
const inspector = new Inspector(Object.keys(menu.inputs), player, draw);
const architecture = new Architecture(menu, settings);
setUpData(menu, settings);
setUpExport(player);

/** `isCurrent` is false if the settings have changed since the frame was asked for. */
function show(latest, isCurrent) {
  frame = latest;
  if (frame.scene) {
    scene = frame.scene;
    showData(scene, frame.settings, menu);
    showLegend(scene, frame.settings);
    architecture.show(scene);
    inspector.begin(scene);
  }
  if (isCurrent) settings.accept(frame.settings, Boolean(frame.scene));
  showLossInUse(scene);
  showScores(scene, frame);
  $("advice").hidden = !frame.advice;
  setText("advice-title", frame.advice?.title ?? "");
  setText("advice-text", frame.advice?.text ?? "");
  setText("remedy", frame.advice?.label ?? "");
  draw();
}

function draw() {
  if (!frame) return;
  architecture.place(inspector.draw(frame));
  drawCurves(frame);
}

/** After settings are refused, go back to the last that worked, or else to the defaults. */
function recover(refused) {
  if (settings.values !== refused) return;
  if (settings.accepted) {
    settings.accept(settings.accepted, true);
    showLossInUse(scene);
  } else if (refused !== menu.defaults) {
    settings.values = refused === home ? menu.defaults : home;
    player.refresh();
  }
}

function restart(values, shouldPlay) {
  settings.replace(values);
  player.refresh({ reset: true });
  if (shouldPlay) player.play();
  else player.pause();
}

$("play").onclick = () => (player.playing ? player.pause() : player.play());
$("step").onclick = () => {
  player.pause();
  player.refresh({ epochs: 1 });
};
$("reset").onclick = () => restart(settings.values, false);
$("defaults").onclick = () => restart(home, false);
$("remedy").onclick = () => restart({ ...settings.values, ...frame.advice.settings }, true);
for (const button of document.querySelectorAll("[data-preset]")) {
  button.onclick = () => restart(menu.presets[button.dataset.preset], true);
}
$("dismiss").onclick = () => showError("");
$("show-test").onchange = $("hard").onchange = draw;

addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  const isTaken = ctrlKey || metaKey || altKey || target.closest("select, dialog");
  if (key in SHORTCUTS && !isTaken) $(SHORTCUTS[key]).click();
});
addEventListener("hashchange", () => restart({ ...home, ...fromAddress() }, false));
const resizes = new ResizeObserver(draw);
for (const id of ["diagram", "plot", "curves"]) resizes.observe($(id));

restart({ ...home, ...fromAddress() }, false);
