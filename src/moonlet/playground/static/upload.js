// Opening the user's own table, and reading it again when a reading option changes.

import { upload } from "./api.js";
import { $, showError } from "./dom.js";

const fields = [...document.querySelectorAll("[data-reading]")];

/** `reading` holds the command's reading options, with which each new file starts. */
export function setUpUpload({ limits, reading }, settings) {
  let latest;

  async function send(file) {
    try {
      const columns = await upload(file, chosenOptions(reading), settings.columns);
      settings.change({ data: "table", ...columns });
    } catch ({ message }) {
      showError(message);
      $("reading").open = true;
    }
  }

  function open(file) {
    if (!file) return;
    if (file.size > limits.upload) {
      return showError(
        `${file.name} is larger than ${limits.upload / 1e6} MB, the limit here. ` +
          "Name it on the command line instead: moonlet playground FILE",
      );
    }
    for (const field of fields) field.value = asText(reading[field.dataset.reading]);
    $("reading").hidden = false;
    send((latest = file));
  }

  $("reading").onchange = () => send(latest);
  $("open").onclick = () => $("file").click();
  $("file").onchange = () => {
    open($("file").files[0]);
    $("file").value = ""; // so that the same file, once corrected, can be chosen again
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  };
}

// Lists are parted by semicolons, since a missing value may be spelled -99,9.
const asText = (option) => (Array.isArray(option) ? option.join("; ") : String(option ?? ""));

/** The options that differ from the command's. */
function chosenOptions(reading) {
  const chosen = {};
  for (const {
    value,
    type,
    dataset: { reading: name },
  } of fields) {
    if (value === asText(reading[name])) continue;
    if (Array.isArray(reading[name])) {
      chosen[name] = value
        .split(";")
        .map((part) => part.trim())
        .filter(Boolean);
    } else chosen[name] = value === "" ? null : type === "number" ? Math.round(value) : value;
  }
  return chosen;
}
