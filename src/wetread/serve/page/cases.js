// Cases of the search index: those like the open study, or those that match some words.

import { getBlob, getJson } from "./api.js";
import { $, ask, element, paragraph } from "./dom.js";

const COUNT = 8;
let studyKey = null;
let latestRequest = 0;

export function showSimilar(key) {
  studyKey = key;
  $("case-search").value = "";
  return show(key && `/api/studies/${key}/similar?count=${COUNT}`);
}

async function show(path) {
  const own = ++latestRequest;
  $("similar").replaceChildren();
  if (!path || $("cases").hidden) return;
  const cards = await getJson(path).then(
    (hits) => (hits.length ? hits.map(card) : [paragraph("No case was found.", "quiet")]),
    (error) => [paragraph(error.message, "warning")],
  );
  if (own === latestRequest) $("similar").replaceChildren(...cards);
}

/** An element cannot send the token, so the image is fetched for it. The first path that works is taken. */
function image(...paths) {
  const node = element("img", { alt: "", onload: () => URL.revokeObjectURL(node.src) });
  const load = ([path, ...others]) =>
    getBlob(path).then(
      (blob) => Object.assign(node, { src: URL.createObjectURL(blob) }),
      () => others.length && load(others),
    );
  load(paths);
  return node;
}

function card({ key, id, score, report, caption }) {
  const words = report || `Draft: ${caption}`;
  const [picture, thumbnail] = [`/api/index/${key}/picture`, `/api/index/${key}/thumbnail`];
  const onclick = () =>
    ask(
      `Another case: ${id}, score ${score.toFixed(2)}`,
      [image(picture, thumbnail), paragraph(words)],
      ["Close"],
      "case",
    );
  return element("button", { onclick }, image(thumbnail), element("span", {}, words));
}

$("case-search").onchange = ({ target }) => {
  const text = target.value.trim();
  return text ? show(`/api/search?${new URLSearchParams({ text, count: COUNT })}`) : showSimilar(studyKey);
};
