// Sends the chosen files one after the other, in their order, and shows how far each has come.

import { announce, byId, endSession, expectNews, finish, page, refresh, request } from "./live.js";

const form = byId("send");
const picker = form.elements.file;
const maxSize = Number(form.dataset.maxSize);

/** The files on the page. Each is "chosen", then "queued", then "sending", and at last "ended". */
const uploads = new Set();
const uploadsThatAre = (...states) => [...uploads].filter((upload) => states.includes(upload.state));

page.working = () => uploadsThatAre("queued", "sending").length > 0;
// Only this page knows of a file that was refused, and its sender may be away until the session has ended.
page.hasUnsent = () => uploads.size > 0;

const notSent = (text) => ({ tone: "bad", label: "Not sent", text });
const doubtful = "May not have arrived";
const unsure = (why) => ({
  tone: "warn",
  label: doubtful,
  text: `${why} Sending the very same file again, under the same name and kind, is safe: it counts only once.`,
  retry: true,
});
const countFiles = (count) => (count === 1 ? "1 file" : `${count} files`);

function formatSize(bytes) {
  if (bytes < 1000) return bytes === 1 ? "1 byte" : `${bytes} bytes`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  const round = bytes > maxSize ? Math.ceil : Math.floor; // or a file that is too large would look like the limit
  return `${round(bytes / (1000 ** power / 10)) / 10} ${" kMGT"[power]}B`;
}

class Upload {
  constructor(file, isFolder) {
    this.file = file;
    this.isFolder = isFolder;
    this.name = file.name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "");
    this.item = byId("queued").content.firstElementChild.cloneNode(true);
    this.part("bdi").textContent = this.name;
    this.part("progress").setAttribute("aria-label", this.name);
    this.part(".retry").setAttribute("aria-label", `Try again: ${this.name}`);
    this.part(".retry").onclick = () => {
      this.queue(this.kind); // under another kind it would be another message
      this.part(".remove").focus();
      sendQueued();
    };
    this.part(".remove").onclick = (event) => {
      if (event.detail > 1) return; // a double click's second would hit the file that has moved up
      if (this.state === "sending") this.xhr.abort();
      else this.remove();
    };
    uploads.add(this);
    byId("queue").append(this.item);
    if (isFolder) this.end(notSent("This is a folder. Open it, and choose the files in it."));
    else if (file.size > maxSize) this.end(notSent(form.dataset.tooLarge));
    else this.show("chosen", { tone: "plain", label: "Not sent yet" });
  }

  part(selector) {
    return this.item.querySelector(selector);
  }

  show(state, { tone, label, text = "", retry = false }) {
    this.state = state;
    this.part(".badge").className = `badge ${tone}`;
    this.part(".badge").textContent = label;
    this.part(".facts").textContent = [this.kind, !this.isFolder && formatSize(this.file.size)].filter(Boolean).join(" · ");
    this.part(".text").textContent = text;
    this.part("progress").hidden = state !== "sending";
    this.part(".retry").hidden = !retry;
    const remove = this.part(".remove");
    remove.textContent = { sending: "Stop", ended: "Dismiss" }[state] ?? "Remove";
    remove.setAttribute("aria-label", `${remove.textContent}: ${this.name}`);
  }

  remove() {
    if (this.item.contains(document.activeElement)) picker.focus();
    this.item.remove();
    uploads.delete(this);
    showState();
  }

  queue(kind) {
    this.kind = kind;
    this.show("queued", { tone: "plain", label: "Waiting its turn" });
  }

  end(result) {
    // The refusal of a second try says nothing of a first that got no answer.
    if (this.inDoubt && result.tone === "bad") {
      result = { ...result, tone: "warn", label: doubtful, text: `${result.text} The earlier try may have arrived: look for it among the sent files.` };
    }
    this.inDoubt = result.label === doubtful;
    this.show("ended", result);
  }

  /** Returns the portal's result, or one for its silence. It is null if the session has ended. */
  async send() {
    const xhr = (this.xhr = request("POST", `${page.root}/upload`));
    xhr.responseType = "json";
    xhr.setRequestHeader("Portal-File-Name", encodeURIComponent(this.file.name));
    xhr.setRequestHeader("Portal-File-Kind", encodeURIComponent(this.kind));
    let silence = "The connection broke off, or the file could not be read.";
    xhr.onabort = () => (silence = "You have stopped it.");
    xhr.upload.onprogress = ({ loaded, total }) => this.showProgress(total > 0 ? loaded / total : 1);
    this.showProgress(0);
    await finish(xhr, this.file);
    if (xhr.response?.label) return xhr.response;
    if (xhr.status === 401 || xhr.status === 409) return null;
    if (xhr.status === 413) return notSent("It is too large for a server on the way. Please tell your contact.");
    return unsure(xhr.status === 0 ? silence : "The service had a fault.");
  }

  showProgress(share) {
    this.show("sending", { tone: "busy", label: share < 1 ? `Sending: ${Math.floor(share * 100)}%` : "Almost there" });
    this.part("progress").value = share;
  }
}

/** How many files have arrived since the page was last at rest. */
let arrived = 0;
let sending = false;

const chosenKind = () => form.elements.kind?.value || form.elements.other_kind?.value.trim();

function choose(files, folders = new Set()) {
  if (page.ended) return;
  if (!sending) arrived = 0;
  for (const file of files) {
    const same = ({ file: other }) => other.name === file.name && other.size === file.size && other.lastModified === file.lastModified;
    if (!uploadsThatAre("chosen").some(same)) new Upload(file, folders.has(file.name));
  }
  showState();
  announce(`${countFiles(uploadsThatAre("chosen").length)} ready to send.`);
}

/** Returns the tone and the text of what is said below the files. To have arrived is no success yet. */
function summary() {
  if (sending) return ["busy", "Sending. Keep this page open until all files have gone."];
  const news = arrived > 0 ? `${countFiles(arrived)} ${arrived === 1 ? "has" : "have"} arrived. ` : "";
  const noted = uploadsThatAre("ended").length;
  if (noted > 0) return ["warn", `${news}${countFiles(noted)} ${noted === 1 ? "needs" : "need"} your attention.`];
  return ["busy", news && `${news}The list below shows what happens next.`];
}

function showState() {
  const chosen = uploadsThatAre("chosen").length;
  byId("start").textContent = `Send ${countFiles(chosen)}${chosenKind() ? ` as ${chosenKind()}` : ""}`;
  byId("start").hidden = chosen === 0;
  const [tone, text] = summary();
  byId("summary").className = `notice ${tone}`;
  if (byId("summary").textContent !== text) byId("summary").textContent = text; // a screen reader would say it again
}

async function sendQueued() {
  if (sending) return;
  sending = true;
  showState();
  for (let upload; (upload = uploadsThatAre("queued")[0]); ) {
    const result = page.ended ? null : await upload.send();
    if (!result && !page.ended) endSession();
    if (result?.new) {
      arrived++;
      upload.remove();
    } else {
      upload.end(result ?? notSent("Your session has ended."));
    }
    if (uploadsThatAre("queued").length === 0) await refresh();
  }
  sending = false;
  showState();
  expectNews();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!chosenKind()) {
    const other = form.elements.other_kind;
    other.setCustomValidity("Type what kind of file it is.");
    other.reportValidity();
    other.setCustomValidity("");
    return;
  }
  const chosen = uploadsThatAre("chosen");
  if (chosen.length === 0) return;
  for (const upload of chosen) upload.queue(chosenKind());
  sendQueued();
  showState();
  byId("summary").focus({ preventScroll: true });
});

picker.required = false;
picker.addEventListener("change", () => {
  choose([...picker.files]);
  picker.value = "";
});

// The whole window takes a drop: a near miss would else open the file in place of this page.
const bringsFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  form.classList.add("dragging");
});
addEventListener("dragleave", (event) => event.relatedTarget || form.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!bringsFiles(event)) return;
  event.preventDefault();
  form.classList.remove("dragging");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  choose([...event.dataTransfer.files], new Set(entries.filter((entry) => entry?.isDirectory).map((entry) => entry.name)));
  byId("queue").lastElementChild?.scrollIntoView({ block: "nearest" });
});

addEventListener("beforeunload", (event) => uploadsThatAre("chosen", "queued", "sending").length > 0 && !page.ended && event.preventDefault());

form.addEventListener("input", showState);
form.classList.add("scripted");
showState();
