// Confirms a file without leaving the page.

import { byId, page, refresh } from "./live.js";

byId("files").addEventListener("submit", async (event) => {
  event.preventDefault();
  const item = event.target.closest("li");
  const next = (item.nextElementSibling ?? item.previousElementSibling)?.dataset.key;
  const answer = await refresh(event.target);
  if (page.ended) return;
  const notice = answer?.querySelector("#notice > *") ?? Object.assign(document.createElement("p"), {
    className: "notice bad",
    role: "alert",
    textContent: "The service did not answer. If the file stays in the list, confirm it again.",
  });
  byId("notice").replaceChildren(notice);
  if (!notice.matches(".good")) notice.scrollIntoView({ block: "nearest" });
  // The button has gone with its file, and a keyboard should not have to start from the top.
  if (!item.isConnected) (byId("files").querySelector(`[data-key="${next}"] a`) ?? byId("title")).focus();
});
