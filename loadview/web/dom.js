// Elements and canvases. The run's texts only ever become text nodes.

/** @typedef {string | CanvasPattern} Fill */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const canvasById = (id) => /** @type {HTMLCanvasElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, unknown>} properties @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {Map<string, string>} */
const colours = new Map();

/** @param {string} name of a variable in the style sheet */
export function colour(name) {
  const root = document.documentElement;
  const key = `${root.dataset.theme} ${name}`;
  const value = colours.get(key) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  colours.set(key, value);
  return value;
}

/** Clears a canvas, and gives it the screen's resolution. @param {HTMLCanvasElement} canvas */
export function beginDrawing(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Text that is too long loses its middle.
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y
 * @param {{size?: number, bold?: boolean, ink?: string, align?: CanvasTextAlign, width?: number}} style
 */
export function write(
  pen,
  text,
  x,
  y,
  { size = 11, bold, ink = colour("ink"), align = "left", width = Infinity },
) {
  pen.font = `${bold ? 600 : 400} ${size}px "Open Sans", "Noto Sans", system-ui, sans-serif`;
  const letters = [...text];
  const fitting = Math.floor((letters.length * width) / pen.measureText(text).width);
  for (
    let kept = Math.min(fitting, letters.length - 1);
    pen.measureText(text).width > width;
    kept--
  ) {
    if (kept < 3) return;
    text = [...letters.slice(0, (kept + 1) >> 1), "…", ...letters.slice(-(kept >> 1))].join("");
  }
  pen.fillStyle = ink;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

/**
 * Stacks shares of a box's height from the bottom up, one column to the pixel.
 * @param {CanvasRenderingContext2D} pen @param {number[]} box x, y and height
 * @param {[Float32Array, Fill][]} layers the shares, and their colour
 */
export function stack(pen, [x, y, height], layers) {
  const count = layers[0][0].length;
  let low = new Float32Array(count);
  for (const [shares, fill] of layers) {
    const high = low.map((below, i) => Math.min(below + (shares[i] > 1e-3 ? shares[i] : 0), 1));
    const isAlike = (/** @type {number} */ a, /** @type {number} */ b) =>
      Math.abs(low[a] - low[b]) + Math.abs(high[a] - high[b]) < 0.004;
    pen.fillStyle = fill;
    for (let first = 0, end = 1; first < count; first = end++) {
      while (end < count && isAlike(first, end)) end++;
      if (high[first] > low[first])
        pen.fillRect(
          x + first,
          y + height * (1 - high[first]),
          end - first,
          height * (high[first] - low[first]),
        );
    }
    low = high;
  }
}

/** @param {CanvasRenderingContext2D} pen @param {number[]} box @param {number} radius @param {Fill} fill */
export function fillRound(pen, [x, y, width, height], radius, fill) {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.roundRect(x, y, width, height, radius);
  pen.fill();
}

/** @type {Map<string, CanvasPattern>} */
const hatchings = new Map();

/** What is unknown is hatched. */
export function hatching(ink = colour("wire")) {
  const known = hatchings.get(ink);
  if (known) return known;
  const tile = make("canvas", { width: 6, height: 6 });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = ink;
  for (let i = 0; i < tile.width; i++) pen.fillRect(i, tile.height - 1 - i, 1, 1);
  const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
  hatchings.set(ink, pattern);
  return pattern;
}

/** @param {string} state @returns {Fill} */
export const fillOfState = (state) => (state === "unknown" ? hatching() : colour(state));

/** @param {CanvasRenderingContext2D} pen @param {number[]} box */
export const hatch = (pen, box) => fillRound(pen, box, 0, hatching(colour("rule")));

/** @type {Map<string, string>} */
const warnings = new Map();

/** A subject has one warning at most, and with no text it has none. @param {string} subject @param {string | false | null} text */
export function warn(subject, text) {
  if ((text || undefined) === warnings.get(subject)) return;
  if (text) warnings.set(subject, text);
  else warnings.delete(subject);
  const lines = [...new Set(warnings.values())];
  byId("warnings").replaceChildren(...lines.map((line) => make("p", {}, line)));
}
