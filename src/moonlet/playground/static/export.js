// "Copy as Python" and "Download model". Both pause first, so that they match what is on screen.

import { exported, modelFile } from "./api.js";
import { $, element, setText, showError } from "./dom.js";

const FILE_NAME = "playground.moonlet";

export function setUpExport(player) {
  const paused = (action) => () =>
    player
      .settle()
      .then(action)
      .catch(({ message }) => showError(message));

  $("copy").onclick = paused(async () => {
    const { script } = await exported();
    const title = await navigator.clipboard.writeText(script).then(
      () => "Copied to the clipboard",
      () => "Select the script and copy it",
    );
    const file =
      player.settings.values.data === "table" ? " It must be able to find your table's file." : "";
    show(title, `This script repeats the run, and ends with the same weights.${file}`, script);
  });

  $("download").onclick = paused(async () => {
    const [{ usage }, file] = [await exported(), await modelFile()];
    const href = URL.createObjectURL(file);
    element("a", { href, download: FILE_NAME }).click();
    $("export").addEventListener("close", () => URL.revokeObjectURL(href), { once: true });
    show(`Downloading ${FILE_NAME}`, `Open it with moonlet.load("${FILE_NAME}"). ${usage}`, "");
  });
}

function show(title, note, script) {
  setText("export-title", title);
  setText("export-note", note);
  Object.assign($("script"), { value: script, hidden: !script });
  $("export").showModal();
}
