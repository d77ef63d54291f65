// The shapes of the data. `About` is written by analysis/atlas/about.c, and slices by
// loadview/viewer/slice.c. All times are nanoseconds from the start of the run.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {columns: number}} Window
 * @typedef {Span & {amount: number, key: number, count: number, bytes: number, lost: number,
 *   peer: number, tag: number, form: number}} Piece
 * @typedef {"calls" | "flights" | "thefts" | "holdups" | "path" | "cpus" | "marks" | "samples" | "meter" | "load" | "traffic"} Track
 * @typedef {{from_ns: number, to_ns: number, bin_ns: number, tracks: Record<string, number[]>}} PackedSlice
 * @typedef {Span & {bin: number, tracks: Map<string, Piece[]>}} Slice
 * @typedef {(track: Track, owner: number) => Piece[]} Pieces
 *
 * @typedef {{name: string, host: number, pid: number, thread: number, from_ns: number, to_ns: number,
 *   ended: boolean, meter: number, depth: number}} Task
 * @typedef {{name: string, state: number, file: string | null, line: number, function: string | null}} Site
 * @typedef {{site: number, parent: number, depth: number, recursive: boolean}} Nest
 * @typedef {{host: number, link: number, own: boolean, lost_ns: number, from_ns: number, to_ns: number,
 *   culprit: string, evidence: string, waiters: string | null, advice: string, peaks: number[]}} Finding
 * @typedef {{name: string, verdict: string, duration: string, wall_ns: number, knows_foreign: boolean,
 *   problems: string[], remarks: string[], tasks: Task[], hosts: {id: string, node: number}[],
 *   sites: Site[], nests: Nest[], marks: string[], findings: Finding[],
 *   topology: {nodes: {id: string, kind: string}[], links: {capacity_bps: number | null}[]}}} About
 *
 * @typedef {[number, number]} Spot
 * @typedef {{box: [number, number, number, number], parent: number, uplink: number, folded: boolean,
 *   wire: [Spot, Spot, Spot]}} Place
 * @typedef {{tasks: number[], shifts: Record<string, number>, host_shifts: number[], rows: number,
 *   hidden: string[], highlighted: string[]}} Choice
 * @typedef {{about: About, map: {width: number, height: number, nodes: Place[]},
 *   sources: Record<string, string>, served: boolean, edition: number, choice: Choice, slice: PackedSlice}} Data
 */
export {};
