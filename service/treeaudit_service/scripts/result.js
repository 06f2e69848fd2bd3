// A finished job's report, and the buttons that save or delete it. Only its page is fetched unasked.

import { call, retrying } from "./api.js";
import { $, all, element } from "./dom.js";
import { formatsOf } from "./form.js";
import { currentJob, erase, pathOf, setJob } from "./job.js";
import { showProgress } from "./progress.js";
import { clearReport, showReport } from "./report.js";

const EXTENSIONS = { text: "txt" };
const KEEP_DOWNLOAD_MS = 60_000;

function fetchResult(job, query, onWait, signal) {
  const path = `${pathOf(job)}/result?${new URLSearchParams(query)}`;
  return retrying(() => call("GET", path, { signal }), onWait, { signal });
}

function say(text, isError = false) {
  $("#save-status").textContent = text.replaceAll("`", "");
  $("#save-status").classList.toggle("fail", isError);
}

/** Runs a button's action once at a time, and shows beside the button why it failed. */
function onPress(button, action) {
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await action().catch((error) => say(error.message, true));
    button.ariaBusy = null;
  });
}

async function save(format) {
  const job = currentJob();
  const candidate = format === "skops" ? $("#candidate").value.trim() : "";
  const kind = candidate ? `candidate-${candidate}` : job.analysis;
  const download = `${job.subject}-${kind}.${EXTENSIONS[format] ?? format}`;
  say(`Fetching ${download}…`);
  const content = await fetchResult(job, { format, ...(candidate && { candidate }) }, say);
  const href = URL.createObjectURL(content);
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_DOWNLOAD_MS);
  say("");
}

async function deleteReport() {
  await erase(currentJob());
  setJob(null);
  hideResult();
  showProgress("The report is deleted from the service.");
  $("#run").focus();
}

export function hideResult() {
  $("#result").hidden = true;
  clearReport();
}

function showTools(formats, expiresAt) {
  for (const button of all("[data-format]")) button.hidden = !formats.includes(button.dataset.format);
  $("#candidates").hidden = $("#save-skops").hidden;
  $("#candidate").value = "";
  const until = new Date(expiresAt).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
  $("#kept").textContent = `The service keeps this report until your next run, or ${until} at the latest.`;
  say("");
  $("#result").hidden = false;
}

export async function showResult(state, signal) {
  const job = currentJob();
  const formats = formatsOf(job.analysis);
  showProgress("Fetching the report");
  try {
    const page = await fetchResult(job, { format: "html" }, showProgress, signal);
    showReport(await page.text());
    setJob({ ...job, wasShown: true });
  } catch (error) {
    if (error.detail) error.detail += " The report is kept: reload to try again, or save it below.";
    throw error;
  } finally {
    showTools(formats, state.expires_at); // the other formats may work where the page does not
  }
  $("#result").focus({ preventScroll: true });
  $("#result").scrollIntoView();
}

export function startResult() {
  for (const button of all("[data-format]")) onPress(button, () => save(button.dataset.format));
  onPress($("#delete"), deleteReport);
  $("#print").addEventListener("click", () => print());
}
