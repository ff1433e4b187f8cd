// Where each unit of the diagram goes. Column 0 holds the inputs, and the last the outputs.

import { outputNames } from "./names.js";

const HEAD = 3.6; // All in rem.
const INPUT_LABEL = 4;
const WIDEST_LABEL = 13;
const LARGEST_PITCH = 5.2;
const COLUMN = 5.8;
export const NUMBER_WIDTH = 3.7;

/** The room for the outputs' names, in rem. Long ones get enough for a word on each line. */
const leastLabel = (names) => (names.some(({ length }) => length > 7) ? 7.5 : 4.7);

/** The least width, in rem, at which the columns' controls do not overlap. */
export const leastWidth = (scene) =>
  INPUT_LABEL + leastLabel(outputNames(scene)) + 3.6 + COLUMN * (scene.widths.length - 1);

/**
 * Boxes {x, y, width, height} around their centres: `switches` for every possible input, and
 * `columns` for the units in use. With `numbers`, boxes are made wide enough to write in.
 * The outputs' names get `nameWidth` pixels, as far as the columns can spare them.
 */
export function arrange(scene, inputNames, { width, height, rem }, numbers, nameWidth) {
  const { widths, inputs } = scene;
  const least = leastLabel(outputNames(scene));
  const spare = width / rem - leastWidth(scene) - widths.length;
  const label = Math.max(least, Math.min(nameWidth / rem + 1, WIDEST_LABEL, least + spare));
  const first = (INPUT_LABEL + NUMBER_WIDTH / 2) * rem;
  const gap = (width - first - (label + 2) * rem) / (widths.length - 1);
  const room = height - HEAD * rem;

  function column(units, index, top = HEAD * rem) {
    // A crowded layer folds into a few files side by side, as long as that makes its maps larger.
    const pitchOf = (files) =>
      Math.min(
        (height - top) / Math.ceil(units / files),
        files > 1 ? (0.6 * gap) / files : Infinity,
      );
    let files = 1;
    while (index && units > 12 && pitchOf(files) < 1.8 * rem && pitchOf(files + 1) > pitchOf(files))
      files++;
    const pitch = Math.min(pitchOf(files), LARGEST_PITCH * rem, files > 1 ? Infinity : 0.75 * gap);
    const ranks = Math.ceil(units / files);
    const size = pitch * (numbers || files > 1 ? 0.88 : 0.82);
    const middle = index ? HEAD * rem + room / 2 : (top + height) / 2;
    return Array.from({ length: units }, (_, unit) => ({
      x: first + index * gap + (Math.floor(unit / ranks) - (files - 1) / 2) * pitch,
      y: middle + ((unit % ranks) - (ranks - 1) / 2) * pitch,
      width: numbers && files === 1 ? Math.max(size, NUMBER_WIDTH * rem) : size,
      height: size,
    }));
  }

  const switches = column(inputNames.length, 0, 1.6 * rem);
  const columns = widths.map((units, index) =>
    index ? column(units, index) : inputs.map((name) => switches[inputNames.indexOf(name)]),
  );
  return { switches, columns, centres: widths.map((_, index) => first + index * gap) };
}

/** The unit {column, unit} under a point, or null. */
export function unitAt({ columns }, x, y) {
  for (const [column, boxes] of columns.entries()) {
    const unit = boxes.findIndex(
      (box) => Math.abs(box.x - x) < 0.6 * box.width && Math.abs(box.y - y) < 0.6 * box.height,
    );
    if (unit >= 0) return { column, unit };
  }
  return null;
}
