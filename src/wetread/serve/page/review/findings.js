// The list of findings: verdicts, sides and boxes. The finding that is lit is the one that the keys judge.

import { $, button, capitalised, element } from "../dom.js";
import * as viewer from "../viewer/viewer.js";
import { announce, judge, judgementOf, on, rejectTheRest, state } from "./work.js";

const SIDES = { right: "Right", left: "Left", bilateral: "Both" };
let rows = [];
let litName = null;
let pointerAt = "";
let drawn = {};

const order = ({ state, flagged }) => (state === "present" ? 0 : flagged ? 1 : state === "indeterminate" ? 2 : 3);

/** The model's findings without their other names, and any that the reader added. */
function listed() {
  const { findings } = state.study.reading;
  const known = new Map(findings.map((finding) => [finding.name, finding]));
  const isOtherName = (one) => known.get(state.choices.get(one.name)?.same_as)?.state === one.state;
  const added = Object.keys(state.work.verdicts).filter((name) => !known.has(name));
  return [
    ...added.map((name) => ({ name, state: "added" })),
    ...findings.filter((one) => !isOtherName(one)).sort((a, b) => order(a) - order(b) || b.probability - a.probability),
  ];
}

/** Lights some findings or concepts. The keys can judge only when that is exactly one finding of the list. */
export function light(labels) {
  litName = labels.length === 1 && rows.includes(labels[0]) ? labels[0].name : null;
  $("lit").textContent = labels.map((label) => capitalised(label.name)).join(", ");
  viewer.showEvidence(labels);
  for (const [at, item] of [...$("findings").children].entries()) item.ariaCurrent = rows[at].name === litName;
}

/** Returns a handler that lights these when the pointer really moves, and not when the list scrolls under it. */
export const lightOnMove = (labels) => (event) => {
  const at = `${event.clientX} ${event.clientY}`;
  if (at !== pointerAt) light(labels);
  pointerAt = at;
};

export function move(by) {
  const at = rows.findIndex((row) => row.name === litName) + by;
  if (!rows[at]) return;
  light([rows[at]]);
  $("findings").children[at].scrollIntoView({ block: "nearest" });
}

export function judgeLit(verdict) {
  if (litName) judge(litName, verdict);
}

export function drawBox(name = litName) {
  if (!name) return;
  const { work } = state;
  if (!work.verdicts[name]) judge(name, true);
  const done = (box) => {
    viewer.tools.box = null;
    if (box) work.boxes.push(box);
    drawn = {};
    announce();
  };
  viewer.tools.box = viewer.tools.box?.finding === name ? null : { finding: name, done };
  announce();
}

function row(finding) {
  const { name, probability, flagged, side, zone } = finding;
  const verdict = state.work.verdicts[name];
  const verdictButton = (text, given) =>
    button(text, () => judge(name, given), {
      ariaLabel: `${text} ${capitalised(name)}`,
      ariaPressed: verdict === given,
    });
  const place = (finding.state === "present" || flagged) && [side, zone].filter(Boolean).join(" ");
  return element(
    "li",
    {
      className: flagged ? "flagged" : finding.state,
      ariaCurrent: name === litName,
      onpointermove: lightOnMove([finding]),
    },
    element("span", {}, capitalised(name), place && element("small", {}, ` ${place}`)),
    element("span", { className: "state" }, flagged ? "check" : finding.state),
    element("span", { className: "probability" }, probability?.toFixed(2)),
    verdictButton("Accept", true),
    verdictButton("Reject", false),
    verdict && marksOf(name),
  );
}

function marksOf(name) {
  const { work } = state;
  const setSide = (side) => {
    if (work.sides[name] === side) delete work.sides[name];
    else work.sides[name] = side;
    announce("judged");
  };
  const removeBoxes = () => {
    work.boxes = work.boxes.filter((box) => box.finding !== name);
    announce();
  };
  const sides = state.choices.get(name)?.has_side ? Object.entries(SIDES) : [];
  return element(
    "span",
    { className: "bar marks" },
    ...sides.map(([side, text]) => button(text, () => setSide(side), { ariaPressed: work.sides[name] === side })),
    button("Draw box", () => drawBox(name), { ariaPressed: viewer.tools.box?.finding === name }),
    work.boxes.some((box) => box.finding === name) && button("Remove box", removeBoxes),
  );
}

function draw() {
  if (!state.study) return;
  const { study, work } = state;
  // The text changes a moment after each verdict. Drawing the rows again then would swallow the next click.
  const marks = JSON.stringify([judgementOf(work), viewer.tools.box?.finding]);
  if (drawn.study === study && drawn.marks === marks) return;
  drawn = { study, marks };
  rows = listed();
  if (litName && !rows.some((one) => one.name === litName)) light([]);
  $("findings").replaceChildren(...rows.map(row));
  $("findings-section").hidden = !study.reading.findings.length;
  const addable = [...state.choices.values()].filter(({ name, same_as }) => !same_as && !work.verdicts[name]);
  const options = addable.map(({ name }) => name).sort();
  $("add-finding").replaceChildren(
    new Option("Add…", ""),
    ...options.map((name) => new Option(capitalised(name), name)),
  );
  const moved = (one) => work.measurements.find(({ name, file }) => name === one.name && file === one.file) ?? one;
  const measurements = structuredClone((study.reading.measurements ?? []).map(moved));
  viewer.setMarks({ boxes: work.boxes, outlines: study.reading.outlines ?? [], measurements });
}

viewer.tools.remeasured = (measurement) => {
  const others = state.work.measurements.filter(
    ({ name, file }) => name !== measurement.name || file !== measurement.file,
  );
  state.work.measurements = [...others, structuredClone(measurement)];
  announce("judged");
};
$("add-finding").onchange = ({ target }) => {
  const name = target.value;
  target.blur();
  judge(name, true);
  litName = null;
  move(rows.findIndex((one) => one.name === name) + 1);
};
$("reject-rest").onclick = () => rejectTheRest(rows.map((one) => one.name));
on("loaded", () => {
  litName = null;
  drawn = {};
  $("lit").textContent = "";
});
on("changed", draw);
