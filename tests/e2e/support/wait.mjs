import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Polls `condition` until it returns a truthy value, and returns that value. Throws after `timeoutMs`. */
export async function waitUntil(condition, { timeoutMs = 20_000, description } = {}) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description ?? condition}`);
}

/** Returns a promise with an `open(value)` method that resolves it. */
export function createLatch() {
  const { promise, resolve: open } = Promise.withResolvers();
  return Object.assign(promise, { open });
}
