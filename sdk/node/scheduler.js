// Decides when each handler runs on the one thread.
"use strict";

// One turn of the event loop runs at most this many jobs, and begins none after this long.
const MAX_JOBS = 32;
const MAX_MS = 1;

/**
 * Runs each job as an immediate of its own, and soon yields to the event loop. So a handler's reply
 * is sent before the next can block the thread, and a cancellation is read before its call begins.
 */
class Scheduler {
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
   * Runs the jobs that one read of the input brought: a single one at once, and more by immediates.
   * @param {boolean} drained whether that read left nothing in the pipe
   */
  run(drained) {
    const single = this.#scheduled === 0 && this.#resuming.length + this.#starting.length === 1;
    if (single && drained) this.#take()?.();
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

exports.Scheduler = Scheduler;
