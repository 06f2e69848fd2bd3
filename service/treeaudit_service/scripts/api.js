// Requests to the service, and waiting out its absence.

import { $ } from "./dom.js";

const NO_ANSWER = 0;
export const PASSING = [NO_ANSWER, 408, 429, 502, 503, 504];
const LONGEST_PAUSE_SECONDS = 5;

/** The service's problem details, or the page's own in that shape. `field` names a form field. */
export class Problem extends Error {
  constructor(details) {
    super(details.detail);
    Object.assign(this, details);
  }

  get isUnanswered() {
    return this.status === NO_ANSWER;
  }
}

async function problemOf(request) {
  const { response, status, statusText } = request;
  const details = await response.text().then(JSON.parse).catch(() => null);
  const id = request.getResponseHeader("X-Request-ID");
  if (details?.code === "internal_error") details.detail += ` It is ${id}.`;
  const detail = `The service answered ${status} ${statusText}`.trim() + "."; // a proxy's own page
  return new Problem({ detail, ...details, status, field: status === 401 ? "key" : undefined });
}

function authorize(request) {
  const key = $("#key")?.value.trim();
  if (key === undefined) return;
  if (!/^[ -~]+$/.test(key)) {
    const detail = key ? "The API key has a character that no key has." : "Enter the API key.";
    throw new Problem({ status: 401, detail, field: "key" });
  }
  request.setRequestHeader("Authorization", `Bearer ${key}`);
}

/** Resolves to a Blob. It uses XMLHttpRequest, since fetch does not report an upload's progress. */
export function call(method, path, { body, headers = {}, signal, onUpload, seconds = 0 } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, $("#request").dataset.root + path);
    request.responseType = "blob";
    request.timeout = seconds * 1000;
    authorize(request);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    let isSent = false; // once the body is sent, only the answer tells which job to cancel
    if (onUpload) {
      request.upload.onprogress = (event) => onUpload(event.loaded / event.total);
      request.upload.onload = () => (isSent = true);
    }
    const abort = () => isSent || request.abort();
    signal?.addEventListener("abort", abort);
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    request.onabort = () => signal?.aborted && reject(signal.reason);
    request.onload = () =>
      request.status < 300 ? resolve(request.response) : problemOf(request).then(reject);
    request.onerror = request.ontimeout = () =>
      reject(new Problem({ status: NO_ANSWER, detail: "The service cannot be reached." }));
    request.send(body);
  });
}

export async function callForJson(method, path, options) {
  return JSON.parse(await (await call(method, path, options)).text());
}

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

/** Repeats `attempt` for as long as it fails in a way that passes, such as a restart. */
export async function retrying(attempt, onWait, { signal, statuses = PASSING } = {}) {
  for (let seconds = 0.5; ; seconds = Math.min(seconds * 2, LONGEST_PAUSE_SECONDS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!statuses.includes(error.status)) throw error;
      onWait(`${error.isUnanswered ? error.detail : "The service is not ready."} Trying again…`);
    }
    await pause(seconds);
    signal?.throwIfAborted();
  }
}
