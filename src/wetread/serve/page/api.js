import { ask, element } from "./dom.js";

let askingForToken = null;

async function askForToken() {
  const field = element("input", { type: "password", ariaLabel: "Token", autofocus: true });
  await ask("This server needs its token", [field], ["Continue"]);
  sessionStorage.token = field.value.trim().replace(/[^ -~]/g, "");
  askingForToken = null;
}

export async function request(path, { method = "GET", json, body } = {}) {
  const headers = sessionStorage.token ? { authorization: `Bearer ${sessionStorage.token}` } : {};
  if (json) headers["content-type"] = "application/json";
  const response = await fetch(path, { method, headers, body: json ? JSON.stringify(json) : body }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) {
    await (askingForToken ??= askForToken());
    return request(path, { method, json, body });
  }
  if (!response.ok) {
    const { detail } = await response.json();
    throw Object.assign(new Error(typeof detail === "string" ? detail : detail[0].msg), { status: response.status });
  }
  return response;
}

export const getJson = async (path, options) => (await request(path, options)).json();
export const getBlob = async (path) => (await request(path)).blob();
