// The scores, and the loss curves on a logarithmic scale.

import { $, count, figure, setText } from "./dom.js";
import { INK, RULE, surface, ticks } from "./paint.js";

const COLOURS = ["#97a3b6", INK];
const FLOOR = 1e-12;

export function showScores({ classes }, { epoch, losses, scores }) {
  setText("epoch", count(epoch));
  setText("score-name", classes.length ? "Accuracy" : "RMS error");
  ["training", "test"].forEach((part, i) => {
    setText(`${part}-loss`, figure(losses[i]));
    setText(`${part}-score`, classes.length ? `${(100 * scores[i]).toFixed(1)}%` : figure(scores[i]));
  });
}

/** Each curve is the band between its lowest and highest loss: a line, unless the loss swings. */
export function drawCurves({ epoch, curves: { span, low, high } }) {
  const { pen, width, height, rem, write } = surface($("curves-canvas"));
  const [left, right, top, bottom] = [3 * rem, width - 0.4 * rem, 0.6 * rem, height - 1.3 * rem];
  const power = (loss) => Math.log10(Math.max(loss, FLOOR));
  const least = Math.floor(power(Math.min(...low)));
  const most = Math.max(least + 1, power(Math.max(...high)));
  const last = Math.max(epoch, 10);
  const across = (epochs) => left + ((right - left) * epochs) / last;
  const up = (exponent) => bottom - ((bottom - top) * (exponent - least)) / (most - least);

  for (const exponent of ticks(least, most, (bottom - top) / (1.3 * rem), 1)) {
    pen.fillStyle = RULE;
    pen.fillRect(left, Math.round(up(exponent)), right - left, 1);
    const text = Math.abs(exponent) <= 3 ? String(Number(`1e${exponent}`)) : `1e${exponent}`;
    write(text.replace("-", "−"), left - 0.3 * rem, up(exponent), { align: "right" });
  }
  const baseline = height - 0.5 * rem;
  write("epoch", left - 0.3 * rem, baseline, { align: "right" });
  for (const epochs of ticks(1, last, 4, 1)) {
    write(count(epochs), across(epochs), baseline, { align: epochs > 0.92 * last ? "right" : "center" });
  }

  const buckets = low.length / 2;
  COLOURS.forEach((colour, part) => {
    const at = (ends, i) => [across(Math.min(epoch, i * span + (span - 1) / 2)), up(power(ends[2 * i + part]))];
    pen.beginPath();
    for (let i = 0; i < buckets; i++) pen.lineTo(...at(high, i));
    for (let i = buckets - 1; i >= 0; i--) pen.lineTo(...at(low, i));
    Object.assign(pen, { fillStyle: `${colour}55`, strokeStyle: colour, lineWidth: 0.12 * rem });
    pen.lineJoin = pen.lineCap = "round";
    pen.fill();
    pen.stroke();
  });
}
