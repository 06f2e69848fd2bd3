// The choice of analysis, and its options.

import { $, all } from "./dom.js";
import { recall, remember } from "./memory.js";

const form = $("#request");
const controls = all("[data-option]");
const inUse = () => controls.filter((control) => !control.closest(".field").hidden);

export const analysis = () => form.elements.analysis.value;
export const listsAnalysis = (names) => names.split(" ").includes(analysis());

/** The field of an option, a part or the key, if the chosen analysis has one by this name. */
export function fieldNamed(name) {
  return all(".field").find((field) => field.dataset.name === name && !field.hidden);
}

export function formatsOf(name) {
  return $(`[name=analysis][value=${name}]`).dataset.formats.split(" ");
}

/** The options that were filled in. The service supplies the defaults of the rest. */
export function query() {
  const pairs = inUse().flatMap(({ name, value }) =>
    value.split("\n").filter((line) => line.trim()).map((line) => [name, line]),
  );
  return new URLSearchParams(pairs);
}

/** Options that are left out go back to their defaults. */
export function setOptions(values) {
  for (const control of controls) control.value = values[control.name] ?? "";
  refresh();
}

function refresh() {
  for (const one of all("[data-for]")) one.hidden = !listsAnalysis(one.dataset.for);
  const folded = inUse().filter((control) => control.value && control.closest("#options"));
  const labels = folded.map((control) => control.closest(".field").dataset.label);
  $("#changed").textContent = labels.length ? `· set: ${labels.join(", ")}` : "";
  const filled = controls.filter(({ value }) => value).map(({ name, value }) => [name, value]);
  remember("form", { analysis: analysis(), options: Object.fromEntries(filled) });
}

// The form has autocomplete off, or after Back the browser would restore it behind this script.
export function startForm() {
  const saved = recall("form");
  if (saved) form.elements.analysis.value = saved.analysis;
  setOptions(saved?.options ?? {});
  form.addEventListener("input", refresh);
  $("#defaults").addEventListener("click", () => setOptions({}));
}
