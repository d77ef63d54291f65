// What lies above and over the timeline: its axis, the findings' brackets, the cursor and the span.

/** @import {Timeline} from "./timeline.js" */
import { beginDrawing, byId, canvasById, colour, write } from "./dom.js";
import { clamp, duration, instant, roundUp } from "./format.js";
import { position, touches } from "./measure.js";

const AXIS_HEIGHT = 24;
const BRACKET_HEIGHT = 19;
const MOST_BRACKETS = 3;

/** @param {Timeline} timeline */
function drawAxis({ view, window, left: margin }) {
  const { metadata } = view.run;
  const most = view.isFollowed ? 1 : MOST_BRACKETS;
  const findings = metadata.findings
    .filter((finding) => !finding.own && view.shows("findings"))
    .slice(0, most);
  const canvas = canvasById("axis");
  canvas.style.height = `${AXIS_HEIGHT + (view.isFollowed ? most : findings.length) * BRACKET_HEIGHT}px`;
  const pen = beginDrawing(canvas);
  pen.translate(margin, 0);
  const step = roundUp(Math.max(((window.to - window.from) * 100) / window.columns, 1));
  for (let time = Math.ceil(window.from / step) * step; time <= window.to; time += step) {
    const x = Math.round(position(window, time));
    write(pen, instant(time, step, metadata.wall_ns), x, 8, {
      ink: colour("quiet"),
      align: x > window.columns - 36 ? "right" : "center",
    });
    pen.fillRect(x, 16, 1, 6);
  }
  findings.forEach((finding, line) => {
    const span = view.run.spanOf(finding);
    if (!touches(span, window)) return;
    const [left, right] = [span.from, span.to].map((time) =>
      clamp(position(window, time), 0, window.columns),
    );
    const y = AXIS_HEIGHT + line * BRACKET_HEIGHT;
    pen.fillStyle = colour("tint");
    pen.fillRect(left, y, right - left, BRACKET_HEIGHT - 2);
    const isLate = left > window.columns * 0.7;
    write(
      pen,
      `${finding.culprit} cost ${duration(finding.lost_ns)}`,
      isLate ? right - 6 : left + 6,
      y + 8,
      {
        bold: true,
        ink: colour("taken"),
        align: isLate ? "right" : "left",
        width: (isLate ? right : window.columns - left) - 12,
      },
    );
    pen.fillRect(left, y + BRACKET_HEIGHT - 4, Math.max(right - left, 2), 2);
  });
}

/** @param {Timeline} timeline */
function placeMarkers({ view, window, left }) {
  const { at, span } = view.shown;
  const xOf = (/** @type {number} */ time) =>
    left + clamp(position(window, time), 0, window.columns);
  byId("cursor").style.left = `${xOf(at)}px`;
  const marker = byId("span");
  marker.hidden = !span || xOf(span.from) === xOf(span.to);
  if (span)
    Object.assign(marker.style, {
      left: `${xOf(span.from)}px`,
      width: `${xOf(span.to) - xOf(span.from)}px`,
    });
}

/** @param {Timeline} timeline */
export function showRuler(timeline) {
  timeline.view.watch(["run", "window", "size", "hidden", "theme"], () => drawAxis(timeline));
  timeline.view.watch(["run", "window", "size", "at", "span"], () => placeMarkers(timeline));
}
