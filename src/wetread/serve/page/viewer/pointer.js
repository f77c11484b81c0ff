// What dragging and the wheel do in a pane.

import { isOn, lengthOf } from "./marks.js";

const GRIP_PIXELS = 9;
const MIN_BOX_PIXELS = 4;
const WHEEL_PIXELS_PER_SLICE = 40;

/** `tools` says which tool is on: `isRuler`, or `box` as `{ finding, done }`. Its `remeasured` takes a moved line. */
export function listen(pane, tools) {
  const { canvas } = pane;
  let drag = null;
  let scrolled = 0;

  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    if (!pane.shown) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { ...dragFor(pane, tools, event), shown: pane.shown, last: event };
  };
  canvas.onpointermove = (event) => {
    if (drag && drag.shown.picture !== pane.shown?.picture) drag = null;
    if (drag) {
      drag.move(event, event.clientX - drag.last.clientX, event.clientY - drag.last.clientY);
      drag.last = event;
      pane.draw();
    } else if (pane.shown) {
      canvas.style.cursor = tools.box || tools.isRuler ? "crosshair" : gripAt(pane, event) ? "move" : "";
    }
  };
  canvas.onlostpointercapture = () => {
    drag?.end?.();
    drag = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (event.ctrlKey || !pane.shown?.picture.is_slice) {
      const [x, y] = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
      pane.zoom(Math.exp(-event.deltaY / 500), x, y);
      return;
    }
    scrolled += event.deltaY;
    if (Math.abs(scrolled) < WHEEL_PIXELS_PER_SLICE) return;
    pane.show(pane.number + Math.sign(scrolled));
    scrolled = 0;
  };
}

function dragFor(pane, tools, event) {
  const start = pane.pointOf(event);
  if (event.button === 2 || event.shiftKey) return { move: (_, dx, dy) => pane.adjustWindow(dx / 300, -dy / 500) };
  if (tools.box && !pane.series.isOther) return boxDrag(pane, tools.box, start);
  if (tools.isRuler) return { move: (now) => Object.assign(pane, { ruler: [...start, ...pane.pointOf(now)] }) };
  const grip = gripAt(pane, event);
  if (grip) return lineDrag(pane, grip, tools.remeasured);
  return { move: (_, dx, dy) => Object.assign(pane.view, { x: pane.view.x + dx, y: pane.view.y + dy }) };
}

function boxDrag(pane, { finding, done }, [x1, y1]) {
  const { picture, size } = pane.shown;
  const drawn = { finding, file: picture.file, frame: picture.frame, box: [0, 0, 0, 0] };
  const before = pane.marks.boxes;
  return {
    move(event) {
      const [x2, y2] = pane.pointOf(event);
      const box = [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1)];
      drawn.box = box.map((value, axis) => Number((value / size[axis % 2]).toFixed(4)));
      pane.marks.boxes = [...before, drawn];
    },
    end() {
      const shortest = Math.min(drawn.box[2] * size[0], drawn.box[3] * size[1]) * pane.matrix.a;
      done(shortest >= MIN_BOX_PIXELS ? drawn : null);
    },
  };
}

/** Finds the end of a measured line that is under the pointer. */
function gripAt(pane, event) {
  if (!pane.marks.showsAnatomy || pane.series.isOther) return null;
  const point = pane.pointOf(event);
  for (const measurement of pane.marks.measurements.filter(isOn(pane.shown.picture))) {
    for (const line of measurement.lines.length > 1 ? measurement.lines : []) {
      const end = [0, 2].find((at) => lengthOf([line[at], line[at + 1], ...point]) * pane.matrix.a < GRIP_PIXELS);
      if (end !== undefined) return { measurement, line, end };
    }
  }
  return null;
}

/** A ratio is of its shorter lines to its longest. A line keeps its direction: it is a width, and not a diagonal. */
function lineDrag(pane, { measurement, line, end }, remeasured) {
  const { lines } = measurement;
  const whole = lines.toSorted((a, b) => lengthOf(b) - lengthOf(a))[0];
  const along = Math.abs(line[2] - line[0]) >= Math.abs(line[3] - line[1]) ? 0 : 1;
  return {
    move(event) {
      const point = pane.pointOf(event).map(Math.round);
      if (point[along] === line[2 - end + along]) return;
      line[end + along] = point[along];
      line[1 - along] = point[1 - along];
      line[3 - along] = point[1 - along];
      const parts = lines.reduce((sum, one) => sum + (one === whole ? 0 : lengthOf(one)), 0);
      measurement.value = Number((parts / lengthOf(whole)).toFixed(3));
    },
    end: () => remeasured(measurement),
  };
}
