// The review page: starting it, its keys, and following the server's changes.

import { getBlob, getJson, post } from "./api.js";
import { $, download } from "./dom.js";
import { bindKeys } from "./keys.js";
import * as draft from "./review/draft.js";
import * as findings from "./review/findings.js";
import { save } from "./review/saving.js";
import { on, state } from "./review/work.js";
import * as study from "./study.js";
import { acceptFiles } from "./upload.js";
import * as viewer from "./viewer/viewer.js";
import * as worklist from "./worklist.js";

const MILLISECONDS_BETWEEN_POLLS = 2000;
let token = "";

const whenOpen = (action) => (index) => state.study && !study.isOpening() && action(index);

async function followChanges() {
  try {
    const changes = await getJson(`/api/changes?${new URLSearchParams({ token, reader: $("reviewer").value })}`);
    $("offline").hidden = true;
    if (!changes) return;
    worklist.showCounts(changes.counts);
    await Promise.all([worklist.refresh(), study.refresh()]);
    token = changes.token;
  } catch (error) {
    if (!error.isExpected) throw error;
    $("offline").hidden = error.status !== 0;
  }
}

async function poll() {
  try {
    if (!document.hidden) await followChanges();
  } finally {
    setTimeout(poll, MILLISECONDS_BETWEEN_POLLS);
  }
}

async function start() {
  const [server, choices] = await Promise.all([getJson("/health"), getJson("/api/findings")]);
  state.choices = new Map(choices.map((choice) => [choice.name, choice]));
  $("cases").hidden = !server.index;
  $("send").hidden = !server.can_send;
  worklist.offerFindings(choices.filter((choice) => !choice.same_as).map((choice) => choice.name));
  worklist.restoreFilters();
  acceptFiles(server.most_upload_bytes);
  await Promise.all([worklist.refresh(), study.open(study.keyInUrl())]).finally(poll);
}

bindKeys(
  [
    [["k", "j"], "Previous and next study", (index) => study.step(index || -1)],
    [["ArrowUp", "ArrowDown"], "Light the previous or next finding", whenOpen((index) => findings.move(index || -1))],
    [["a", "r"], "Accept or reject the finding that is lit", whenOpen((index) => findings.judgeLit(index === 0))],
    [["b"], "Draw a box for it", whenOpen(() => findings.drawBox())],
    [["e"], "Edit the text. Esc leaves it.", whenOpen(() => draft.edit(true))],
    [["s"], "Save. Ctrl S does so while you type.", whenOpen(save)],
    [["/"], "Search the worklist", () => $("text").focus()],
    [["h", "o"], "Hide the heat map; the anatomy", (index) => (index ? viewer.toggleAnatomy() : viewer.toggleHeat())],
  ],
  draft.isEditing,
);
addEventListener("keydown", (event) => {
  const isSave = event.key?.toLowerCase() === "s" && (event.ctrlKey || event.metaKey);
  if (isSave) event.preventDefault();
  if (document.querySelector("dialog[open]")) return;
  if (isSave) whenOpen(save)();
  if (event.key === "Escape") draft.edit(false);
});

$("reviewer").value = localStorage.reviewer ?? "";
$("reviewer").onchange = () => {
  localStorage.reviewer = $("reviewer").value;
  token = "";
};
$("export").onclick = async () => download(await getBlob("/api/reviews.csv"), "reviews.csv");
$("read-outdated").onclick = async ({ target }) => {
  target.disabled = true;
  await post("/api/outdated/read").finally(() => Object.assign(target, { disabled: false }));
};
on("saved", worklist.refresh);
document.addEventListener("worklist-changed", followChanges);

start();
