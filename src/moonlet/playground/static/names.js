// The names of classes and outputs, and ways to fit them into little room.

export const classNames = ({ classes, columns }) =>
  columns ? classes : classes.map((name) => `class ${name}`);

/** With two classes, the one output is for the second. */
export function outputNames(scene) {
  if (!scene.classes.length) return [scene.columns?.[2].name ?? "value"];
  return classNames(scene).slice(scene.classes.length > 2 ? 0 : 1);
}

export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Names cut to `most` characters, yet all different: each keeps the part that sets it apart. */
export function shortenApart(names, most) {
  const cut = names.map((name) => {
    const others = names.filter((other) => other !== name);
    let shared = 0;
    while (others.some((other) => other.slice(0, shared + 1) === name.slice(0, shared + 1)))
      shared++;
    if (name.length <= most || shared < most - 1) return shorten(name, most);
    const from = Math.max(name.lastIndexOf(" ", shared) + 1, shared - 3);
    const start = Math.max(3, most - 1 - (name.length - from));
    return shorten(`${name.slice(0, start)}…${name.slice(from)}`, most);
  });
  const isClear = new Set(cut).size === cut.length;
  return isClear ? cut : names.map((name, i) => shorten(`${i + 1}. ${name}`, most));
}

/** Each name as up to `lines` lines of `most` characters. No two come out the same. */
export function fitNames(names, most, lines) {
  const wrapped = names.map((name) => wrap(name, most));
  const isClear = new Set(wrapped.map(String)).size === names.length;
  if (isClear && wrapped.every(({ length }) => length <= lines)) return wrapped;
  return shortenApart(names, most).map((name) => [name]);
}

function wrap(text, most) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.at(-1)?.length + word.length < most) lines.push(`${lines.pop()} ${word}`);
    else lines.push(shorten(word, most));
  }
  return lines;
}
