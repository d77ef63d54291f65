// The C code's constants, which loadview/viewer/constants.c writes into the page.

import { byId } from "./dom.js";

/**
 * @type {Record<"INTERVAL_EXACT" | "INTERVAL_BINNED" | "INTERVAL_GROUPED" | "INTERVAL_COLUMNS"
 *   | "STATE_COMPUTING" | "GAUGE_CPU" | "GAUGE_MEMORY" | "GAUGE_PAGING"
 *   | "GAUGE_NETWORK" | "GAUGE_JOB_CPU" | "GAUGE_CULPRIT_CPU" | "TRAFFIC_JOB"
 *   | "TRAFFIC_FOREIGN" | "TRAFFIC_SOURCES" | "METER_HARDWARE" | "LEAST_WINDOW_NS"
 *   | "SLICE_MOST_COLUMNS" | "CONTEXT_LINES" | "LONGEST_MOST_CALLS"
 *   | "SENT_BYTES", number>
 *   & Record<"PAUSED_GAP_NAME" | "COUNTED_GAP_NAME", string>
 *   & {STATES: string[], ROW_KINDS: string[], GAUGE_FACTORS: number[],
 *   STRIPS: {name: string, leastScale: number}[]}}
 */
export const C = JSON.parse(byId("constants").textContent ?? "");
export const { STRIPS } = C;

/** The page has one state more, for time of which the run has no detail. */
export const STATES = [...C.STATES, "unknown"];
export const UNKNOWN = C.STATES.length;

/** In the legend's order. @type {Record<string, string>} */
export const MEANINGS = {
  computing: "computing",
  taken: "CPU taken by a culprit",
  "held-up": "held up by it",
  waiting: "waiting",
  "off-cpu": "off its CPU",
  sending: "sending",
  collective: "collective",
  file: "files",
  starting: "start-up",
  asleep: "asleep",
  other: "other call",
  unknown: "no detail",
};
