// Saving a review, settling a conflict, earlier versions, and sending the text to the PACS.

import { getJson, post, request } from "../api.js";
import { $, ask, button, capitalised, element, paragraph, say } from "../dom.js";
import * as draft from "./draft.js";
import { announce, isChanged, load, on, state, workOf } from "./work.js";

let saving = null;

const signature = ({ reviewer, saved }) => `${reviewer || "no name"}, ${new Date(saved * 1000).toLocaleString()}`;

export const isSaving = () => saving !== null;

/** Resolves to whether the work is safe. A second call during a save joins the first. */
export function save() {
  saving ??= saveOnce().finally(() => {
    saving = null;
    drawState();
  });
  drawState();
  return saving;
}

async function saveOnce() {
  const { study, base } = state;
  if (!study || study.state === "unreadable") return true;
  const reviewer = $("reviewer").value.trim();
  if (!isChanged() && study.review?.revision === study.revision && study.review.reviewer === reviewer) return true;
  await draft.settled();
  const work = structuredClone(state.work);
  const problems = await post("/api/disagreements", work);
  if (problems.length) {
    const body = problems.map((problem) => paragraph(problem));
    if ((await ask("The text and the verdicts disagree", body, ["Go back", "Save anyway"])) !== "Save anyway")
      return false;
  }
  for (let from = base; ; ) {
    const json = { ...work, ...from, reviewer };
    try {
      const { version } = await getJson(`/api/studies/${study.key}/review`, { method: "PUT", json });
      state.study.review = { ...json, version, saved: Date.now() / 1000 };
      Object.assign(state, { base: { version, revision: json.revision }, savedAs: JSON.stringify(work) });
      say("Saved.");
      announce("saved");
      return true;
    } catch (error) {
      const latest = error.status === 409 && (await getJson(`/api/studies/${study.key}`));
      if (!latest || latest.is_receiving) throw error;
      const choice = await askAboutConflict(latest, from);
      if (choice === "Take theirs") load(latest);
      if (!choice.startsWith("Save")) return false;
      from = { version: latest.review?.version ?? 0, revision: latest.revision };
    }
  }
}

/** Shows all that happened since the work began: a colleague's review, more images, or both. */
function askAboutConflict(latest, { version, revision }) {
  document.dispatchEvent(new CustomEvent("study-fetched", { detail: latest }));
  const hasNewImages = latest.revision !== revision;
  const images = hasNewImages && paragraph("More images have arrived. A review covers all of them.", "warning");
  if ((latest.review?.version ?? 0) === version) {
    return ask("The study has changed", [images], ["Look at them first", "Save for all images"]);
  }
  const title = `${latest.review.reviewer || "Someone"} saved this study after you opened it`;
  return ask(title, [images, ...described(latest.review)], ["Keep editing", "Take theirs", "Save mine over it"]);
}

function described({ findings, impression, verdicts, sides }) {
  const named = (wanted) =>
    Object.keys(verdicts)
      .filter((name) => verdicts[name] === wanted)
      .map((name) => capitalised([sides[name], name].filter(Boolean).join(" ")))
      .join(", ") || "none";
  return [
    paragraph(findings),
    paragraph(impression),
    paragraph(`Accepted: ${named(true)}. Rejected: ${named(false)}.`, "quiet"),
  ];
}

/** Resolves to whether the reader may leave the open study. */
export async function leave() {
  await saving?.catch(() => {});
  if (!isChanged()) return true;
  const choice = await ask(
    "This review has unsaved changes",
    [paragraph(state.study.title)],
    ["Stay", "Discard", "Save"],
  );
  return choice === "Save" ? save() : choice === "Discard";
}

async function showVersions() {
  const { key } = state.study;
  const versions = await getJson(`/api/studies/${key}/reviews`);
  if (state.study?.key !== key) return;
  const items = versions.map((review) => {
    const restore = button("Restore", ({ target }) => {
      target.closest("dialog").close();
      state.work = workOf(review);
      state.base.version = versions[0].version; // The reader has now seen every version.
      announce("loaded");
      say(`Version ${review.version} is restored. Save to keep it.`);
    });
    const heading = element("b", {}, `Version ${review.version}: ${signature(review)}`);
    return element(
      "section",
      { className: "version" },
      element("div", { className: "bar" }, heading, restore),
      ...described(review),
    );
  });
  await ask(`Reviews of ${state.study.title}`, items, ["Close"]);
}

async function send() {
  const { key, title, review } = state.study;
  const body = [paragraph(`${title}. It takes the place of the last report, and stays unverified.`, "quiet")];
  if (
    (await ask("Send this text to the PACS?", [...body, ...described(review).slice(0, 2)], ["Cancel", "Send"])) !==
    "Send"
  )
    return;
  await request(`/api/studies/${key}/reviews/${review.version}/send`, { method: "POST" });
  say("The report is queued for the PACS.");
}

function drawState() {
  if (!state.study) return;
  const { review, revision } = state.study;
  const saved = review ? `Saved by ${signature(review)}` : "Not reviewed";
  $("saved").textContent = saving ? "Saving…" : isChanged() ? "Unsaved changes" : saved;
  $("versions").hidden = !review;
  $("send").disabled = isChanged() || review?.revision !== revision;
  $("save").disabled = state.study.state === "unreadable";
}

$("save").onclick = save;
$("save").onpointerdown = (event) => event.preventDefault(); // The editor keeps the focus, so typing can go on.
$("versions").onclick = showVersions;
$("send").onclick = send;
on("changed", drawState);
addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
