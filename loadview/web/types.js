// The shapes of the data. `Metadata` is written by analysis/index/metadata.c, and slices by
// loadview/viewer/slice.c. All times are nanoseconds from the start of the run.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {columns: number}} Window
 * @typedef {Span & {amount: number, key: number, count: number, bytes: number, lost: number,
 *   peer: number, tag: number, kind: number}} Interval
 * @typedef {"calls" | "messages" | "delays" | "wait_states" | "path" | "cpus" | "marks" | "samples" | "meter" | "load" | "traffic"} Track
 * @typedef {{from_ns: number, to_ns: number, bin_ns: number, tracks: Record<string, number[]>}} PackedSlice
 * @typedef {Span & {bin: number, tracks: Map<string, Interval[]>}} Slice
 * @typedef {(track: Track, owner: number) => Interval[]} Intervals
 *
 * @typedef {{name: string, host: number, pid: number, thread: number, from_ns: number, to_ns: number,
 *   ended: boolean, meter: number, depth: number}} Task
 * @typedef {{name: string, state: number, file: string | null, line: number, function: string | null}} Site
 * @typedef {{site: number, parent: number, depth: number, recursive: boolean}} CallPath
 * @typedef {{host: number, link: number, own: boolean, lost_ns: number, from_ns: number, to_ns: number,
 *   culprit: string, evidence: string, waiters: string | null, range: string, advice: string,
 *   hosts: number[] | null, peaks: number[]}} Finding
 * @typedef {{name: string, verdict: string, duration: string, wall_ns: number, knows_foreign: boolean,
 *   summary: string[], problems: string[], remarks: string[], tasks: Task[], hosts: {id: string, node: number}[],
 *   sites: Site[], call_paths: CallPath[], marks: string[], findings: Finding[],
 *   topology: {nodes: {id: string, kind: string}[], links: {capacity_bps: number | null}[]}}} Metadata
 *
 * @typedef {[number, number]} Spot
 * @typedef {{box: [number, number, number, number], parent: number, uplink: number, folded: boolean,
 *   wire: [Spot, Spot, Spot]}} Place
 * @typedef {{tasks: number[], shifts: Record<string, number>, host_shifts: number[], rows: number,
 *   hidden: string[], highlighted: string[]}} Selection
 * @typedef {{metadata: Metadata, map: {width: number, height: number, nodes: Place[]},
 *   sources: Record<string, string>, served: boolean, edition: number, selection: Selection, slice: PackedSlice}} Data
 */
export {};
