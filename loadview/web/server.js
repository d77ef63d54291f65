// Questions to `loadview --serve`. A warning stands for as long as it does not answer.

import { warn } from "./dom.js";

const PATIENCE_MS = 15000;
const FORBIDDEN = 403;

/**
 * Gives null if there is no answer, and the page then makes do with what it holds.
 * @param {string} name @param {Record<string, string | number>} query @returns {Promise<any>}
 */
export async function ask(name, query) {
  const pairs = Object.entries(query).map((pair) => pair.join("="));
  try {
    const response = await fetch(`${name}?${pairs.join("&")}`, {
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const text = await response.text();
    const isStranger = response.status === FORBIDDEN;
    warn("server", isStranger && `Another loadview is serving now. ${text}`);
    warn(name, !response.ok && !isStranger && text);
    return response.ok ? JSON.parse(text) : null;
  } catch {
    warn(
      "server",
      "loadview does not answer. Has it stopped, or is the network down? Trying again…",
    );
    return null;
  }
}

/** As "0-3,8", since an address is only so long. @param {number[]} indices */
export function listOf(indices) {
  /** @type {number[][]} */
  const ranges = [];
  for (const index of indices.toSorted((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === index - 1) last[1] = index;
    else ranges.push([index, index]);
  }
  return ranges.map(([first, last]) => (first < last ? `${first}-${last}` : first)).join();
}
