// What is drawn over an image: heat maps, boxes, outlines, measured lines and the ruler. All are in source pixels.

const AMBER = [233, 169, 58];
const COLOURS = { model: `rgb(${AMBER})`, anatomy: "#5fd0d8", reader: "#7db3e8", ruler: "#b5e86f" };

export const isOn = (picture) => (mark) => mark.file === picture.file && mark.frame === picture.frame;

export const lengthOf = ([x1, y1, x2, y2], [wide, high] = [1, 1]) => Math.hypot((x2 - x1) * wide, (y2 - y1) * high);

/** `unit` is the size of a screen pixel. */
export function drawMarks(pen, marks, { picture, size }, unit) {
  const evidence = marks.showsHeat ? marks.evidence.filter(isOn(picture)) : [];
  pen.lineWidth = unit;
  pen.font = `${13 * unit}px system-ui, sans-serif`;
  for (const { heat, extent, box } of evidence) {
    pen.globalAlpha = 1 / Math.sqrt(evidence.length);
    pen.drawImage(heatLayer(heat), ...extent);
    pen.strokeStyle = COLOURS.model;
    pen.strokeRect(...box);
  }
  pen.globalAlpha = 0.45;
  for (const { points } of marks.showsAnatomy ? marks.outlines.filter(isOn(picture)) : []) {
    stroke(pen, [...points, points[0]], COLOURS.anatomy);
  }
  pen.globalAlpha = 1;
  pen.lineWidth = 1.5 * unit;
  for (const { name, value, lines } of marks.showsAnatomy ? marks.measurements.filter(isOn(picture)) : []) {
    for (const line of lines) drawLine(pen, line, COLOURS.anatomy, unit);
    if (lines.length) label(pen, `${name.replaceAll("_", " ")} ${value.toFixed(2)}`, lines[0], COLOURS.anatomy, unit);
  }
  for (const { finding, box } of marks.boxes.filter(isOn(picture))) {
    const [x, y, width, height] = box.map((share, axis) => share * size[axis % 2]);
    pen.strokeStyle = COLOURS.reader;
    pen.strokeRect(x, y, width, height);
    label(pen, finding.replaceAll("_", " "), [x, y, x, y], COLOURS.reader, unit);
  }
}

export function drawRuler(pen, line, spacing, unit) {
  pen.lineWidth = 1.5 * unit;
  pen.font = `${13 * unit}px system-ui, sans-serif`;
  drawLine(pen, line, COLOURS.ruler, unit);
  label(pen, rulerText(line, spacing), line, COLOURS.ruler, unit);
}

export const rulerText = (line, spacing) =>
  spacing ? `${lengthOf(line, spacing).toFixed(1)} mm` : `${Math.round(lengthOf(line))} pixels (no scale in the file)`;

function heatLayer(heat) {
  const layer = new OffscreenCanvas(heat[0].length, heat.length);
  const levels = new Uint8ClampedArray(heat.flat().flatMap((level) => [...AMBER, level * 1.2]));
  layer.getContext("2d").putImageData(new ImageData(levels, layer.width), 0, 0);
  return layer;
}

function stroke(pen, points, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const [x, y] of points.filter(Boolean)) pen.lineTo(x, y);
  pen.stroke();
}

function drawLine(pen, line, colour, unit) {
  const ends = [line.slice(0, 2), line.slice(2)];
  stroke(pen, ends, colour);
  pen.fillStyle = colour;
  for (const [x, y] of ends) pen.fillRect(x - 3 * unit, y - 3 * unit, 6 * unit, 6 * unit);
}

function label(pen, text, [x1, y1, x2, y2], colour, unit) {
  const place = [Math.min(x1, x2), Math.min(y1, y2) - 7 * unit];
  pen.save();
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 3 * unit, lineJoin: "round", fillStyle: colour });
  pen.strokeText(text, ...place);
  pen.fillText(text, ...place);
  pen.restore();
}
