// The keys that work anywhere on the page, and the dialog that lists them.

/** Whether a key is meant for something else than the page's own commands. @param {KeyboardEvent} event */
function isKeyTaken(event) {
  const { target, key } = event;
  const fields = /^[a-z]$/i.test(key) ? "[type=search], select" : "[type=search], select, [type=number]";
  const isTyping = target instanceof Element && target.matches(fields);
  return isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
}

/** @param {Record<string, () => void>} actions by key */
function listenToPageKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (isKeyTaken(event) || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

function showKeysDialog() {
  if (document.querySelector("dialog[open]")) return;
  const keys = factList([
    ["j  k", say("keyCheckpoint")],
    ["f  n  p  w", say("keyErrors")],
    ["m", say("keyHole")],
    ["+  −  0", say("keyZoom")],
    ["[  ]", say("keySlice")],
    ["/", say("keySearch")],
    ["t", say("keyTheme")],
    ["l", say("keyLanguage")],
    ["← ↑ ↓ →", say("keyArrows")],
  ]);
  const close = actionButton({ class: "control" }, () => dialog.close(), say("close"));
  const content = tag(
    "div",
    { class: "stack" },
    tag("h2", {}, say("keys")),
    keys,
    tag("p", { class: "muted" }, say("linkHint")),
    close,
  );
  const dialog = tag("dialog", { class: "card", "aria-label": say("keys") }, content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
