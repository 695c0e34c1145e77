// The order in which handlers get the thread.
"use strict";

/**
 * Gives each job a turn of the event loop. So a handler's answer leaves before the next handler
 * can block the thread, and a cancellation is read before the call that it names begins.
 */
class Turns {
  /** @type {(() => void)[]} */
  #resuming = [];
  /** @type {(() => void)[]} */
  #starting = [];
  #scheduled = false;

  /** @param {() => void} job begins a call */
  start(job) {
    this.#starting.push(job);
    this.#schedule();
  }

  /** @param {() => void} job continues a call, whose timeout is running, and so goes first */
  resume(job) {
    this.#resuming.push(job);
    this.#schedule();
  }

  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(this.#next);
  }

  #next = () => {
    const job = this.#resuming.shift() ?? this.#starting.shift();
    this.#scheduled = false;
    if (this.#resuming.length + this.#starting.length > 0) this.#schedule();
    job?.();
  };
}

exports.Turns = Turns;
