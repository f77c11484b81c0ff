// One study's draft and findings, and what the reader makes of them.

import { getJson } from "./api.js";
import { $, ask, element, say, spoken } from "./dom.js";
import * as viewer from "./viewer.js";

const STATES = ["present", "indeterminate", "absent"];
const MOST_LIT = 3;
let study = null, findings = [], verdicts = {}, cursor = -1, savedAs = "";

const edited = () => ({ verdicts, findings: $("findings-text").value, impression: $("impression-text").value });
const drafted = ({ report, caption }) => ({ findings: report?.findings ?? caption ?? "", impression: report?.impression ?? "" });
export const isChanged = () => study !== null && JSON.stringify(edited()) !== savedAs;

export function open(opened) {
  study = opened;
  const { reading, review } = study, text = review ?? drafted(reading);
  findings = reading.findings.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state) || b.probability - a.probability);
  [verdicts, cursor] = [{ ...review?.verdicts }, -1];
  [$("findings-text").value, $("impression-text").value] = [text.findings, text.impression];
  savedAs = JSON.stringify(edited());
  $("title").textContent = study.title;
  $("history").textContent = [...Object.values(reading.report?.clinical ?? {})].filter(Boolean).join(" · ");
  const isStale = review && review.revision !== study.revision && "Images arrived after the last review.";
  const scope = reading.status === "read" && !findings.length && "This image was not assessed for disease.";
  $("notice").textContent = [reading.reason, reading.technique, scope, isStale].filter(Boolean).join(" ");
  $("concepts").replaceChildren(...reading.concepts.map((c) => pointable(`${c.name} ${c.probability.toFixed(2)}`, [c])));
  $("findings-bar").hidden = !findings.length;
  $("findings").replaceChildren(...findings.map(findingRow));
  $("review").hidden = false;
  $("review").querySelector(".scroll").scrollTop = 0;
  edit(false);
}

function pointable(text, labels) {
  const lit = labels.filter((label) => label.evidence).sort((a, b) => b.probability - a.probability).slice(0, MOST_LIT);
  if (!lit.length) return element("span", {}, text);
  const [on, off] = [() => viewer.light(lit), lightCursor];
  return element("span", { className: "pointable", tabIndex: 0, onmouseenter: on, onfocus: on, onmouseleave: off, onblur: off }, text);
}

const lightCursor = () => viewer.light(findings[cursor] && [findings[cursor]]);

/** The text as it now stands. A sentence that is still the model's keeps its link to the image. */
function paragraph(text) {
  const { report, caption_sentences, concepts } = study.reading, parts = [];
  const labels = (names) => [...findings.filter((f) => names.includes(f.name)), ...concepts.filter((c) => names.includes(c.cui))];
  const found = (report?.sentences ?? caption_sentences).map((sentence) => [text.indexOf(sentence.text), sentence]);
  let end = 0;
  for (const [start, sentence] of found.sort((a, b) => a[0] - b[0])) {
    if (start < end) continue;
    const supported = labels(sentence.supports), words = pointable(sentence.text, supported);
    words.classList.toggle("open", sentence.section === "findings" && supported[0]?.state === "indeterminate");
    parts.push(text.slice(end, start), words);
    end = start + sentence.text.length;
  }
  return element("p", {}, ...parts, text.slice(end));
}

function findingRow(finding, place) {
  const button = (text, verdict) => element("button", { tabIndex: -1, ariaLabel: `${text} ${spoken(finding.name)}`, onclick: () => judge(verdict, place) }, text);
  return element(
    "li",
    { className: finding.state, onmouseenter: () => viewer.light([finding]), onmouseleave: lightCursor, onclick: () => moveTo(place) },
    element("span", {}, spoken(finding.name)),
    element("span", { className: "state" }, finding.state),
    element("span", { className: "chance" }, finding.probability.toFixed(2)),
    button("Accept", true),
    button("Reject", false),
  );
}

function refresh() {
  [...$("findings").children].forEach((row, place) => {
    const [accept, reject] = row.querySelectorAll("button"), verdict = verdicts[findings[place].name];
    [row.ariaCurrent, accept.ariaPressed, reject.ariaPressed] = [place === cursor, verdict === true, verdict === false];
  });
  const { review } = study;
  const saved = review && `Saved${review.reviewer ? ` by ${review.reviewer}` : ""}, ${new Date(review.saved * 1000).toLocaleString()}`;
  $("saved").textContent = isChanged() ? "Unsaved changes" : (saved ?? "Not reviewed");
}

function moveTo(place) {
  if (!findings[place]) return;
  cursor = place;
  $("findings").children[place].scrollIntoView({ block: "nearest" });
  lightCursor();
  refresh();
}

export const move = (by) => moveTo(cursor + by);

/** The same verdict again takes it back. */
export function judge(verdict, place = cursor) {
  if (!findings[place]) return;
  const { name } = findings[place];
  if (verdicts[name] === verdict) delete verdicts[name];
  else verdicts[name] = verdict;
  refresh();
}

export function edit(isOn = $("editor").hidden) {
  if (!study) return;
  [$("editor").hidden, $("draft").hidden, $("edit").textContent] = [!isOn, isOn, isOn ? "Done" : "Edit"];
  const advice = study.reading.report?.advice;
  $("draft").replaceChildren(paragraph(edited().findings), paragraph(edited().impression), element("p", { className: "quiet" }, advice ?? ""));
  if (isOn) $("findings-text").focus();
  refresh();
}

/** Resolves to whether the reader's work is safe. */
export async function save() {
  if (!study) return true;
  const opened = study, work = structuredClone(edited()), reviewer = $("reviewer").value;
  const json = { ...work, reviewer, version: opened.review?.version ?? 0, revision: opened.revision };
  try {
    const { version } = await getJson(`/api/studies/${opened.key}/review`, { method: "PUT", json });
    opened.review = { ...json, version, saved: Date.now() / 1000 };
  } catch (error) {
    if (error.status !== 409) throw error;
    return resolveConflict(error.message);
  }
  if (study === opened) savedAs = JSON.stringify(work);
  say("Saved.");
  edit(false);
  document.dispatchEvent(new Event("worklist-changed"));
  return true;
}

async function resolveConflict(cause) {
  const latest = await getJson(`/api/studies/${study.key}`);
  const theirs = latest.revision === study.revision ? latest.review : { ...drafted(latest.reading), verdicts: {} };
  const judged = Object.entries(theirs.verdicts).map(([name, kept]) => `${spoken(name)} ${kept ? "accepted" : "rejected"}`);
  const body = [theirs.findings, theirs.impression, judged.join("; ")].map((text) => element("p", {}, text));
  const choice = await ask(cause, body, ["Keep editing", "Take that version", "Save mine over it"]);
  if (choice === "Take that version") {
    open(latest);
    await viewer.open(latest.key, latest.pictures, latest.reading.frames[0]);
  }
  if (choice !== "Save mine over it") return choice === "Take that version";
  Object.assign(study, { review: latest.review, revision: latest.revision });
  return save();
}

/** Resolves to whether the reader may move on. */
export async function leave() {
  if (!isChanged()) return true;
  const choice = await ask("This review has unsaved changes", [], ["Save", "Discard", "Stay"]);
  return choice === "Save" ? save() : choice === "Discard";
}

$("edit").onclick = () => edit();
$("save").onclick = save;
$("editor").oninput = refresh;
$("reject-rest").onclick = () => {
  // What includes an accepted finding is there too.
  const kept = (name) => study.includes[name]?.some((narrower) => verdicts[narrower]) ?? false;
  findings.forEach(({ name }) => (verdicts[name] ??= kept(name)));
  refresh();
};
addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
