// Starting the page, and its keys.

import { getBlob, getJson } from "./api.js";
import * as blinded from "./blinded.js";
import { $, element, say } from "./dom.js";
import * as review from "./review.js";
import { acceptFiles } from "./upload.js";
import * as viewer from "./viewer.js";
import * as worklist from "./worklist.js";

const SECONDS_BETWEEN_REFRESHES = 5;
const isBlind = location.hash === "#blinded";

const VIEWER_KEYS = {
  ArrowLeft: () => viewer.step(-1), ArrowRight: () => viewer.step(1),
  "+": () => viewer.zoom(1.25), "=": () => viewer.zoom(1.25), "-": () => viewer.zoom(0.8), 0: viewer.reset,
  "[": () => viewer.rewindow(-0.1, 0), "]": () => viewer.rewindow(0.1, 0),
  ",": () => viewer.rewindow(0, -0.08), ".": () => viewer.rewindow(0, 0.08),
  "?": () => $("keys").showModal(),
};
const REVIEW_KEYS = {
  j: () => worklist.step(1), k: () => worklist.step(-1),
  ArrowDown: () => review.move(1), ArrowUp: () => review.move(-1),
  a: () => review.judge(true), r: () => review.judge(false),
  e: () => review.edit(true), s: review.save, h: viewer.toggleHeat,
};
const BLINDED_KEYS = { 1: () => blinded.choose("first"), 2: () => blinded.choose("second"), 3: () => blinded.choose("neither") };

function actionFor({ key, ctrlKey, metaKey, altKey, repeat, target }) {
  if (document.querySelector("dialog[open]") || altKey) return null;
  if (ctrlKey || metaKey) return key === "s" && !isBlind ? review.save : null;
  if (key === "Escape") return () => (target.blur(), review.edit(false));
  if (target.matches("textarea, select, input:not([type=range])")) return null;
  const name = key.length === 1 ? key.toLowerCase() : key;
  if (repeat && /^[ars123]$/.test(name)) return null;
  return VIEWER_KEYS[name] ?? (isBlind ? BLINDED_KEYS : REVIEW_KEYS)[name];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("unhandledrejection", ({ reason }) => say(reason.message, true));
addEventListener("hashchange", () => location.reload());

$("help").onclick = VIEWER_KEYS["?"];
$("window").addEventListener("change", () => $("window").blur());
$("reviewer").value = localStorage.reviewer ?? "";
$("reviewer").onchange = () => {
  localStorage.reviewer = $("reviewer").value;
  $("reviewer").blur();
  if (isBlind) blinded.next();
};
$("blind").onclick = async () => (await review.leave()) && (location.hash = isBlind ? "" : "blinded");
$("export").onclick = async () => {
  element("a", { href: URL.createObjectURL(await getBlob("/api/reviews.csv")), download: "reviews.csv" }).click();
};

async function start() {
  const server = await getJson("/health");
  Object.assign($("blind"), { hidden: !server.blinded, textContent: isBlind ? "Worklist" : "Blinded" });
  document.body.classList.toggle("blind", isBlind);
  $("blinded").hidden = !isBlind;
  if (isBlind) return blinded.next();
  acceptFiles(server.most_upload_bytes);
  setInterval(() => document.hidden || worklist.refresh(), SECONDS_BETWEEN_REFRESHES * 1000);
  await worklist.refresh();
}

start();
