// What the reader has chosen. It lives in the address after "#", so that a link restores the view.

/** @typedef {"tab" | "checkpoint" | "tensor" | "details" | "search" | "core" | "type" | "line" | "launch" | "zoom" | "from" | "language" | "theme"} Choice */

let linkedChoices = new URLSearchParams();
let linkTimer = 0;
// Browsers refuse to rewrite the address as often as a drag would ask.
const LINK_DELAY_MS = 120;

function readLink() {
  clearTimeout(linkTimer);
  linkedChoices = new URLSearchParams(location.hash.slice(1));
}

/** @param {Choice} name */
function chosen(name) {
  return linkedChoices.get(name) ?? "";
}

/** @param {Choice} name @param {string} value empty for the default */
function choose(name, value) {
  if (value) linkedChoices.set(name, value);
  else linkedChoices.delete(name);
  clearTimeout(linkTimer);
  linkTimer = setTimeout(writeLink, LINK_DELAY_MS);
}

function writeLink() {
  // A frame with no address of its own, as in a notebook, has no link to keep.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${linkedChoices}`);
}

/** @returns {"en" | "zh"} */
function pageLanguage() {
  const preferred = REPORT.language === "zh" ? "zh" : navigator.language;
  return (chosen("language") || preferred).startsWith("zh") ? "zh" : "en";
}

function pageTheme() {
  const theme = chosen("theme");
  if (theme === "light" || theme === "dark") return theme;
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}
