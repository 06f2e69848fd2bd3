const $ = (selector) => document.querySelector(selector);
const form = $("form");

function showFields() {
  const lists = (names) => names.split(" ").includes(form.analysis.value);
  for (const element of form.querySelectorAll("[data-for]")) {
    element.hidden = !lists(element.dataset.for);
    if (element.control) element.control.disabled = element.hidden;
  }
  for (const input of form.querySelectorAll("[data-required-by]")) {
    input.required = lists(input.dataset.requiredBy);
  }
}

function showProgress(text, share) {
  $("#status").textContent = text;
  if (share === undefined) $("progress").removeAttribute("value");
  else $("progress").value = share;
}

function detailsOf(problem) {
  return (problem.errors || [problem]).map((error) => error.detail).join("\n");
}

function problemText(request) {
  try {
    return detailsOf(JSON.parse(request.responseText));
  } catch {
    return `The service answered ${request.status} ${request.statusText}.`;
  }
}

// XMLHttpRequest, since fetch does not report the progress of an upload.
function call(method, path, body, responseType = "text") {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, form.dataset.root + path);
    request.responseType = responseType;
    if (form.key) request.setRequestHeader("Authorization", `Bearer ${form.key.value.trim()}`);
    if (body) {
      request.setRequestHeader("Prefer", "respond-async");
      request.upload.onprogress = (event) => showProgress("Uploading", event.loaded / event.total);
    }
    request.onload = () =>
      request.status < 300 ? resolve(request.response) : reject(new Error(problemText(request)));
    request.onerror = () => reject(new Error("The service cannot be reached, or refused the upload."));
    request.send(body);
  });
}

async function run() {
  const analysis = form.analysis.value;
  const formats = $("[name=analysis]:checked").dataset.formats.split(" ");
  const files = new FormData();
  const options = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File) value.name && files.append(name, value);
    else if (name !== "analysis" && name !== "key") {
      for (const line of value.split(/\r?\n/)) line && options.append(name, line);
    }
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
    if (job.error) throw new Error(detailsOf(job.error));
    for (const format of ["json", "html", "csv", "skops"]) {
      const link = $(`#save-${format}`);
      let content = formats.includes(format) && call("GET", `${path}/result?format=${format}`, null, "blob");
      if (content && format === "skops") content = content.catch(() => null); // none is recommended
      content = await content;
      link.hidden = !content;
      if (!content) continue;
      URL.revokeObjectURL(link.href);
      link.href = URL.createObjectURL(content);
      link.download = `${analysis}.${format}`;
      if (format === "html") $("iframe").srcdoc = await content.text();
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
