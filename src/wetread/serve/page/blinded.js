// The blinded page: two texts for one study, and nothing that tells whose they are.

import { getBlob, getJson, post, request } from "./api.js";
import { $, ask, counted, download, element, paragraph, say } from "./dom.js";
import { bindKeys } from "./keys.js";
import * as viewer from "./viewer/viewer.js";

const CHOICES = ["first", "second", "neither"];
let reader = "";
/** The pair that can be voted on: its images are on screen. */
let pair = null;
let isBusy = false;

/** Runs one action at a time. After a failure, the page offers to load the pair again. */
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  say("");
  $("retry").hidden = true;
  try {
    await action();
  } catch (error) {
    $("retry").hidden = false;
    throw error;
  } finally {
    isBusy = false;
  }
}

function allowVotes(onPair) {
  pair = onPair;
  for (const choice of $("pair").children) choice.disabled = !pair;
}

async function show(next) {
  allowVotes(null);
  $("pair").hidden = !next;
  $("question").textContent = next ? "Which is the better report of this study?" : "There is no pair left to judge.";
  $("progress").textContent = next ? `${reader}: ${counted(next.judged, "vote", "votes")}` : reader;
  $("undo").disabled = next?.judged === 0;
  for (const [index, text] of $("pair").querySelectorAll(".text span").entries()) text.textContent = next?.texts[index];
  const isShown = await viewer.open(
    next && { path: `/api/blinded/pairs/${next.pair}`, pictures: next.pictures, label: "" },
  );
  if (isShown) allowVotes(next);
  $("retry").hidden = isShown || !next;
}

const showNext = async () => show(await post("/api/blinded/next", { reader }));

async function vote(choice) {
  if (!pair) return;
  await request(`/api/blinded/pairs/${pair.pair}`, { method: "PUT", json: { choice } }).catch((error) => {
    if (error.status !== 409) throw error; // With 409, the vote had arrived and only its reply was lost.
  });
  allowVotes(null);
  await showNext();
}

const undo = async () => $("undo").disabled || show(await post("/api/blinded/undo", { reader }));

const tallyText = ({ model, rival, rival_name, neither, p }) =>
  `this model ${model}, ${rival_name} ${rival}, neither ${neither}. Sign test: p = ${p.toPrecision(2)}.`;

async function finish() {
  const body = [paragraph("Once you have seen the tally, you cannot vote or undo again.")];
  if ((await ask("Finish?", body, ["Go on voting", "Finish"])) !== "Finish") return;
  const own = await post("/api/blinded/finish", { reader });
  await show(null);
  $("undo").disabled = true;
  const all = await getJson("/api/blinded/tally").catch((error) => error);
  $("export").hidden = all instanceof Error;
  $("tally").replaceChildren(
    paragraph(`You preferred: ${tallyText(own)}`),
    paragraph(all instanceof Error ? all.message : `All readers: ${tallyText(all)}`),
  );
}

async function start() {
  await getJson("/health");
  while (!reader) {
    const field = element("input", { ariaLabel: "Your name", maxLength: 100, value: localStorage.reviewer ?? "" });
    await ask("Who is reading?", [field], ["Start"]);
    reader = field.value.trim();
  }
  localStorage.reviewer = reader;
  await showNext();
}

bindKeys([
  [["1", "2", "3"], "The first is better; the second; neither", (index) => act(() => vote(CHOICES[index]))],
  [["u"], "Undo the last vote", () => act(undo)],
]);
for (const [index, choice] of CHOICES.entries()) $("pair").children[index].onclick = () => act(() => vote(choice));
$("undo").onclick = () => act(undo);
$("retry").onclick = () => act(start);
$("finish").onclick = () => act(finish);
$("export").onclick = async () => download(await getBlob("/api/blinded/votes.csv"), "votes.csv");

act(start);
