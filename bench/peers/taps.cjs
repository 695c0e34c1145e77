// Prints the nanoseconds that tapable takes to run no-op promise taps.
// Arguments: the number of taps, the seconds to measure for, and the payload.
const { AsyncSeriesWaterfallHook } = require("tapable");

const [taps, seconds, payload] = process.argv.slice(2).map((text) => JSON.parse(text));
const hook = new AsyncSeriesWaterfallHook(["event"]);
for (let i = 0; i < taps; i++) hook.tapPromise(`tap-${i}`, async () => {});

/**
 * @param {number} seconds
 * @returns {Promise<number>} the nanoseconds a call
 */
async function measure(seconds) {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() - start < seconds * 1e3; calls += 100) {
    for (let i = 0; i < 100; i++) await hook.promise(payload);
  }
  return ((performance.now() - start) * 1e6) / calls;
}

// Until the compiler has optimized it, tapable is several times slower.
measure(0.5)
  .then(() => measure(seconds))
  .then(console.log);
