// Colour scales and marks. Scales run in lightness and every mark has a pattern, so nothing depends on hue alone.
// A colour is packed as in ImageData: red in the lowest byte.

const SCALE_STEPS = 256;
const VIRIDIS = [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];

/**
 * @typedef {(x: number, y: number) => number} Pattern the colour of a pixel
 * @typedef {"nan" | "infinity" | "hole" | "overview"} MarkName
 * @typedef {{values: Uint32Array, right: Uint32Array, wrong: Uint32Array, marks: Record<MarkName, Pattern>}} Palette
 */

/** @param {boolean} dark @returns {Palette} */
function tensorPalette(dark) {
  const [paper, ink] = dark ? [0x1c2026, 0x77808c] : [0xfafafa, 0x8d949e];
  return {
    values: colourScale(VIRIDIS),
    right: colourScale(dark ? [0x232830, 0x4a5a70] : [0xf1f3f6, 0xb0c0d4]),
    wrong: colourScale(dark ? [0xe0661a, 0xffd9a0] : [0xf08a24, 0x8a1c00]),
    marks: {
      nan: twoTone(0xff8ad8, 0x7a0a55, (x, y) => (x + y) % 6 === 0),
      infinity: twoTone(0xb8f0ff, 0x00506e, (_, y) => y % 5 === 0),
      hole: twoTone(paper, ink, (x, y) => (x + y) % 8 === 0 || (x - y) % 8 === 0),
      overview: twoTone(paper, ink, isOverviewStripe),
    },
  };
}

/** @param {number} ground @param {number} line @param {(x: number, y: number) => boolean} isLine @returns {Pattern} */
function twoTone(ground, line, isLine) {
  const groundColour = blend(ground, ground, 0);
  const lineColour = blend(line, line, 0);
  return (x, y) => (isLine(x, y) ? lineColour : groundColour);
}

/** @param {number[]} stops as 0xRRGGBB */
function colourScale(stops) {
  return Uint32Array.from({ length: SCALE_STEPS }, (_, step) => {
    const position = (step / (SCALE_STEPS - 1)) * (stops.length - 1);
    const before = Math.min(stops.length - 2, Math.floor(position));
    return blend(stops[before], stops[before + 1], position - before);
  });
}

/** @param {number} from @param {number} to both as 0xRRGGBB @param {number} share */
function blend(from, to, share) {
  const channel = (/** @type {number} */ shift) =>
    Math.round(((from >> shift) & 255) * (1 - share) + ((to >> shift) & 255) * share);
  return (0xff000000 | (channel(0) << 16) | (channel(8) << 8) | channel(16)) >>> 0;
}

/** @param {Uint32Array} scale @param {number} share from 0 to 1; beyond that it gets the colour of the end */
function colourAt(scale, share) {
  return scale[Math.max(0, Math.min(SCALE_STEPS - 1, share * SCALE_STEPS || 0)) | 0];
}

/** Black or white, whichever reads better on a colour. @param {number} colour */
function inkOn(colour) {
  const lightness = 0.3 * (colour & 255) + 0.59 * ((colour >> 8) & 255) + 0.11 * ((colour >> 16) & 255);
  return lightness > 125 ? "#000" : "#fff";
}

/** @param {HTMLCanvasElement} canvas @param {Pattern} pattern */
function fillWithPattern(canvas, pattern) {
  const { width, height } = canvas;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) pixels[y * width + x] = pattern(x, y);
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

/** Slanted, so that it cannot be taken for a tile's border. @param {number} x @param {number} y */
function isOverviewStripe(x, y) {
  return (x - y) % 10 === 0;
}

/** A colour moved towards black or white, whichever is further. @param {number} colour @param {number} share */
function contrasted(colour, share) {
  return blend(rgbOf(colour), inkOn(colour) === "#000" ? 0 : 0xffffff, share);
}

/** @param {number} colour @returns {number} 0xRRGGBB */
function rgbOf(colour) {
  return ((colour & 255) << 16) | (colour & 0xff00) | ((colour >> 16) & 255);
}

/** @param {number} colour */
function cssColour(colour) {
  return `#${rgbOf(colour).toString(16).padStart(6, "0")}`;
}
