// The list of studies. Only the rows near the screen are fetched and drawn, so its length does not matter.

import { request } from "./api.js";
import { $, capitalised, counted, element } from "./dom.js";

const ROW_PIXELS = 62;
const ROWS_BEYOND_THE_SCREEN = 20;
const FILTERS = ["text", "show", "level", "finding", "since", "until", "sort"];
const SHOWN_ONLY_IF_ANY = ["unreadable", "overwritten", "second_reads"];
const list = $("worklist");
const scroller = $("worklist-scroller");
/** `rows` start at `offset`. `index` is the open study's in the whole list, or -1. */
let page = { offset: 0, rows: [], total: 0, index: -1 };
let current = { key: "", isPinned: false };
let latestRequest = 0;

async function fetchPage(offset, limit, locate = current.key) {
  const given = FILTERS.map((name) => [name, $(name).value]).filter(([, value]) => value);
  const pinned = current.isPinned ? current.key : "";
  const own = { reader: $("reviewer").value, pinned, locate, offset, limit };
  const response = await request(`/api/studies?${new URLSearchParams([...given, ...Object.entries(own)])}`);
  const [total, index] = ["x-total-count", "x-index"].map((name) => Number(response.headers.get(name)));
  return { offset, rows: await response.json(), total, index };
}

const firstOnScreen = () => Math.floor(scroller.scrollTop / ROW_PIXELS);
const rowsOnScreen = () => Math.ceil(scroller.clientHeight / ROW_PIXELS) + 1;

export async function refresh() {
  const own = ++latestRequest;
  const offset = Math.max(0, firstOnScreen() - ROWS_BEYOND_THE_SCREEN);
  const fetched = await fetchPage(offset, rowsOnScreen() + 2 * ROWS_BEYOND_THE_SCREEN);
  if (own !== latestRequest) return;
  page = fetched;
  draw();
}

/** Highlights the open study. One that is still to be reviewed keeps its place when it is saved. */
export function setCurrent(study) {
  current = { key: study?.key ?? "", isPinned: study ? !study.is_reviewed : false };
  const at = page.rows.findIndex((row) => row.key === current.key);
  page.index = at < 0 ? -1 : page.offset + at;
  draw();
  scrollToCurrent();
  return refresh().then(scrollToCurrent);
}

function scrollToCurrent() {
  if (page.index < 0) return;
  const top = page.index * ROW_PIXELS;
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW_PIXELS - scroller.clientHeight));
}

/** Resolves to the entry that is `by` rows from a study. From one that is not listed, that is the first. */
export async function neighbour(key, by) {
  const at = page.rows.findIndex((row) => row.key === key);
  if (at >= 0 && page.rows[at + by]) return page.rows[at + by];
  const { index } = await fetchPage(0, 0, key);
  const wanted = index < 0 ? 0 : index + by;
  return wanted < 0 ? undefined : (await fetchPage(wanted, 1)).rows[0];
}

/** Rows are reused where nothing changed, so that a refresh cannot swallow a click or the focus. */
function draw() {
  const drawn = new Map([...list.children].map((item) => [item.drawnFrom, item]));
  const items = page.rows.map((entry, at) => {
    const drawnFrom = JSON.stringify(entry);
    const item = drawn.get(drawnFrom) ?? Object.assign(row(entry), { drawnFrom });
    item.style.top = `${(page.offset + at) * ROW_PIXELS}px`;
    item.firstChild.ariaCurrent = entry.key === current.key;
    return item;
  });
  for (const item of drawn.values()) if (!items.includes(item)) item.remove();
  for (const [at, item] of items.entries()) {
    if (list.children[at] !== item) list.insertBefore(item, list.children[at] ?? null);
  }
  list.style.height = `${page.total * ROW_PIXELS}px`;
  $("count").textContent = counted(page.total, "study", "studies");
}

function row({ key, patient_name, patient_id, accession_number, date, level, state, is_outdated, summary }) {
  const isOpen = state === "unreviewed";
  const name = state === "unreadable" ? summary.title : patient_name || patient_id || summary.title;
  const facts = [patient_name && patient_id, date, accession_number].filter(Boolean).join(" · ");
  const badge = isOpen ? (is_outdated ? "outdated" : level) : state === "reviewed" && "✓";
  const link = element(
    "a",
    { href: `#study/${key}`, title: summary.title, className: state },
    element("span", { className: "bar" }, element("b", {}, name), badge && element("i", { className: badge }, badge)),
    element("span", { className: "quiet" }, facts),
    element("span", { className: isOpen && summary.present.length ? "warning" : "quiet" }, gist(summary, state)),
  );
  return element("li", {}, link);
}

function gist({ present, flagged, text, is_limited }, state) {
  if (state === "unreadable") return capitalised(text);
  const found = present.join(", ") || (flagged.length ? `check ${flagged.join(", ")}` : "");
  return `${is_limited ? "Limited. " : ""}${capitalised(found || (state === "reviewed" ? "no finding accepted" : text))}`;
}

export function showCounts(counts) {
  for (const option of $("show").options) {
    const count = counts[option.value];
    if (count === undefined) continue;
    option.textContent = `${option.label.replace(/ \(.*/, "")} (${count.toLocaleString("en")})`;
    option.hidden = !count && SHOWN_ONLY_IF_ANY.includes(option.value);
  }
  $("outdated").hidden = !counts.outdated;
  $("outdated-count").textContent = `${counted(counts.outdated, "reading is", "readings are")} from other settings.`;
  for (const [name, text] of [
    ["unreadable", `${counted(counts.unreadable, "file or study", "files or studies")} could not be read`],
    ["overwritten", `${counted(counts.overwritten, "review", "reviews")} of yours changed by someone else`],
  ]) {
    Object.assign($(name), { hidden: !counts[name] || $("show").value === name, textContent: text });
  }
}

export function offerFindings(names) {
  $("finding").append(...names.toSorted().map((name) => new Option(capitalised(name), name)));
}

function filtersChanged() {
  sessionStorage.filters = JSON.stringify(FILTERS.map((name) => (name === "text" ? "" : $(name).value)));
  scroller.scrollTop = 0;
  return refresh();
}

export function restoreFilters() {
  for (const [at, value] of JSON.parse(sessionStorage.filters ?? "[]").entries()) $(FILTERS[at]).value = value;
  $("more-filters").open = ["level", "finding", "since", "until"].some((name) => $(name).value);
}

$("filters").oninput = ({ target }) => {
  if (target === $("show")) $("sort").value = target.value === "second_reads" ? "disagreement" : "priority";
  filtersChanged();
};
$("filters").onchange = ({ target }) => target.matches("select") && target.blur();
for (const name of ["unreadable", "overwritten"]) {
  $(name).onclick = () => {
    $("show").value = name;
    filtersChanged();
  };
}
scroller.onscroll = () => {
  const end = Math.min(page.total, firstOnScreen() + rowsOnScreen());
  if (firstOnScreen() < page.offset || end > page.offset + page.rows.length) refresh();
};
