// Quantities as people read them.

/** @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
  if (!Number.isFinite(value)) return "unknown";
  let power = 0;
  for (; power < units.length - 1 && Math.abs(value) >= 999.5; power++) value /= base;
  return `${Number(value.toPrecision(Math.abs(value) >= 1000 ? 6 : 3))}${units[power]}`;
}

/** @param {number} ns */
export const duration = (ns) => (ns ? scaled(ns, 1000, [" ns", " µs", " ms", " s"]) : "0 s");
/** @param {number} value */
export const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
/** @param {number} value */
export const bitRate = (value) => scaled(value, 1000, [" bit/s", " kbit/s", " Mbit/s", " Gbit/s"]);
/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en");
/** @param {number} share */
export const percent = (share) => (Number.isNaN(share) ? "unknown" : `${Math.round(100 * share)}%`);

/**
 * A time in the run, with the digits that tell apart two that are `step` apart.
 * @param {number} ns @param {number} step @param {number} wall
 */
export function instant(ns, step, wall) {
  const unit = wall < 1e9 ? 1e6 : 1e9;
  const decimals = Math.min(Math.max(-Math.floor(Math.log10(step / unit) + 1e-9), 0), 9);
  return `${(ns / unit).toFixed(decimals)} ${unit < 1e9 ? "ms" : "s"}`;
}

/** The least of 1, 2 or 5 times a power of ten that is at least this. @param {number} value */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((digit) => value / power <= digit) ?? 10);
}

/** @param {import("./types.js").Site} site */
export const sourceOf = (site) => (site.file ? `${site.file.split("/").pop()}:${site.line}` : "");

/** @param {string} text */
export const opening = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
