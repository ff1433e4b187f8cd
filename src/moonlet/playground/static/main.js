// Joins the parts of the page. All training happens on the server: the page asks and draws.

import { showAdvice } from "./advice.js";
import { start } from "./api.js";
import { Architecture } from "./architecture.js";
import { drawCurves, showScores } from "./curves.js";
import { setUpShapes, showData, showLossInUse } from "./data.js";
import { $, setText, showError } from "./dom.js";
import { setUpExport } from "./export.js";
import { Inspector } from "./inspector.js";
import { count } from "./numbers.js";
import { Player } from "./player.js";
import { showLegend } from "./plot.js";
import { fromAddress, Settings } from "./settings.js";
import { setUpUpload } from "./upload.js";

const SHORTCUTS = { p: "play", s: "step", r: "reset" };
const NOTICE_MILLISECONDS = 10_000;

const menu = await start();
let scene, frame;

const settings = new Settings(menu, () => {
  showError("");
  player.refresh();
});
const player = new Player(settings, show, recover);
const inspector = new Inspector(Object.keys(menu.inputs), player, draw);
const architecture = new Architecture(menu, settings);
setUpShapes(menu);
setUpUpload(menu, settings);
setUpExport(player);

/** `isCurrent` is false if the settings have changed since the frame was asked for. */
function show(latest, isCurrent) {
  if (latest.isFirstRun && frame?.epoch) announceLostRun(frame.epoch);
  frame = latest;
  if (frame.scene) {
    scene = frame.scene;
    showData(scene, frame.settings, menu);
    showLegend(scene);
    architecture.show(scene);
    inspector.begin(scene);
  }
  if (isCurrent) settings.accept(frame.settings, Boolean(frame.scene));
  showLossInUse(scene);
  showScores(scene, frame);
  showAdvice(frame.advice, (remedy) => restart({ ...settings.values, ...remedy }, true));
  draw();
}

function draw() {
  if (!frame) return;
  architecture.place(inspector.draw(frame));
  drawCurves(frame);
}

function announceLostRun(epoch) {
  setText(
    "notice",
    `The server no longer had the run at epoch ${count(epoch)}, so this is a new one.`,
  );
  setTimeout(() => setText("notice", ""), NOTICE_MILLISECONDS);
}

/** Show an error, and try again without any settings that it blames. */
function recover({ message, settings: blamed = [] }, sent) {
  // A link may be refused in several rounds, and each reason is worth reading.
  const earlier = blamed.length ? $("error-text").textContent : "";
  showError(`${earlier} ${message}`.trim());
  if (blamed.length && settings.values === sent && settings.withdraw(blamed)) player.refresh();
}

function followAddress() {
  settings.accepted = null; // What a link gets wrong takes its default.
  restart(settings.completed(fromAddress()), false);
}

function restart(values, shouldPlay) {
  settings.replace(values);
  player.refresh({ reset: true });
  if (shouldPlay) player.play();
  else player.pause();
}

$("play").onclick = () => (player.playing ? player.pause() : player.play());
$("step").onclick = () => player.step();
$("reset").onclick = () => restart(settings.values, false);
$("defaults").onclick = () => restart(settings.completed({}), false);
for (const button of document.querySelectorAll("[data-preset]")) {
  button.onclick = () =>
    restart({ ...menu.presets[button.dataset.preset], ...settings.columns }, true);
}
$("dismiss").onclick = () => showError("");
$("show-test").onchange = $("hard").onchange = draw;

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const button = SHORTCUTS[key.toLowerCase()];
  if (!button || ctrlKey || metaKey || altKey || target.closest("[type=text], dialog")) return;
  event.preventDefault(); // A list with the focus would jump to an entry with that letter.
  $(button).click();
});
addEventListener("hashchange", followAddress);
const resizes = new ResizeObserver(draw);
for (const id of ["diagram", "plot", "curves"]) resizes.observe($(id));

followAddress();
