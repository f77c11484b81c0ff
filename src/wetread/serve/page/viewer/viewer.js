// The viewer: one or two panes, their toolbar, and the marks that they share.

import { $, button, capitalised, element } from "../dom.js";
import { loadPicture } from "./images.js";
import { isOn } from "./marks.js";
import { Pane, sideFor } from "./pane.js";
import { listen } from "./pointer.js";

const LATERAL = /^(LL|RL|LAT|LATERAL)$/;
const NO_MARKS = { evidence: [], outlines: [], measurements: [], boxes: [] };
const marks = { ...NO_MARKS, showsHeat: true, showsAnatomy: true };
export const tools = { isRuler: false, box: null, remeasured: () => {} };

const presets = element("select", { id: "window", ariaLabel: "Window" });
const slider = element("input", { id: "frame", type: "range", min: 0, ariaLabel: "Image" });
const buttons = {
  invert: button("Invert", invert),
  ruler: button("Ruler", toggleRuler),
  anatomy: button("Anatomy", toggleAnatomy),
  split: button("Side by side", toggleSplit),
};
const panes = [new Pane(marks, updateToolbar), new Pane(marks, updateToolbar)];
const [main, second] = panes;
let active = main;

const visible = () => panes.filter((pane) => !pane.root.hidden);

/** Returns the numbers of the pictures to show first: the one that was read, and beside a film another film. */
function hanging({ pictures, first }) {
  const read = Math.max(0, first ? pictures.findIndex(isOn(first)) : 0);
  const films = [...pictures.keys()].filter((number) => !pictures[number].is_slice);
  if (!films.includes(read)) return [read];
  const isLateral = (number) => LATERAL.test(pictures[number].view);
  const left = [read, ...films].find((number) => !isLateral(number)) ?? read;
  const others = films.filter((number) => number !== left);
  return others.length ? [left, others.find(isLateral) ?? others[0]] : [left];
}

/** Clears the viewer at once, and resolves to whether all its panes could show their pictures. */
export async function open(series) {
  const numbers = series ? hanging(series) : [0];
  Object.assign(marks, NO_MARKS);
  tools.box = null;
  active = main;
  second.root.hidden = numbers.length < 2;
  if (second.root.hidden) second.open(null);
  return (await Promise.all(numbers.map((number, index) => panes[index].open(series, number)))).every(Boolean);
}

export function prefetch(series) {
  const numbers = series.pictures.length ? hanging(series) : [];
  const { clientWidth, clientHeight } = $("panes");
  const side = sideFor(Math.max(clientWidth / numbers.length, clientHeight));
  return Promise.all(numbers.map((number) => loadPicture(series, number, side)));
}

/** Shows another study of the patient in the second pane. */
export function compareWith(series) {
  second.root.hidden = false;
  return second.open({ ...series, isOther: true }, hanging(series)[0]);
}

export function setMarks(changed) {
  Object.assign(marks, changed);
  for (const pane of visible()) pane.draw();
}

/** Shows the heat maps of some findings or concepts, and goes to their picture if it is not on screen. */
export function showEvidence(labels) {
  const evidence = labels.map((label) => label.evidence).filter(Boolean);
  setMarks({ evidence });
  const number = evidence.length ? main.series.pictures.findIndex(isOn(evidence[0])) : -1;
  if (!visible().some((pane) => pane.series === main.series && pane.number === number)) main.show(number);
}

export const step = (by) => active.show(active.number + by);
export const zoom = (factor) => active.zoom(factor);
export const adjustWindow = (contrast, brightness) => active.adjustWindow(contrast, brightness);
export const toggleHeat = () => setMarks({ showsHeat: !marks.showsHeat });

export function toggleAnatomy() {
  setMarks({ showsAnatomy: !marks.showsAnatomy });
}

export function reset() {
  tools.isRuler = false;
  for (const pane of visible()) pane.reset();
}

export function invert() {
  active.view.isInverted = !active.view.isInverted;
  active.draw();
}

export function toggleRuler() {
  tools.isRuler = !tools.isRuler;
  updateToolbar();
}

function toggleSplit() {
  second.root.hidden = !second.root.hidden;
  active = main;
  second.open(second.root.hidden ? null : main.series, (main.number + 1) % main.series.pictures.length);
}

function updateToolbar() {
  const names = ["", "full-range", ...Object.keys(active.shown?.presets ?? {})];
  if (names.join() !== [...presets.options].map((option) => option.value).join()) {
    presets.replaceChildren(...names.map((name) => new Option(capitalised(name.replace("-", " ") || "auto"), name)));
  }
  presets.value = active.view.window && !active.view.preset ? "custom" : active.view.preset;
  const count = active.series?.pictures.length ?? 0;
  Object.assign(slider, { max: count - 1, value: active.number, hidden: count < 2 });
  buttons.invert.ariaPressed = active.view.isInverted;
  buttons.ruler.ariaPressed = tools.isRuler;
  buttons.anatomy.ariaPressed = marks.showsAnatomy;
  buttons.anatomy.hidden = !marks.outlines.length && !marks.measurements.length;
  buttons.split.ariaPressed = !second.root.hidden;
  buttons.split.hidden = second.root.hidden && count < 2;
  for (const pane of panes) pane.root.classList.toggle("active", pane === active && !second.root.hidden);
}

for (const pane of panes) {
  listen(pane, tools);
  pane.root.onpointerdown = () => {
    active = pane;
    updateToolbar();
  };
}
second.root.hidden = true;
presets.onchange = () => {
  presets.blur();
  active.setPreset(presets.value);
};
slider.oninput = () => active.show(Number(slider.value));
$("panes").append(main.root, second.root);
$("tools").append(
  presets,
  button("−", () => zoom(0.8), { ariaLabel: "Zoom out" }),
  button("+", () => zoom(1.25), { ariaLabel: "Zoom in" }),
  ...Object.values(buttons),
  button("Reset", reset),
  slider,
);
