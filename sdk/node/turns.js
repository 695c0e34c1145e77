// The order in which handlers get the thread.
"use strict";

// One turn of the event loop runs at most this many jobs, and begins none after this long.
const MAX_JOBS = 32;
const MAX_MS = 1;

/**
 * Runs each job as an immediate of its own, and soon yields to the event loop. So a handler's answer
 * leaves before the next can block the thread, and a cancellation is read before its call begins.
 */
class Turns {
  /** @type {(() => void)[]} */
  #resuming = [];
  /** @type {(() => void)[]} */
  #starting = [];
  #scheduled = 0;
  /** @type {number | undefined} */
  #turnBegan;

  /** @param {() => void} job begins a call */
  start(job) {
    this.#starting.push(job);
  }

  /** @param {() => void} job continues a call, whose timeout is running, and so goes first */
  resume(job) {
    this.#resuming.push(job);
  }

  /**
   * Sets the jobs going that one read of the input brought. A lone one needs no immediate.
   * @param {boolean} drained whether that read left nothing in the pipe
   */
  run(drained) {
    const lone = this.#scheduled === 0 && this.#resuming.length + this.#starting.length === 1;
    if (lone && drained) this.#take()?.();
    else this.#schedule();
  }

  #take() {
    return this.#resuming.shift() ?? this.#starting.shift();
  }

  #schedule() {
    const wanted = Math.min(this.#resuming.length + this.#starting.length, MAX_JOBS);
    for (; this.#scheduled < wanted; this.#scheduled++) setImmediate(this.#next);
  }

  #next = () => {
    const now = performance.now();
    this.#turnBegan ??= now;
    const inTime = now - this.#turnBegan < MAX_MS;
    const job = inTime ? this.#take() : undefined;
    if (--this.#scheduled === 0) {
      this.#turnBegan = undefined;
      this.#schedule();
    }
    job?.();
  };
}

exports.Turns = Turns;
