// Asks the server for frames, one at a time, at the chosen speed.

import { nextFrame } from "./api.js";
import { $, setText, showError } from "./dom.js";

const UNLIMITED = 1e9;
const SLOW_MILLISECONDS = 700;
const SLOW_NOTE = "Working. The first use of each setting compiles it for your processor.";

export class Player {
  playing = false;
  /** The row to trace, if any. */
  row = null;
  #frame = null;
  #wanted = null;
  #running = false;
  #owed = 0;
  #clock = 0;

  /** `show` is given each frame, and `fail` each error, with the settings that were sent. */
  constructor(settings, show, fail) {
    Object.assign(this, { settings, show, fail });
  }

  /** Ask for a frame with the present settings. Wishes that pile up are merged into one. */
  refresh({ reset = false, epochs = 0 } = {}) {
    const earlier = this.#wanted ?? { reset, epochs: 0 };
    this.#wanted = { reset: reset || earlier.reset, epochs: reset ? 0 : epochs + earlier.epochs };
    this.#run();
  }

  play() {
    showError("");
    this.#setPlaying(true);
    this.#owed = 1;
    this.#clock = performance.now();
    this.refresh({ reset: Boolean(this.#frame?.diverged) });
  }

  step() {
    showError("");
    this.pause();
    this.refresh({ epochs: 1 });
  }

  pause() {
    this.#setPlaying(false);
  }

  /** Pause, and wait for the frame that is on its way. */
  async settle() {
    this.pause();
    while (this.#running) await new Promise(requestAnimationFrame);
  }

  #setPlaying(playing) {
    this.playing = playing;
    $("play").classList.toggle("playing", playing);
    $("play").ariaLabel = playing ? "Pause" : "Play";
  }

  async #run() {
    if (this.#running) return;
    this.#running = true;
    document.body.dataset.state = "busy";
    await null; // Let the caller finish, so that all its wishes go into one request.
    while (this.#wanted || this.playing) {
      const request = this.#wanted ?? { reset: false, epochs: this.#due() };
      const isWanted = request === this.#wanted;
      this.#wanted = null;
      // A hidden tab gets no animation frames, and so it stops training.
      const nextRefresh = new Promise(requestAnimationFrame);
      if (isWanted || request.epochs) {
        const trained = await this.#fetch(request);
        // The server stops when a frame's time is up, but every step that was asked for counts.
        const left = request.epochs - trained;
        if (isWanted && left > 0 && !this.#wanted?.reset) this.refresh({ epochs: left });
      }
      await nextRefresh;
    }
    this.#running = false;
    document.body.dataset.state = "idle";
  }

  /** The epochs that have fallen due. Those that a slow network cannot manage are forgiven. */
  #due() {
    const { speed, stop } = this.settings.values;
    const now = performance.now();
    this.#owed += (Math.min(now - this.#clock, 250) / 1000) * (Number(speed) || UNLIMITED);
    this.#clock = now;
    const epochs = Math.floor(this.#owed);
    this.#owed -= epochs;
    const left = Number(stop) - this.#frame.epoch;
    return left > 0 ? Math.min(epochs, left) : epochs;
  }

  /** Returns the number of epochs trained, or Infinity if there can be no more. */
  async #fetch(request) {
    const settings = this.settings.values;
    const timer = setTimeout(() => setText("status", SLOW_NOTE), SLOW_MILLISECONDS);
    try {
      const frame = await nextFrame({ ...request, settings, row: this.row });
      const isCurrent = settings === this.settings.values;
      const isAtStop =
        request.epochs > 0 && frame.epoch > 0 && frame.epoch === Number(settings.stop);
      if (!this.#wanted?.reset && (isAtStop || (frame.diverged && isCurrent))) this.pause();
      const trained = frame.scene ? 0 : frame.epoch - this.#frame.epoch;
      this.#frame = frame;
      this.show(frame, isCurrent);
      return frame.diverged ? Infinity : trained;
    } catch (error) {
      this.pause();
      this.fail(error, settings);
      return Infinity;
    } finally {
      clearTimeout(timer);
      setText("status", "");
    }
  }
}
