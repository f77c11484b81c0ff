// Opening a study and keeping it current. The banner, the images, the review and the list change in one step.

import { getJson, post, request } from "./api.js";
import * as cases from "./cases.js";
import { $, ask, button, capitalised, element, paragraph, say } from "./dom.js";
import * as draft from "./review/draft.js";
import { isSaving, leave } from "./review/saving.js";
import { announce, isChanged, load, on, state } from "./review/work.js";
import * as viewer from "./viewer/viewer.js";
import * as worklist from "./worklist.js";

/** The study that is being opened. */
let wanted = null;
let prefetched = null;

export const keyInUrl = () => location.hash.match(/^#study\/(\w+)$/)?.[1];
export const isOpening = () => wanted !== null;

const seriesOf = ({ key, revision, pictures, title, reading }) => ({
  path: `/api/studies/${key}`,
  revision,
  pictures,
  label: title,
  first: reading.frames[0],
});

async function fetchCurrent(key) {
  const study = await getJson(`/api/studies/${key}`);
  return study.is_outdated && study.state === "unreviewed" ? post(`/api/studies/${key}/read`) : study;
}

export async function open(key) {
  if (!key || key === (wanted ?? state.study?.key)) return;
  try {
    if (!wanted && !(await leave())) return;
    setWanted(key);
    const study = (prefetched?.key === key && prefetched) || (await fetchCurrent(key));
    if (wanted !== key) return;
    setWanted(null);
    show(study);
  } catch (error) {
    if (wanted && wanted !== key) return;
    setWanted(null);
    throw Object.assign(error, { message: `That study was not opened. ${error.message}` });
  } finally {
    if (!wanted) history.replaceState(null, "", state.study ? `#study/${state.study.key}` : location.pathname);
  }
}

/** While another study loads, nothing can be judged or saved. */
function setWanted(key) {
  wanted = key;
  for (const id of ["review", "panes"]) $(id).inert = key !== null;
}

function show(study) {
  const drawing = viewer.open(study && seriesOf(study));
  prefetched = null;
  load(study);
  draft.edit(false);
  say("");
  $("news").textContent = "";
  $("review").querySelector(".scroll").scrollTop = 0;
  cases.showSimilar(study?.key);
  Promise.all([worklist.setCurrent(study), drawing]).then(prefetchNext);
}

async function prefetchNext() {
  const key = state.study?.key;
  try {
    const next = key && (await worklist.neighbour(key, 1));
    if (!next) return;
    const study = await fetchCurrent(next.key);
    if (state.study?.key === key) prefetched = study;
    await viewer.prefetch(seriesOf(study));
  } catch {
    prefetched = null; // Opening it will say what is wrong.
  }
}

export async function step(by) {
  await open((await worklist.neighbour(wanted ?? state.study?.key ?? "", by))?.key);
}

/** Fetches the open study again after the worklist has changed, or opens the first if none is open. */
export async function refresh() {
  const { study } = state;
  if (wanted) return;
  if (!study) return step(1);
  const latest = await getJson(`/api/studies/${study.key}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (state.study !== study) return;
  if (!latest) $("news").textContent = "This study has been removed from the worklist.";
  else if (!isSaving()) update(latest);
  await prefetchNext();
}

/** Takes in new images and colleagues' reviews. Unsaved work stays, and meets them when it is saved. */
function update(latest) {
  const { study } = state;
  const [version, newVersion] = [study, latest].map(({ review }) => review?.version ?? 0);
  if (latest.key !== study.key || newVersion < version || JSON.stringify(latest) === JSON.stringify(study)) return;
  const hasNewImages = latest.revision !== study.revision;
  const isNewReview = newVersion > version;
  const wasMine = version > 0 && study.review.reviewer === $("reviewer").value.trim();
  const news = [
    hasNewImages && "The study's images have changed, and it was read again.",
    isNewReview && `${latest.review.reviewer || "Someone"} has saved a newer review${wasMine ? " over yours" : ""}.`,
    isNewReview && "Versions shows each one.",
  ];
  if (hasNewImages || isNewReview) $("news").textContent = news.filter(Boolean).join(" ");
  if (hasNewImages) viewer.open(seriesOf(latest));
  const isReadAgain = hasNewImages || latest.is_outdated !== study.is_outdated;
  if ((isReadAgain || isNewReview) && !isChanged() && !isSaving()) {
    load(latest);
  } else {
    state.study = latest;
    announce();
  }
}

async function remove() {
  const { key, title } = state.study;
  const body = [paragraph("Its images, reading, reviews and unsent results are deleted from this server for good.")];
  if ((await ask(`Remove ${title}?`, body, ["Keep", "Remove"])) !== "Remove") return;
  const next = await worklist.neighbour(key, 1);
  await request(`/api/studies/${key}`, { method: "DELETE" });
  show(null);
  history.replaceState(null, "", location.pathname);
  if (next?.key !== key) await open(next?.key);
}

function drawBanner() {
  const { study } = state;
  $("review").hidden = !study;
  $("banner").hidden = !study;
  $("welcome").hidden = Boolean(study);
  if (!study) return;
  const { reading, birth_date, sex, accession_number, level, review } = study;
  $("title").textContent = study.title;
  const facts = [sex, birth_date && `born ${birth_date}`, accession_number && `accession ${accession_number}`];
  $("facts").textContent = facts.filter(Boolean).join(" · ");
  Object.assign($("priority"), { hidden: !level, className: level, textContent: `${level} priority` });
  $("history").textContent = Object.values(reading.report?.clinical ?? {})
    .filter(Boolean)
    .join(" · ");
  const notices = [
    reading.reason && `${capitalised(reading.reason)}.`,
    reading.technique,
    reading.writer_note,
    ...reading.skipped.filter((one) => one.failed && !reading.reason).map((one) => `${one.file}: ${one.reason}.`),
    reading.status === "read" && !reading.findings.length && "This image was not assessed for disease.",
    reading.corrections?.length && "The model turned, mirrored or inverted a film to read it. It is shown as stored.",
    review && review.revision !== study.revision && "Images arrived after the last review.",
    study.is_receiving && "More images are arriving.",
    study.is_outdated && "This reading is from another model, or other settings.",
  ];
  $("notice").textContent = notices.filter(Boolean).join(" ");
  $("others").replaceChildren(...study.others.map(otherStudy));
  $("others-section").hidden = !study.others.length;
  drawSecondRead(study.second_read);
}

function otherStudy({ key, date, accession_number, summary }) {
  const own = state.study;
  const relation = !date || !own.date || date === own.date ? "OTHER" : date < own.date ? "EARLIER" : "LATER";
  const compare = async () => {
    const series = seriesOf(await getJson(`/api/studies/${key}`));
    if (state.study?.key === own.key)
      await viewer.compareWith({ ...series, label: `${relation} STUDY · ${series.label}` });
  };
  return button(date || accession_number || "No date", compare, { title: summary.text });
}

function drawSecondRead(secondRead) {
  $("second-read").hidden = !secondRead;
  if (!secondRead) return;
  const points = secondRead.disagreements.map((text) => paragraph(text, "warning"));
  $("second-read").replaceChildren(element("h2", {}, "The signed report"), paragraph(secondRead.report), ...points);
}

on("changed", drawBanner);
on("saved", () => {
  $("news").textContent = "";
});
$("remove").onclick = remove;
document.addEventListener("study-fetched", ({ detail }) => update(detail));
addEventListener("hashchange", () => open(keyInUrl()));
