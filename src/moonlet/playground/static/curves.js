// The scores, and the loss curves on a logarithmic scale.

import { $, element, setText } from "./dom.js";
import { count, figure, ticks } from "./numbers.js";
import { INK, RULE, surface } from "./paint.js";

const COLOURS = ["#97a3b6", INK];
const FLOOR = 1e-12;

/** A recipe shows the figures that `moonlet demo` prints, in place of the usual scores. */
export function showScores({ classes, loss, heldOut }, { epoch, losses, scores, printed }) {
  const figures = Object.entries(printed);
  $("scores").classList.toggle("recipe", figures.length > 0);
  $("printed").replaceChildren(
    ...figures.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]),
  );
  setText("epoch", count(epoch));
  setText("held-out", heldOut);
  setText("loss-name", loss === "squared_error" && classes.length <= 2 ? "Loss (½ MSE)" : "Loss");
  setText("score-name", classes.length ? "Accuracy" : "RMS error");
  ["training", "test"].forEach((part, i) => {
    setText(`${part}-loss`, figure(losses[i]));
    setText(
      `${part}-score`,
      classes.length ? `${(100 * scores[i]).toFixed(1)}%` : figure(scores[i]),
    );
  });
}

/** Each curve is the band between its lowest and highest loss: a line, unless the loss swings. */
export function drawCurves({ epoch, curves: { span, low, high } }) {
  const { pen, width, height, rem, widest, write } = surface($("curves-canvas"));
  const [left, right, top, bottom] = [3.6 * rem, width - 0.4 * rem, 0.6 * rem, height - 1.5 * rem];
  const power = (loss) => Math.log10(Math.max(loss, FLOOR));
  const most = power(Math.max(...high)) + 0.05;
  const least = Math.min(most - 0.7, power(Math.min(...low)) - 0.05);
  const last = Math.max(epoch, 10);
  const across = (epochs) => left + ((right - left) * epochs) / last;
  const up = (exponent) => bottom - ((bottom - top) * (exponent - least)) / (most - least);

  for (const loss of logTicks(least, most, (bottom - top) / (1.1 * rem))) {
    const y = up(Math.log10(loss));
    pen.fillStyle = RULE;
    pen.fillRect(left, Math.round(y), right - left, 1);
    const text = loss >= 1e-3 && loss < 1e4 ? String(loss) : loss.toExponential(0);
    write(text.replace("+", "").replace("-", "−"), left - 0.3 * rem, y, { align: "right" });
  }
  const baseline = height - 0.5 * rem;
  write("epoch", left - 0.3 * rem, baseline, { align: "right" });
  const room = (right - left) / (1.5 * widest([count(last)]) + rem);
  for (const epochs of ticks(1, last, Math.min(4, room), 1)) {
    write(count(epochs), across(epochs), baseline, {
      align: epochs > 0.92 * last ? "right" : "center",
    });
  }

  const buckets = low.length / 2;
  COLOURS.forEach((colour, part) => {
    const at = (ends, i) => [
      across(Math.min(epoch, i * span + (span - 1) / 2)),
      up(power(ends[2 * i + part])),
    ];
    pen.beginPath();
    for (let i = 0; i < buckets; i++) pen.lineTo(...at(high, i));
    for (let i = buckets - 1; i >= 0; i--) pen.lineTo(...at(low, i));
    Object.assign(pen, { fillStyle: `${colour}55`, strokeStyle: colour, lineWidth: 0.12 * rem });
    pen.lineJoin = pen.lineCap = "round";
    pen.fill();
    pen.stroke();
  });
}

/** Round values between two powers of ten: with 2 and 5 in each decade, if there is `room`. */
function logTicks(least, most, room) {
  const factors =
    room > 3.3 * (most - least) ? [1, 2, 5] : room > 2 * (most - least) ? [1, 3] : [1];
  return ticks(Math.floor(least), most, room + 1, 1)
    .flatMap((exponent) => factors.map((factor) => Number(`${factor}e${exponent}`)))
    .filter((value) => value >= 10 ** least && value <= 10 ** most);
}
