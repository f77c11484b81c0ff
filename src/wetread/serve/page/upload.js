// Files and folders, chosen or dropped, sent in parts that stay under the server's limit.

import { getJson } from "./api.js";
import { $, ask, element, say } from "./dom.js";

const FILES_PER_PART = 100, BYTES_PER_PART = 64 * 2 ** 20;

async function* filesUnder(entry) {
  if (entry.isFile) yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
  const reader = entry.createReader?.();
  for (let entries; reader && (entries = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of entries) yield* filesUnder(inner);
  }
}

function* parts(files, mostBytes) {
  let part = [], bytes = 0;
  for (const pair of files) {
    if (part.length && (part.length === FILES_PER_PART || bytes + pair[1].size > mostBytes)) {
      yield part;
      [part, bytes] = [[], 0];
    }
    part.push(pair);
    bytes += pair[1].size;
  }
  if (part.length) yield part;
}

async function send(named, limit) {
  const files = named.filter(([name]) => !/(^|\/)\./.test(name));
  const problems = files.filter(([, file]) => file.size > limit).map(([name]) => `${name}: past the upload limit`);
  const added = new Set();
  let sent = 0;
  for (const part of parts(files.filter(([, file]) => file.size <= limit), Math.min(BYTES_PER_PART, limit / 2))) {
    say(`Reading ${sent + part.length} of ${files.length} files…`);
    const body = new FormData();
    part.forEach(([name, file]) => body.append("files", file, name));
    const studies = await getJson("/api/studies", { method: "POST", body }).catch((error) =>
      part.map(([id]) => ({ id, reason: error.message })),
    );
    studies.forEach(({ id, key, reason }) => (key ? added.add(key) : problems.push(`${id}: ${reason}`)));
    sent += part.length;
    document.dispatchEvent(new Event("worklist-changed"));
  }
  say(`Added ${added.size} ${added.size === 1 ? "study" : "studies"}.`);
  if (problems.length) await ask(`${problems.length} not added`, problems.slice(0, 200).map((text) => element("p", {}, text)), ["Close"]);
}

export function acceptFiles(limit) {
  for (const [button, field] of [[$("add-files"), $("files")], [$("add-folder"), $("folder")]]) {
    button.onclick = () => field.click();
    field.onchange = () => send([...field.files].map((file) => [file.webkitRelativePath || file.name, file]), limit).finally(() => (field.value = ""));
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
    const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile()), files = [];
    for (const one of dropped) files.push(...(one instanceof File ? [[one.name, one]] : await Array.fromAsync(filesUnder(one))));
    if (files.length) await send(files, limit);
  });
}
