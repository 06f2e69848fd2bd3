// Fills the form with the service's made-up files, and takes them out before the user's own go in.

import { callForJson, retrying } from "./api.js";
import { $ } from "./dom.js";
import { fileEvents, hasFiles, setParts } from "./files.js";
import { analysis, setOptions } from "./form.js";
import { recall, remember } from "./memory.js";
import { showProgress } from "./progress.js";

let isLoaded = false;

function partOf({ part, name, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return { part, file: new File([bytes], `example-${name}`) };
}

export async function loadExample(signal) {
  showProgress("Making up a table of loans, and fitting models on it");
  const path = `/page/examples/${analysis()}`;
  const ask = () => callForJson("GET", path, { signal });
  const example = await retrying(ask, showProgress, { signal });
  if (hasFiles() && !isLoaded) throw new DOMException("Files were chosen meanwhile.", "AbortError");
  isLoaded = true;
  remember("example", example.options);
  setOptions(example.options);
  setParts(example.files.map(partOf));
}

/** An example's policy or ID column must never be applied to a real model. */
function unload() {
  for (const [name, value] of Object.entries(recall("example") ?? {})) {
    const control = $(`[name=${name}]`);
    if (control.value === value) control.value = "";
  }
  remember("example", null);
  $("#request").dispatchEvent(new Event("input"));
  if (!isLoaded) return;
  isLoaded = false;
  setParts([]);
}

export function startExample() {
  unload();
  fileEvents.addEventListener("choosing", unload);
  fileEvents.addEventListener("change", () => ($("#example").hidden = hasFiles() && !isLoaded));
}
