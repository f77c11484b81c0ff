// The image, with zoom, pan, window, frames and the evidence over it.

import { request } from "./api.js";
import { $ } from "./dom.js";

const AMBER = [233, 169, 58];
const MOST_CACHED = 48;
const UNTOUCHED = { zoom: 1, x: 0, y: 0, contrast: 1, level: 0 };
const canvas = $("canvas");
const cache = new Map();
let study = null, pictures = [], number = 0, shown = null, mark = null, showsHeat = true, view = { ...UNTOUCHED };

function load(place) {
  const path = `/api/studies/${study}/pictures/${place}?window=${$("window").value}`;
  if (!cache.has(path)) {
    const loading = request(path).then(async (response) => ({
      size: response.headers.get("x-source-size").split(" ").map(Number),
      bitmap: await createImageBitmap(await response.blob()),
    }));
    loading.catch(() => cache.delete(path));
    cache.set(path, loading);
    if (cache.size > MOST_CACHED) cache.delete(cache.keys().next().value);
  }
  return cache.get(path);
}

export async function open(key, frames, first) {
  [study, pictures, shown, view] = [key, frames, null, { ...UNTOUCHED }];
  cache.clear();
  light(null);
  $("window").value = "auto";
  Object.assign($("frame"), { max: pictures.length - 1, hidden: pictures.length < 2 });
  Object.assign($("empty"), { hidden: pictures.length > 0, textContent: "There is no image to show." });
  $("corner").textContent = "";
  await show(Math.max(0, first ? placeOf(first) : 0));
}

const placeOf = ({ file, frame }) => pictures.findIndex((picture) => picture.file === file && picture.frame === frame);

async function show(place) {
  if (!pictures[place]) return;
  const wanted = study;
  $("frame").value = number = place;
  const loaded = await load(place);
  if (study !== wanted || number !== place) return;
  shown = { ...loaded, place };
  const name = pictures[place].file.split("/").pop();
  $("corner").textContent = pictures.length > 1 ? `${place + 1} / ${pictures.length}  ${name}` : name;
  draw();
  if (pictures[place + 1]) load(place + 1);
}

export const step = (by) => show(number + by);

/** Shows the evidence of these findings or concepts, on the frame of the first. */
export function light(labels) {
  const marked = (labels ?? []).filter((label) => label.evidence);
  mark = marked.length ? marked.filter((label) => placeOf(label.evidence) === placeOf(marked[0].evidence)) : null;
  $("lit").textContent = mark ? mark.map((label) => label.name.replaceAll("_", " ")).join(", ") : "";
  if (mark && placeOf(mark[0].evidence) !== number) show(placeOf(mark[0].evidence));
  draw();
}

function heatLayer(heat) {
  const layer = new OffscreenCanvas(heat[0].length, heat.length);
  const levels = new Uint8ClampedArray(heat.flat().flatMap((level) => [...AMBER, level * 1.2]));
  layer.getContext("2d").putImageData(new ImageData(levels, layer.width), 0, 0);
  return layer;
}

function draw() {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  if (!shown) return;
  const pen = canvas.getContext("2d"), [width, height] = shown.size;
  const scale = Math.min(canvas.width / width, canvas.height / height) * view.zoom;
  pen.translate(canvas.width / 2 + view.x * devicePixelRatio, canvas.height / 2 + view.y * devicePixelRatio);
  pen.scale(scale, scale);
  pen.translate(-width / 2, -height / 2);
  pen.imageSmoothingQuality = "high";
  pen.filter = `brightness(${Math.exp(view.level)}) contrast(${view.contrast})`;
  pen.drawImage(shown.bitmap, 0, 0, width, height);
  pen.filter = "none";
  if (!mark || !showsHeat || placeOf(mark[0].evidence) !== shown.place) return;
  Object.assign(pen, { strokeStyle: `rgb(${AMBER})`, lineWidth: devicePixelRatio / scale });
  for (const { evidence } of mark) {
    pen.globalAlpha = 1 / Math.sqrt(mark.length);
    pen.drawImage(heatLayer(evidence.heat), ...evidence.extent);
    pen.strokeRect(...evidence.box);
  }
}

export function zoom(factor, x = 0, y = 0) {
  const grown = Math.min(16, Math.max(0.5, view.zoom * factor)) / view.zoom;
  Object.assign(view, { zoom: view.zoom * grown, x: x + (view.x - x) * grown, y: y + (view.y - y) * grown });
  draw();
}

export function rewindow(contrast, level) {
  view.contrast = Math.min(8, Math.max(0.3, view.contrast * Math.exp(contrast)));
  view.level = Math.min(2, Math.max(-2, view.level + level));
  draw();
}

export function reset() {
  view = { ...UNTOUCHED };
  draw();
}

export function toggleHeat() {
  showsHeat = !showsHeat;
  draw();
}

canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
};
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
  if (!buttons) return;
  if (buttons === 2 || shiftKey) return rewindow(movementX / 300, -movementY / 400);
  Object.assign(view, { x: view.x + movementX, y: view.y + movementY });
  draw();
};
$("frame").oninput = () => show(Number($("frame").value));
$("window").onchange = () => show(number);
$("zoom-in").onclick = () => zoom(1.25);
$("zoom-out").onclick = () => zoom(0.8);
$("reset").onclick = reset;
new ResizeObserver(draw).observe(canvas);
