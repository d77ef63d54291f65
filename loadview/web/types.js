// The shapes of the data. `Metadata` is written by analysis/index/metadata.c, `Facts` by
// loadview/viewer/facts.c, and slices by loadview/viewer/slice.c.
// All times are nanoseconds from the start of the run.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {columns: number}} Window
 * @typedef {Span & {amount: number, key: number, count: number, bytes: number, lost: number,
 *   peer: number, tag: number, kind: number}} Interval
 * @typedef {"calls" | "sends" | "sleep" | "untimed" | "totals" | "messages" | "delays" | "wait_states" | "path" | "cpus" | "marks" | "samples" | "meter" | "load" | "traffic"} Track
 * @typedef {{from_ns: number, to_ns: number, bin_ns: number, tracks: Record<string, number[]>}} PackedSlice
 * @typedef {Span & {bin: number, tracks: Map<string, Interval[]>}} Slice
 * @typedef {(track: Track, owner: number) => Interval[]} Intervals
 *
 * @typedef {{name: string, host: number, pid: number, thread: number, from_ns: number, to_ns: number,
 *   ended: boolean, meter: number, depth: number} & Completed} Task
 * @typedef {{label: string, leader: number, workers: number[], outside: number}} Completed
 *   What run.js adds. `outside` is the state of the time between calls.
 * @typedef {{name: string, state: number, file: string | null, line: number, function: string | null}} Site
 * @typedef {{site: number, parent: number, depth: number, recursive: boolean}} CallPath
 * @typedef {{host: number, link: number, own: boolean, lost_ns: number, from_ns: number, to_ns: number,
 *   culprit: string, evidence: string, waiters: string | null, range: string, advice: string,
 *   hosts: number[] | null, peaks: number[] | null}} Finding
 * @typedef {{name: string, verdict: string, duration: string, wall_ns: number, knows_foreign: boolean,
 *   summary: string[], problems: string[], remarks: string[], tasks: Task[],
 *   workers: {task: number, thread: number}[],
 *   hosts: {id: string, node: number, memory_bytes: number, knows_processes: boolean}[],
 *   sites: Site[], call_paths: CallPath[], marks: string[], findings: Finding[],
 *   topology: {nodes: {id: string, kind: string}[], links: {id: string, capacity_bps: number | null}[]}}} Metadata
 *
 * @typedef {{evidence: string, details: string[], tasks: number[]}} Hang
 * @typedef {{noun: string, listed_tasks: number, origin_ns: number, running: boolean, imported: boolean,
 *   untraced: boolean,  hangs: Hang[], suspects: {tasks: number[], links: string[]}[]}} Facts
 *   It has suspects for each finding. `origin_ns` is time 0, on a clock that all of a job's snapshots share.
 *
 * @typedef {{edition: number, live: boolean, trouble: string | null}} News
 * @typedef {Span & {task: number, key: number, count: number}} Call
 * @typedef {{count: number, calls: Call[]}} Found
 *
 * @typedef {[number, number]} Spot
 * @typedef {{box: [number, number, number, number], parent: number, uplink: number, folded: boolean,
 *   wire: [Spot, Spot, Spot]}} Place
 * @typedef {Pick<Place, "uplink" | "wire">} Cable between a fabric's tiers
 * @typedef {{tasks: number[], shifts: Record<string, number>, host_shifts: number[], rows: number,
 *   link_shifts: number[], hidden: string[], highlighted: string[]}} Selection
 * @typedef {{metadata: Metadata, facts: Facts,
 *   map: {width: number, height: number, nodes: Place[], cables: Cable[]},
 *   sources: Record<string, string>, selection: Selection, slice: PackedSlice}} Data
 */
export {};
