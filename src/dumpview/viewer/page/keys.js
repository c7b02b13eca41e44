// The keys that work anywhere on the page, and the dialog that lists them.

/** @param {Record<string, () => void>} actions by key */
function listenToPageKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input:not([type=range]), select");
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    if (isTyping || isTaken || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

function showKeysDialog() {
  if (document.querySelector("dialog[open]")) return;
  const keys = factList([
    ["j  k", say("keyCheckpoint")],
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
