// The keyboard. A letter is a command only when nothing could take it as text.

import { ask, element } from "./dom.js";
import * as viewer from "./viewer/viewer.js";

const NEVER_REPEATED = /^[ars123u]$/;
const VIEWER_KEYS = [
  [["ArrowLeft", "ArrowRight"], "Previous and next image; the wheel does this in a stack", (n) => viewer.step(n || -1)],
  [["-", "+"], "Zoom, also by the wheel or Ctrl and the wheel. Drag to pan.", (n) => viewer.zoom(n ? 1.25 : 0.8)],
  [["[", "]"], "Contrast, also by a right or Shift drag", (n) => viewer.adjustWindow(n ? 0.1 : -0.1, 0)],
  [[",", "."], "Brightness", (n) => viewer.adjustWindow(0, n ? 0.05 : -0.05)],
  [["i"], "Invert", viewer.invert],
  [["m"], "Ruler", viewer.toggleRuler],
  [["0"], "Reset the view", viewer.reset],
];
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

/**
 * Binds keys, and lists them under "?". A binding is its keys, a description, and a function of the key's index.
 * While `isTyping` says so, letters do nothing.
 */
export function bindKeys(own, isTyping = () => false) {
  const bindings = [...own, ...VIEWER_KEYS, [["?"], "This list", () => showKeys(bindings)]];
  document.getElementById("help").onclick = () => showKeys(bindings);
  addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, altKey, repeat, target } = event;
    if (!key || ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return;
    if (key === "Escape") target.blur?.();
    if (isTyping() || target.matches?.("textarea, select, input:not([type=range])")) return;
    const name = key === "=" ? "+" : key.length === 1 ? key.toLowerCase() : key;
    const binding = bindings.find(([keys]) => keys.includes(name));
    if (!binding || (repeat && NEVER_REPEATED.test(name))) return;
    event.preventDefault();
    binding[2](binding[0].indexOf(name));
  });
}

function showKeys(bindings) {
  const rows = bindings.flatMap(([keys, description]) => [
    element("dt", {}, ...keys.map((key) => element("kbd", {}, KEY_NAMES[key] ?? key.toUpperCase()))),
    element("dd", {}, description),
  ]);
  return ask("Keys", [element("dl", {}, ...rows)], ["Close"]);
}
