// The bar of actions: Run while the page is idle, and Cancel with the progress while it works.

import { $ } from "./dom.js";

/** Without a share, the bar shows only that something is going on. */
export function showProgress(text, share) {
  if ($("#status").textContent !== text) $("#status").textContent = text;
  if (share === undefined) $("progress").removeAttribute("value");
  else $("progress").value = share;
}

export function showWorking(isWorking) {
  const hadFocus = $("#actions").contains(document.activeElement);
  $("#run").disabled = $("#example").disabled = isWorking;
  $("#cancel").hidden = $("progress").hidden = !isWorking;
  if (hadFocus) $(isWorking ? "#cancel" : "#run").focus({ preventScroll: true });
}
