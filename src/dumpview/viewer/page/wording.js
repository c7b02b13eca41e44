// Numbers, places and lists as words.

const MOST_LISTED = 8;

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

/** @param {string[]} items @param {string} separator */
function listText(items, separator = say("comma")) {
  const shown = items.slice(0, MOST_LISTED);
  if (items.length > shown.length) shown.push(say("andMore", items.length - shown.length));
  return shown.join(separator);
}

/** @param {Partial<ReportPlace>} place */
function placeText({ source, launch, core, desc, label, loop }) {
  const parts = [];
  if (source) parts.push(source);
  if (typeof launch === "number") parts.push(say("launch", String(launch)));
  if (core) parts.push(say("core", core));
  if (typeof desc === "number") parts.push(label ? `desc ${desc} (${label})` : `desc ${desc}`);
  else if (label) parts.push(label);
  if (typeof loop === "number") parts.push(say("loop", String(loop)));
  return parts.join(say("comma"));
}

/**
 * Gives a function that names an item's source and launch, each only if the items differ in it.
 * @param {{source: string | null, launch: number | null}[]} items
 * @returns {(item: {source: string | null, launch: number | null}) => string}
 */
function launchNamer(items) {
  const sources = new Set(items.map((item) => item.source).filter(Boolean)).size > 1;
  const launches = new Set(items.map((item) => item.launch)).size > 1;
  return (item) => placeText({ source: sources ? item.source : null, launch: launches ? item.launch : null });
}

/** A place, with its file and launch only if there are several. @param {Report} report @param {ReportPlace} place */
function placeInReport(report, place) {
  const items = [...report.checkpoints, ...report.findings];
  const sources = new Set(items.map((item) => item.source).filter(Boolean));
  const launch = place.launch || items.some((item) => item.launch) ? place.launch : null;
  return placeText({ ...place, source: sources.size > 1 ? place.source : null, launch });
}

/** The golden's key, where it says more than the desc does. @param {string | null} key @param {number | null} desc */
function tellingKey(key, desc) {
  return key?.includes(String(desc)) ? null : key;
}
