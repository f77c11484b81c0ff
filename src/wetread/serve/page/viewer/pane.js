// One image on screen, with its zoom and window. Its label is set with its pixels, so the two always agree.

import { element } from "../dom.js";
import { loadPicture, loadValues, windowed } from "./images.js";
import { drawMarks, drawRuler, rulerText } from "./marks.js";

const SIDES = [1024, 2048, 8192];
const SLICES_AHEAD = [1, 2, 3, 4, -1, -2];
const UNTOUCHED = { zoom: 1, x: 0, y: 0, window: null, preset: "", isInverted: false };

/** The size at which to fetch a picture that will span this many CSS pixels. */
export const sideFor = (pixels) => SIDES.find((side) => side >= pixels * devicePixelRatio) ?? SIDES.at(-1);

export class Pane {
  series = null;
  number = 0;
  /** What is on screen, which trails `number` while a picture loads. */
  shown = null;
  view = { ...UNTOUCHED };
  ruler = null;
  #request = 0;
  #layer = null;

  constructor(marks, onChange) {
    Object.assign(this, { marks, onChange });
    this.canvas = element("canvas", { role: "img" });
    [this.label, this.details, this.message] = ["label", "details", "message"].map((className) =>
      element("span", { className }),
    );
    this.root = element("div", { className: "pane" }, this.canvas, this.label, this.details, this.message);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  /** Clears the pane at once, and resolves to whether the picture could be shown. */
  open(series, number = 0) {
    Object.assign(this, { series, number, shown: null, ruler: null, view: { ...UNTOUCHED } });
    this.#request++;
    this.root.classList.toggle("other", Boolean(series?.isOther));
    this.message.textContent = series?.pictures.length ? "Loading…" : "There is no image to show.";
    this.draw();
    return this.show(number);
  }

  async show(number = this.number) {
    const { series } = this;
    const picture = series?.pictures[number];
    if (!picture) return false;
    if (number !== this.number) {
      this.ruler = null;
      if (!picture.is_slice) this.view = { ...UNTOUCHED }; // Another film has other values.
    }
    this.number = number;
    const request = ++this.#request;
    try {
      const loaded = await this.#load(number);
      if (request !== this.#request) return false;
      this.shown = { ...loaded, number, picture };
      this.message.textContent = "";
    } catch (error) {
      if (request !== this.#request) return false;
      this.shown = null;
      this.message.textContent = `The image cannot be shown. ${error.message}`;
    }
    this.draw();
    for (const by of picture.is_slice ? SLICES_AHEAD : []) {
      if (series.pictures[number + by]) this.#load(number + by).catch(() => {});
    }
    return this.shown !== null;
  }

  async #load(number) {
    const side = this.#side();
    const [loaded, values] = await Promise.all([
      loadPicture(this.series, number, side),
      this.view.window && loadValues(this.series, number, side).catch(unlessColour),
    ]);
    return { ...loaded, values, side };
  }

  #side() {
    const fitted = Math.max(this.canvas.clientWidth, this.canvas.clientHeight);
    const isWhole = this.shown && this.shown.side >= Math.max(...this.shown.size);
    return isWhole ? this.shown.side : sideFor(fitted * this.view.zoom);
  }

  /** The transform from source pixels to CSS pixels. */
  get matrix() {
    const { clientWidth, clientHeight } = this.canvas;
    const { size, aspect } = this.shown;
    const scale = Math.min(clientWidth / size[0], clientHeight / (size[1] * aspect)) * this.view.zoom;
    return new DOMMatrix()
      .translate(clientWidth / 2 + this.view.x, clientHeight / 2 + this.view.y)
      .scale(scale, scale * aspect)
      .translate(-size[0] / 2, -size[1] / 2);
  }

  /** Where a pointer is, in source pixels within the image. */
  pointOf({ offsetX, offsetY }) {
    const { x, y } = this.matrix.inverse().transformPoint({ x: offsetX, y: offsetY });
    return [x, y].map((value, axis) => Math.min(this.shown.size[axis], Math.max(0, value)));
  }

  draw() {
    const { canvas, shown, view } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.label.textContent = shown ? this.series.label : "";
    this.details.textContent = shown ? this.#description() : "";
    canvas.ariaLabel = `${this.label.textContent} ${this.details.textContent}`;
    this.onChange();
    if (!shown || !canvas.width) return;
    const pen = canvas.getContext("2d");
    const { matrix } = this;
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(matrix));
    pen.imageSmoothingQuality = "high";
    pen.drawImage(this.#pixels(), 0, 0, ...shown.size);
    if (view.isInverted) {
      Object.assign(pen, { globalCompositeOperation: "difference", fillStyle: "#fff" });
      pen.fillRect(0, 0, ...shown.size);
      pen.globalCompositeOperation = "source-over";
    }
    if (!this.series.isOther) drawMarks(pen, this.marks, shown, 1 / matrix.a);
    if (this.ruler) drawRuler(pen, this.ruler, shown.spacing, 1 / matrix.a);
  }

  #pixels() {
    const { values, bitmap } = this.shown;
    const { window } = this.view;
    if (!values || !window) return bitmap;
    if (this.#layer?.values !== values || this.#layer.window !== window) {
      this.#layer = { values, window, canvas: windowed(values, window) };
    }
    return this.#layer.canvas;
  }

  #description() {
    const { number, picture, values, spacing } = this.shown;
    const { window } = this.view;
    const rounded = (value) => Number(value.toPrecision(4));
    const parts = [
      this.series.pictures.length > 1 && `${number + 1} / ${this.series.pictures.length}`,
      picture.view,
      picture.file.split("/").pop(),
      window && values && `W ${rounded(window.width)} L ${rounded(window.center)}`,
      this.view.isInverted && "inverted",
      this.ruler && rulerText(this.ruler, spacing),
    ];
    return parts.filter(Boolean).join(" · ");
  }

  /** Zooms about a point, given from the centre in CSS pixels. */
  zoom(factor, x = 0, y = 0) {
    const { view } = this;
    const grown = Math.min(16, Math.max(0.5, view.zoom * factor)) / view.zoom;
    Object.assign(view, { zoom: view.zoom * grown, x: x + (view.x - x) * grown, y: y + (view.y - y) * grown });
    this.draw();
    if (this.shown && this.#side() > this.shown.side) this.show();
  }

  /** Narrows the window by a share of its width, and brightens the image by another. */
  async adjustWindow(contrast, brightness) {
    const { shown, view } = this;
    if (!shown) return;
    shown.values ??= await loadValues(this.series, shown.number, shown.side);
    const { black, white } = shown.values;
    const { center, width } = view.window ?? { center: (black + white) / 2, width: Math.abs(white - black) || 1 };
    const shift = brightness * width * (black > white ? -1 : 1);
    Object.assign(view, { preset: "", window: { center: center - shift, width: width * Math.exp(-contrast) } });
    this.draw();
  }

  /** Takes "" for the automatic window, "full-range", or one of the picture's own presets. */
  async setPreset(preset) {
    const { shown, view } = this;
    if (!shown) return;
    if (preset) shown.values ??= await loadValues(this.series, shown.number, shown.side);
    const { lowest, highest } = shown.values ?? {};
    const [center, width] = shown.presets[preset] ?? [(lowest + highest) / 2, highest - lowest || 1];
    Object.assign(view, { preset, window: preset ? { center, width } : null });
    this.draw();
  }

  reset() {
    Object.assign(this, { view: { ...UNTOUCHED }, ruler: null });
    this.draw();
  }
}

function unlessColour(error) {
  if (error.status !== 404) throw error;
}
