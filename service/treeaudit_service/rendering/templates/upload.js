const $ = (selector) => document.querySelector(selector);
const form = $("form");

function showFields() {
  for (const label of form.querySelectorAll("[data-for]")) {
    label.hidden = !label.dataset.for.split(" ").includes(form.analysis.value);
    label.control.disabled = label.hidden;
  }
}

function showProgress(text, share) {
  $("#status").textContent = text;
  if (share === undefined) $("progress").removeAttribute("value");
  else $("progress").value = share;
}

function problemText(request) {
  try {
    const problem = JSON.parse(request.responseText);
    return (problem.errors || [problem]).map((error) => error.detail).join("\n");
  } catch {
    return `The service answered ${request.status} ${request.statusText}.`;
  }
}

// XMLHttpRequest, since fetch does not report the progress of an upload.
function call(method, path, body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, form.dataset.root + path);
    if (form.key) request.setRequestHeader("Authorization", `Bearer ${form.key.value.trim()}`);
    if (body) {
      request.setRequestHeader("Prefer", "respond-async");
      request.upload.onprogress = (event) => showProgress("Uploading", event.loaded / event.total);
    }
    request.onload = () =>
      request.status < 300 ? resolve(request.responseText) : reject(new Error(problemText(request)));
    request.onerror = () => reject(new Error("The service cannot be reached, or refused the upload."));
    request.send(body);
  });
}

async function run() {
  const analysis = form.analysis.value;
  const files = new FormData();
  const options = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File) value.name && files.append(name, value);
    else if (value && name !== "analysis" && name !== "key") options.append(name, value);
  }
  let job = JSON.parse(await call("POST", `/v1/${analysis}?${options}`, files));
  const path = `/v1/jobs/${job.id}`;
  while (job.status === "queued" || job.status === "running") {
    const { done, total } = job.progress;
    if (total > 1) showProgress(`Refit ${done} of ${total}`, done / total);
    else showProgress(job.status === "queued" ? "Waiting for a worker" : "Working");
    await new Promise((resume) => setTimeout(resume, 300));
    job = JSON.parse(await call("GET", path));
  }
  try {
    for (const [format, type] of [["json", "application/json"], ["html", "text/html"]]) {
      const content = await call("GET", `${path}/result?format=${format}`);
      const link = $(`#save-${format}`);
      URL.revokeObjectURL(link.href);
      link.href = URL.createObjectURL(new Blob([content], { type }));
      link.download = `${analysis}.${format}`;
      if (format === "html") $("iframe").srcdoc = content;
    }
  } finally {
    await call("DELETE", path); // the report is here now, so the service need keep nothing
  }
}

form.addEventListener("change", showFields);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  $("#error").hidden = $("#result").hidden = true;
  $("#working").hidden = false;
  $("button").disabled = true;
  try {
    await run();
    $("#result").hidden = false;
    $("#result").scrollIntoView();
  } catch (error) {
    $("#error").textContent = error.message;
    $("#error").hidden = false;
    $("#error").scrollIntoView({ block: "nearest" });
  } finally {
    $("#working").hidden = true;
    $("button").disabled = false;
  }
});
showFields();
