// Fetching a picture as a JPEG or as its real values, and turning values into grey levels.

import { request } from "../api.js";

const MAX_CACHED_BYTES = 512 * 2 ** 20;
const cache = new Map();

function cached(url, decode) {
  const entry = cache.get(url) ?? { bytes: 0 };
  entry.loading ??= request(url)
    .then(decode)
    .then((loaded) => {
      entry.bytes = loaded.bytes;
      evict();
      return loaded;
    });
  entry.loading.catch(() => cache.delete(url));
  cache.delete(url); // A Map keeps the order of insertion, so this makes it the most recently used.
  cache.set(url, entry);
  return entry.loading;
}

function evict() {
  let total = [...cache.values()].reduce((sum, entry) => sum + entry.bytes, 0);
  for (const [url, entry] of cache) {
    if (total <= MAX_CACHED_BYTES) return;
    total -= entry.bytes;
    cache.delete(url);
  }
}

/** A `series` is `{ path, revision, pictures, label }`: the pictures of one study, and whose they are. */
const urlOf = ({ path, revision }, number, suffix, side) =>
  `${path}/pictures/${number}${suffix}?side=${side}${revision ? `&revision=${revision}` : ""}`;

export const loadPicture = (series, number, side) =>
  cached(urlOf(series, number, "", side), async (response) => {
    const bitmap = await createImageBitmap(await response.blob());
    const size = response.headers.get("x-source-size").split(" ").map(Number);
    return { ...JSON.parse(response.headers.get("x-picture")), size, bitmap, bytes: 4 * bitmap.width * bitmap.height };
  });

export const loadValues = (series, number, side) =>
  cached(urlOf(series, number, "/values", side), async (response) => {
    const planes = new Uint8Array(await response.arrayBuffer());
    const levels = new Uint16Array(planes.length / 2);
    for (let i = 0; i < levels.length; i++) levels[i] = (planes[i] << 8) | planes[levels.length + i];
    return { ...JSON.parse(response.headers.get("x-values")), levels, bytes: planes.length };
  });

/** Draws values through a window. An image whose low values are white, as in MONOCHROME1, stays so. */
export function windowed({ size, levels, lowest, step, black, white }, { center, width }) {
  const greys = new Uint32Array(2 ** 16);
  const slope = (black > white ? -255 : 255) / width;
  for (let level = 0; level < greys.length; level++) {
    const grey = Math.min(255, Math.max(0, Math.round(127.5 + (lowest + level * step - center) * slope)));
    greys[level] = 0xff000000 | (grey * 0x010101);
  }
  const image = new ImageData(...size);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < levels.length; i++) pixels[i] = greys[levels[i]];
  const layer = new OffscreenCanvas(...size);
  layer.getContext("2d").putImageData(image, 0, 0);
  return layer;
}
