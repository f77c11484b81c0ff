// The report's text. It follows the verdicts until the reader edits it.

import { post } from "../api.js";
import { $, element } from "../dom.js";
import { light, lightOnMove } from "./findings.js";
import { announce, judgementOf, modelText, on, state } from "./work.js";

const MAX_LIT = 3;
const SECTIONS = { findings: $("findings-text"), impression: $("impression-text") };
/** Whether the text is the reader's own. For a saved review, that is unknown until the server is asked. */
let isEdited = false;
let savedJudgement = null;
let rewriting = Promise.resolve();

const isSameText = (one, other) => one.findings === other.findings && one.impression === other.impression;

export const isEditing = () => !$("editor").hidden;

/** Resolves once the text has caught up with the verdicts. If the server could not be reached, it is asked again. */
export const settled = () => rewriting.catch(rewrite);

export function edit(isOn = !isEditing()) {
  if (!state.study) return;
  $("editor").hidden = !isOn;
  $("draft").hidden = isOn;
  $("edit").textContent = isOn ? "Done" : "Edit";
  if (isOn) SECTIONS.findings.focus();
}

function rewrite() {
  const { study, work } = state;
  const draftFor = (judgement) => post(`/api/studies/${study.key}/draft`, judgement);
  const run = async () => {
    const saved = state.work === work && isEdited === null && (await draftFor(savedJudgement));
    if (state.work !== work) return;
    isEdited ??= !isSameText(saved, work);
    const draft = !isEdited && (await draftFor(judgementOf(work)));
    if (state.work !== work) return;
    if (!isEdited) Object.assign(work, draft);
    announce();
  };
  rewriting = rewriting.then(run, run);
  return rewriting;
}

function pointable(text, labels) {
  const lit = labels.filter((label) => label.evidence).sort((a, b) => b.probability - a.probability);
  if (!lit.length) return element("span", {}, text);
  const shown = lit.slice(0, MAX_LIT);
  const events = { onpointermove: lightOnMove(shown), onfocus: () => light(shown) };
  return element("span", { className: "pointable", tabIndex: 0, ...events }, text);
}

/** Lays out a section. Each sentence that is still the model's points to its place on the image. */
function section(name) {
  const text = state.work[name];
  const { report, caption_sentences, concepts, findings } = state.study.reading;
  const found = (report?.sentences ?? caption_sentences).map((sentence) => [text.indexOf(sentence.text), sentence]);
  const parts = [];
  let end = 0;
  for (const [start, sentence] of found.sort((a, b) => a[0] - b[0])) {
    if (start < end) continue;
    const { supports } = sentence;
    const labels = [
      ...findings.filter((f) => supports.includes(f.name)),
      ...concepts.filter((c) => supports.includes(c.cui)),
    ];
    const isListItem = start > 0 && /^\d+\. /.test(sentence.text);
    parts.push(
      isListItem ? `${text.slice(end, start).trimEnd()}\n` : text.slice(end, start),
      pointable(sentence.text, labels),
    );
    end = start + sentence.text.length;
  }
  return element("p", { className: name }, ...parts, text.slice(end));
}

/** Changes the text without moving the findings under the pointer, where a click could then judge the wrong one. */
function keepingFindingsStill(change) {
  const height = $("draft").offsetHeight;
  const isPointedAt = $("findings-section").matches(":hover");
  $("draft").style.minHeight = isPointedAt ? `${height}px` : "";
  change();
  if (isPointedAt) $("draft").closest(".scroll").scrollTop += $("draft").offsetHeight - height;
}

function draw() {
  if (!state.study) return;
  const { report, concepts, suggestions = [] } = state.study.reading;
  for (const [name, field] of Object.entries(SECTIONS)) {
    if (field.value !== state.work[name]) field.value = state.work[name];
  }
  keepingFindingsStill(() => $("draft").replaceChildren(...Object.keys(SECTIONS).map(section)));
  $("advice").textContent = report?.advice ?? "";
  $("limitations").textContent = report?.limitations ?? "";
  $("suggestions").textContent = suggestions.length
    ? `Less certain: ${suggestions.map((one) => one.name).join(", ")}`
    : "";
  $("rewrite").hidden = !isEdited;
  $("concepts").replaceChildren(
    ...concepts.map((one) => pointable(`${one.name} ${one.probability.toFixed(2)}`, [one])),
  );
}

for (const [name, field] of Object.entries(SECTIONS)) {
  field.oninput = () => {
    isEdited = true;
    state.work[name] = field.value;
    announce();
  };
}
$("edit").onclick = () => edit();
$("rewrite").onclick = () => {
  isEdited = false;
  return rewrite();
};
on("loaded", () => {
  if (!state.study) return;
  isEdited = isSameText(state.work, modelText(state.study.reading)) ? false : null;
  savedJudgement = judgementOf(state.work);
  rewriting = Promise.resolve();
});
on("judged", rewrite);
on("changed", draw);
