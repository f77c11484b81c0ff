// Two texts for one study, and nothing that tells whose they are.

import { getJson, request } from "./api.js";
import { $ } from "./dom.js";
import * as viewer from "./viewer.js";

let pair = null;

export async function next() {
  pair = await getJson("/api/blinded/next", { method: "POST", json: { reader: $("reviewer").value } });
  $("question").textContent = pair ? "Which is the better report of this study?" : "There is no pair left to judge.";
  $("pair").hidden = !pair;
  $("tally").textContent = "";
  if (!pair) return Promise.all([viewer.open(null, []), showTally()]);
  $("pair").querySelectorAll(".text span").forEach((span, place) => (span.textContent = pair.texts[place]));
  await viewer.open(pair.study, pair.pictures);
}

export async function choose(choice) {
  if (!pair) return;
  const judged = pair;
  pair = null;
  await request(`/api/blinded/pairs/${judged.pair}`, { method: "PUT", json: { choice } }).finally(next);
}

async function showTally() {
  const { model, rival, rival_name, neither, p } = await getJson("/api/blinded/tally");
  $("tally").textContent = `Preferred: this model ${model}, ${rival_name} ${rival}, neither ${neither}. Sign test: p = ${p.toPrecision(2)}.`;
}

$("pair").querySelectorAll("button").forEach((button) => (button.onclick = () => choose(button.dataset.choice)));
$("show-tally").onclick = showTally;
