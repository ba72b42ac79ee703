// Confirms a file without leaving the page.

import { byId, page, refresh } from "./live.js";

function noAnswer() {
  const notice = document.createElement("p");
  notice.className = "notice bad";
  notice.setAttribute("role", "alert");
  notice.textContent = "The service did not answer. If the file stays in the list, confirm it again.";
  return notice;
}

// The second click of a double click would land on the file that has moved up.
byId("files").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

byId("files").addEventListener("submit", async (event) => {
  event.preventDefault();
  const item = event.target.closest("li");
  const next = (item.nextElementSibling ?? item.previousElementSibling)?.dataset.key;
  const answer = await refresh(event.target);
  if (page.ended) return;
  const notice = answer?.querySelector("#notice > *") ?? noAnswer();
  byId("notice").replaceChildren(notice);
  if (!notice.matches(".good")) notice.scrollIntoView({ block: "nearest" });
  // The button has gone with its file, and a keyboard should not have to start from the top.
  if (!item.isConnected) (byId("files").querySelector(`[data-key="${next}"] a`) ?? byId("title")).focus();
});
