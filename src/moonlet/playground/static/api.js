// Requests to the server, which keeps a run for each tab.

const tab = crypto.randomUUID();
// After a reload, the server hands over the table of the tab that this one replaces.
const earlierTab = sessionStorage.getItem("tab") ?? "";
sessionStorage.setItem("tab", tab);

/** A refusal's `settings` are the names of those at fault. */
async function post(action, body) {
  const response = await fetch(`api/${tab}/${action}`, { method: "POST", body }).catch(() => {
    throw new Error("The playground has stopped. Run “moonlet playground” again.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  const message = reply.error ?? "The playground failed. Its terminal has the details.";
  throw Object.assign(new Error(message), { settings: reply.settings });
}

const bytes = (text) => {
  const characters = atob(text);
  const array = new Uint8Array(characters.length);
  for (let i = 0; i < array.length; i++) array[i] = characters.charCodeAt(i);
  return array;
};
const floats = (text) => new Float32Array(bytes(text).buffer);

/** What never changes: the defaults, presets, shapes, inputs, reading options and limits. */
export const start = async () => (await post(`start?after=${earlierTab}`)).json();

/** Train a little and describe the run, as views.py does, with its arrays unpacked. */
export async function nextFrame(request) {
  const frame = await (await post("frame", JSON.stringify(request))).json();
  const { scene, curves, plot, layers } = frame;
  if (scene) scene.inputMaps = bytes(scene.inputMaps);
  Object.assign(curves, { low: floats(curves.low), high: floats(curves.high) });
  frame.plot = plot.values
    ? { values: bytes(plot.values) }
    : { winners: bytes(plot.winners), leads: floats(plot.leads) };
  frame.layers = layers.map(({ weights, bias, maps }) => ({
    weights: floats(weights),
    bias: bias && floats(bias),
    maps: bytes(maps),
  }));
  return frame;
}

/** Returns the columns to use: `columns`, if the table has them. */
export async function upload(file, reading, columns) {
  const query = new URLSearchParams({
    name: file.name,
    reading: JSON.stringify(reading),
    ...columns,
  });
  return (await post(`upload?${query}`, file)).json();
}

export const exported = async () => (await post("export")).json();
export const modelFile = async () => (await post("model")).blob();

addEventListener("pagehide", () => fetch(`api/${tab}/close`, { method: "POST", keepalive: true }));
// A page that comes back from the browser's history has lost its run.
addEventListener("pageshow", (event) => event.persisted && location.reload());
