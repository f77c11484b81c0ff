// Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function say(message, isWarning = false) {
  Object.assign($("status"), { textContent: message, title: message, className: isWarning ? "warning" : "quiet" });
}

export const spoken = (name) => name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());

/** Resolves to the choice that was made, or to "" for Escape. */
export function ask(title, body, choices) {
  const box = $("question-box");
  box.querySelector("h2").textContent = title;
  box.querySelector(".body").replaceChildren(...body);
  box.querySelector(".choices").replaceChildren(...choices.map((value) => element("button", { value }, value)));
  box.returnValue = "";
  box.showModal();
  return new Promise((resolve) => box.addEventListener("close", () => resolve(box.returnValue), { once: true }));
}
