// Colours, and what every canvas needs.

export const INK = "#1b2536";
export const MUTED = "#566176";
export const RULE = "#cfd6e1";
export const BACKWARD = "#8a2fb8";
const SMALLEST_TYPE = 12; // pixels, as --small in controls.css

// Orange and blue come first: they stay apart for colour-blind eyes, and double as − and +.
const CLASSES = [
  [240, 140, 26],
  [22, 115, 196],
  [0, 158, 115],
  [204, 81, 157],
  [125, 84, 48],
  [86, 190, 233],
  [110, 70, 190],
  [200, 40, 40],
  [178, 178, 20],
  [90, 100, 115],
];

export const css = (rgb) => `rgb(${rgb.join(" ")})`;

/** A class's colour, mixed with white. */
export const tint = (index, strength = 1) =>
  CLASSES[index].map((channel) => Math.round(255 + (channel - 255) * strength));

/** Orange at −1, white at 0 and blue at 1. */
export const signed = (value) => tint(value > 0 ? 1 : 0, Math.min(1, Math.abs(value)));

/** The colour of a point with this class or value. */
export function pointColour(y, classes, [low, high]) {
  return css(classes ? tint(y) : signed((2 * (y - low)) / (high - low || 1) - 1));
}

/** Whole pixels for each byte from 0 to 254, given a colour for each share from 0 to 1. */
export function palette(colourAt) {
  const channels = Array.from({ length: 255 }, (_, i) => [...colourAt(i / 254), 255]).flat();
  return new Uint32Array(Uint8Array.from(channels).buffer);
}

/** A canvas of its own, reused for pictures whose pixel i is `pixelAt(i)`. */
export function pictureMaker() {
  const canvas = document.createElement("canvas");
  return (width, height, pixelAt) => {
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let i = 0; i < pixels.length; i++) pixels[i] = pixelAt(i);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  };
}

/** Clear a canvas, sharp at any zoom. Drawing on it is then in CSS pixels; `rem` is its font size. */
export function surface(canvas, sizedLike = canvas) {
  const { clientWidth: width, clientHeight: height } = sizedLike;
  const [across, down] = [width, height].map((n) => Math.max(1, Math.round(n * devicePixelRatio)));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  const { fontSize, fontFamily } = getComputedStyle(sizedLike);
  const rem = parseFloat(fontSize);

  function setFont({ size = 0.85, bold } = {}) {
    pen.font = `${bold ? 700 : 400} ${Math.max(SMALLEST_TYPE, size * rem)}px ${fontFamily}`;
  }
  function widest(texts, style) {
    setFont(style);
    return Math.max(0, ...texts.map((text) => pen.measureText(text).width));
  }
  function write(text, x, y, { colour = MUTED, align = "center", fit, ...style } = {}) {
    setFont(style);
    Object.assign(pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    pen.fillText(text, x, y, fit);
  }
  return { pen, width, height, rem, widest, write };
}
