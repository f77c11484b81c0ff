// Files and folders, chosen or dropped. They go in parts, and are listed only once all have arrived.

import { post, request } from "./api.js";
import { $, ask, counted, paragraph } from "./dom.js";

const FILES_PER_PART = 100;
const BYTES_PER_PART = 32 * 2 ** 20;
const MAX_PROBLEMS_LISTED = 200;
let uploadsUnderWay = 0;

async function filesUnder(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((...ends) => reader.readEntries(...ends));
    if (!entries.length) return files;
    files.push(...(await Promise.all(entries.map(filesUnder))).flat());
  }
}

function* parts(files, maxBytes) {
  let part = [];
  let bytes = 0;
  for (const pair of files) {
    if (part.length && (part.length === FILES_PER_PART || bytes + pair[1].size > maxBytes)) {
      yield part;
      part = [];
      bytes = 0;
    }
    part.push(pair);
    bytes += pair[1].size;
  }
  if (part.length) yield part;
}

function showProgress(text) {
  Object.assign($("upload-status"), { textContent: text, hidden: !text });
}

async function sendParts(path, files, limit) {
  let sent = 0;
  for (const part of parts(files, Math.min(BYTES_PER_PART, limit / 2))) {
    showProgress(`Sending ${sent + part.length} of ${counted(files.length, "file", "files")}…`);
    const body = new FormData();
    for (const [name, file] of part) body.append("files", file, name);
    await request(path, { method: "PUT", body });
    sent += part.length;
  }
}

async function upload(named, limit) {
  const files = named.filter(([name]) => !/(^|\/)\./.test(name));
  if (!files.length) return;
  const tooLarge = files.find(([, file]) => file.size > limit);
  if (tooLarge) return ask("Nothing was added", [paragraph(`${tooLarge[0]} is past the upload limit.`)], ["Close"]);
  const path = `/api/uploads/${await post("/api/uploads")}`;
  uploadsUnderWay++;
  try {
    await sendParts(path, files, limit);
    showProgress("Reading…");
    await report(await post(`${path}/finish`));
  } catch (error) {
    showProgress("");
    request(path, { method: "DELETE" }).catch(() => {});
    await ask(
      "The upload stopped",
      [paragraph(`${error.message} Add the files again: none is taken twice.`)],
      ["Close"],
    );
  } finally {
    uploadsUnderWay--;
  }
}

function report(studies) {
  showProgress(`Added ${counted(studies.filter((study) => study.key).length, "study", "studies")}.`);
  document.dispatchEvent(new Event("worklist-changed"));
  const problems = studies.flatMap(({ id, key, reason, unreadable }) => (key ? unreadable : [`${id}: ${reason}`]));
  const listed = problems.slice(0, MAX_PROBLEMS_LISTED).map((text) => paragraph(text));
  if (problems.length) ask(`${problems.length} could not be read`, listed, ["Close"]);
}

/** `limit` is the largest request that the server takes, in bytes. */
export function acceptFiles(limit) {
  for (const name of ["files", "folder"]) {
    const field = $(name);
    $(`add-${name}`).onclick = () => field.click();
    field.onchange = () => {
      const files = [...field.files].map((file) => [file.webkitRelativePath || file.name, file]);
      field.value = "";
      return upload(files, limit);
    };
  }
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", kind === "dragover");
    });
  }
  addEventListener("drop", async ({ dataTransfer }) => {
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    const entries = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    await upload((await Promise.all(entries.map(filesUnder))).flat(), limit);
  });
  addEventListener("beforeunload", (event) => uploadsUnderWay && event.preventDefault());
}
