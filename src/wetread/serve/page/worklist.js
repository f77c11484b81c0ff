// The list of studies, and opening one with its similar cases.

import { getBlob, getJson } from "./api.js";
import { $, ask, element, spoken } from "./dom.js";
import * as review from "./review.js";
import * as viewer from "./viewer.js";

const MOST_ROWS = 500;
let studies = [], current = null, drawnAs = "";

export async function refresh() {
  const listed = await getJson("/api/studies");
  // The open study stays where it is, so that the next one is still the next.
  const [was, now] = [studies, listed].map((list) => list.findIndex((study) => study.key === current));
  if (was >= 0 && now >= 0 && listed[now].is_reviewed) listed.splice(was, 0, ...listed.splice(now, 1));
  studies = listed;
  draw();
  if (!current && studies.length) await open(studies[0].key);
}

function draw() {
  const rows = studies.slice(0, Math.max(MOST_ROWS, studies.findIndex((study) => study.key === current) + 50));
  if (drawnAs === (drawnAs = JSON.stringify([current, studies.length, rows]))) return;
  $("count").textContent = studies.length ? studies.filter((study) => !study.is_reviewed).length : "";
  $("worklist").replaceChildren(...rows.map(row));
}

function row({ key, id, summary, is_reviewed }) {
  const found = summary.present.length ? spoken(summary.present.join(", ")) : summary.text;
  const words = `${is_reviewed ? "✓ " : ""}${summary.is_limited ? "Limited. " : ""}${spoken(found)}`;
  const line = element("span", { className: summary.present.length && !is_reviewed ? "warning" : "quiet" }, words);
  const properties = { title: id, className: is_reviewed ? "reviewed" : "", ariaCurrent: key === current, onclick: () => open(key) };
  return element("li", {}, element("button", properties, element("b", {}, summary.title), line));
}

export async function open(key = current) {
  if (!key || !(await review.leave())) return;
  current = key;
  draw();
  $("worklist").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  const study = await getJson(`/api/studies/${key}`);
  if (current !== key) return;
  review.open(study);
  $("similar").replaceChildren();
  await Promise.all([viewer.open(key, study.pictures, study.reading.frames[0]), showSimilar(key)]);
}

export const step = (by) => open(studies[studies.findIndex((study) => study.key === current) + by]?.key ?? null);

async function showSimilar(key) {
  const hits = await getJson(`/api/studies/${key}/similar?count=4`);
  const cards = await Promise.all(hits.map(card));
  if (current !== key) return;
  $("similar").hidden = !cards.length;
  $("similar").replaceChildren(...cards);
}

async function card({ key, id, score, report, caption }) {
  const blob = await getBlob(`/api/index/${key}/thumbnail`), words = report ?? `Draft: ${caption}`;
  const image = () => {
    const src = URL.createObjectURL(blob);
    return element("img", { src, alt: "", onload: () => URL.revokeObjectURL(src) });
  };
  const onclick = () => ask(`${id}, likeness ${score.toFixed(2)}`, [image(), element("p", {}, words)], ["Close"]);
  return element("button", { onclick, title: "A similar case" }, image(), element("span", {}, words));
}

document.addEventListener("worklist-changed", refresh);
