// Requests to the server, with its token.

import { ask, element, paragraph } from "./dom.js";

let askingForToken = null;

async function askForToken() {
  const field = element("input", { type: "password", ariaLabel: "Token" });
  const complaint = sessionStorage.token && paragraph("That token is wrong.", "warning");
  await ask("This server needs its token", [complaint, field], ["Continue"]);
  sessionStorage.token = field.value.trim().replace(/[^ -~]/g, "?");
  askingForToken = null;
}

const failure = (message, status) => Object.assign(new Error(message), { status, isExpected: true });

function noAnswer() {
  throw failure("The server does not answer.", 0);
}

/** Resolves to a successful response. Any other outcome is an error with a `status`, which is 0 for no answer. */
export async function request(path, options = {}) {
  const { json, ...others } = options;
  const token = sessionStorage.token;
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  if (json) Object.assign(headers, { "content-type": "application/json" });
  const response = await fetch(path, { headers, body: json && JSON.stringify(json), ...others }).catch(noAnswer);
  if (response.status === 401) {
    if (token === sessionStorage.token) askingForToken ??= askForToken();
    await askingForToken;
    return request(path, options);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}` }));
  const message = typeof detail === "string" ? detail : detail[0].msg;
  throw failure(`${message[0].toUpperCase()}${message.slice(1)}.`, response.status);
}

export const getJson = async (path, options) => (await request(path, options)).json().catch(noAnswer);
export const getBlob = async (path) => (await request(path)).blob().catch(noAnswer);
export const post = (path, json) => getJson(path, { method: "POST", json });
