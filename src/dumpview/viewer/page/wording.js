// Messages, labels and numbers in the reader's language.

/** @type {Report} */
const REPORT = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Words} words */
function said(words) {
  return words[pageLanguage() === "zh" ? 1 : 0];
}

/** @param {string} key of `render/report/labels.py` @param {Record<string, string | number>} values numbers are counts */
function say(key, values = {}) {
  return said(REPORT.labels[key]).replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? countText(value) : value;
  });
}

/** @param {(string | null | false)[]} parts */
function dotted(parts) {
  return parts.filter(Boolean).join(" · ");
}

/** What tells a tile from the others of its core. @param {{desc: number | null, loop: number}} tile @param {boolean} withLoop */
function tileText({ desc, loop }, withLoop) {
  const parts = [desc !== null && `desc ${desc}`, (desc === null || withLoop) && say("loopNamed", { loop: `${loop}` })];
  return parts.filter(Boolean).join(" ");
}

/** @param {number} count */
function countText(count) {
  return count.toLocaleString("en");
}

/** @param {ReportNumber | null} value @param {number} digits */
function figureText(value, digits = 4) {
  if (typeof value !== "number") return value ?? "";
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size < 1e-4 || size >= 1e7 ? rounded.toExponential() : String(rounded);
}

/** Never rounds a few to none, nor most to all. @param {number} share */
function shareText(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((share * 100).toPrecision(3))}%`;
}
