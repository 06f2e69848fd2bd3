// Shows a report's page inside this one. A frame would print only what fits in it, so the report
// goes in a shadow root, which keeps the two pages' styles and ids apart.

import { $, element } from "./dom.js";

const root = $("#report").attachShadow({ mode: "open" });
const ownTitle = document.title;
const FLUSH = "body { max-width: none; padding: 0; }";

export function showReport(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  $("#report").hidden = false;
  document.title = page.title; // which also names a printed PDF
  root.replaceChildren(...page.head.querySelectorAll("style"), element("style", {}, FLUSH), page.body);
}

export function clearReport() {
  $("#report").hidden = true;
  document.title = ownTitle;
  root.replaceChildren();
}

// The browser looks for a link's target outside the shadow root only.
root.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const target = root.getElementById(decodeURIComponent(link.hash.slice(1)));
  if (!target) return;
  target.closest("details")?.setAttribute("open", "");
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
});
