// Building elements, messages and questions. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const paragraph = (text, className = "") => element("p", { className }, text);

/** Shows a message in the page's header. An empty one clears it. */
export function say(message, isWarning = false) {
  Object.assign($("status"), { textContent: message, title: message, className: isWarning ? "warning" : "quiet" });
}

export const capitalised = (name) => name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());

export const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Asks in a modal dialog. Resolves to the choice, or to "" for Escape. The first choice should be the safe one. */
export function ask(title, body, choices, className = "") {
  const buttons = choices.map((value) => element("button", { value }, value));
  const form = element(
    "form",
    { method: "dialog" },
    element("h2", {}, title),
    element("div", { className: "body" }, ...body),
    element("div", { className: "bar choices" }, ...buttons),
  );
  const dialog = element("dialog", { className }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (!form.querySelector("input")) buttons[0].focus({ preventScroll: true });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason.isExpected) event.preventDefault();
  say(event.reason.message, true);
});
