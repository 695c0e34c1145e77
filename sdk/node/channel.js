// The JSON-RPC connection to the host.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const json = require("./json.js");
const { Scheduler } = require("./scheduler.js");

/** @typedef {import("./index.js").Json} Message */

// Node cannot move a descriptor, so the host keeps the protocol off standard input and output.
const INPUT = 3;
const OUTPUT = 4;

const MAX_MESSAGE = 16 << 20;
const SHORT_READ = 4096; // a read of fewer characters has emptied the pipe

/**
 * @param {object} message
 * @param {(value: unknown) => string} stringify
 */
function encode(message, stringify = json.stringify) {
  return Buffer.from(`${stringify({ jsonrpc: "2.0", ...message })}\n`);
}

/** Reports whether a host started this process. */
function isConnected() {
  try {
    // Without bigint, Node's realpath sees this result later, and leaves an import's links unresolved.
    return [INPUT, OUTPUT].every((fd) => fs.fstatSync(fd, { bigint: true }).isFIFO());
  } catch {
    return false;
  }
}

class Channel {
  scheduler = new Scheduler();
  #lastId = 0;
  /** @type {Map<number, (reply: Message) => void>} */
  #waiting = new Map();

  /**
   * Passes on the host's requests and notices, and delivers its replies, until it hangs up.
   * @param {(message: Message) => void} receive
   * @returns {Promise<void>}
   */
  listen(receive) {
    const input = new net.Socket({ fd: INPUT, readable: true, writable: false });
    let unfinished = "";
    input.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        const message = JSON.parse(line);
        if (message.method) {
          receive(message);
        } else {
          const deliver = this.#waiting.get(message.id);
          if (deliver) this.scheduler.resume(() => deliver(message));
          this.#waiting.delete(message.id);
        }
      }
      this.scheduler.run(text.length < SHORT_READ);
    });
    return new Promise((resolve) => input.on("close", () => resolve()));
  }

  /**
   * Writes a line before it returns, so that not even process.exit loses it.
   * @param {Buffer} line
   */
  send(line) {
    try {
      for (let written = 0; written < line.length; ) {
        written += fs.writeSync(OUTPUT, line, written);
      }
    } catch (error) {
      // With EPIPE the host is gone, and the input is about to end.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EPIPE") throw error;
    }
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {(value: unknown) => string} [stringify]
   */
  notify(method, params, stringify) {
    const line = encode({ method, params }, stringify);
    if (line.length > MAX_MESSAGE) {
      throw new RangeError(
        `the value is over the limit of ${MAX_MESSAGE >> 20} MB for one message`,
      );
    }
    this.send(line);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {(value: unknown) => string} stringify
   * @returns {Promise<Message>} the reply
   */
  request(method, params, stringify) {
    const id = ++this.#lastId;
    this.send(encode({ id, method, params }, stringify));
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }
}

exports.Channel = Channel;
exports.encode = encode;
exports.isConnected = isConnected;
