// Sends the chosen files one after the other, in their order, and shows how far each has come.

import { announce, byId, endSession, expectNews, finish, page, refresh, request } from "./live.js";

const form = byId("send");
const picker = form.elements.file;
const maxSize = Number(form.dataset.maxSize);

/** The files on the page. Each is "chosen", then "queued", then "sending", and at last "ended". */
const uploads = new Set();
const uploadsThatAre = (...states) => [...uploads].filter((upload) => states.includes(upload.state));

page.working = () => uploadsThatAre("queued", "sending").length > 0;
page.unfinished = () => uploadsThatAre("chosen", "queued", "sending").length > 0;

const notSent = (text) => ({ tone: "bad", label: "Not sent", text });
const doubtful = "May not have arrived";
const unsure = (why) => ({
  tone: "warn",
  label: doubtful,
  text: `${why} “Try again” is safe: the very same file counts only once.`,
  retry: true,
});
const countFiles = (count) => (count === 1 ? "1 file" : `${count} files`);

function formatSize(bytes) {
  if (bytes < 1000) return bytes === 1 ? "1 byte" : `${bytes} bytes`;
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), 4);
  return `${Math.floor(bytes / 1000 ** power * 10) / 10} ${" kMGT"[power]}B`;
}

class Upload {
  constructor(file) {
    this.file = file;
    this.name = file.name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "");
    this.item = byId("queued").content.firstElementChild.cloneNode(true);
    this.part("bdi").textContent = this.name;
    this.part("progress").ariaLabel = this.name;
    this.part(".retry").ariaLabel = `Try again: ${this.name}`;
    this.part(".retry").onclick = () => {
      this.queue(this.kind); // under another kind it would be another message
      this.part(".remove").focus();
      sendQueued();
    };
    this.part(".remove").onclick = () => (this.state === "sending" ? this.xhr.abort() : this.remove());
    uploads.add(this);
    byId("queue").append(this.item);
    this.show("chosen", { tone: "plain", label: "Not sent yet" });
  }

  part(selector) {
    return this.item.querySelector(selector);
  }

  show(state, { tone, label, text = "", retry = false }) {
    this.state = state;
    this.part(".badge").className = `badge ${tone}`;
    this.part(".badge").textContent = label;
    this.part(".facts").textContent = [this.kind, formatSize(this.file.size)].filter(Boolean).join(" · ");
    this.part(".text").textContent = text;
    this.part("progress").hidden = state !== "sending";
    this.part(".retry").hidden = !retry;
    const remove = this.part(".remove");
    remove.textContent = { sending: "Stop", ended: "Dismiss" }[state] ?? "Remove";
    remove.ariaLabel = `${remove.textContent}: ${this.name}`;
  }

  remove() {
    if (this.item.contains(document.activeElement)) picker.focus();
    this.item.remove();
    uploads.delete(this);
    showButton();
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
    xhr.setRequestHeader("Portal-File-Name", encodeURIComponent(this.file.name.toWellFormed()));
    xhr.setRequestHeader("Portal-File-Kind", encodeURIComponent(this.kind.toWellFormed()));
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

function choose(files, folders = new Set()) {
  if (page.ended) return;
  if (!page.working()) summarise();
  for (const file of files) {
    const same = ({ file: other }) => other.name === file.name && other.size === file.size && other.lastModified === file.lastModified;
    if (uploadsThatAre("chosen").some(same)) continue;
    const upload = new Upload(file);
    if (folders.has(file.name)) upload.end(notSent("This is a folder. Open it, and choose the files in it."));
    else if (file.size > maxSize) upload.end(notSent(form.dataset.tooLarge));
  }
  showButton();
  const refused = uploadsThatAre("ended").length;
  announce(`${countFiles(uploadsThatAre("chosen").length)} ready to send.${refused > 0 ? " The list of chosen files tells of others that were not sent." : ""}`);
}

function showButton() {
  const chosen = uploadsThatAre("chosen").length;
  byId("start").textContent = `Send ${countFiles(chosen)}`;
  byId("start").hidden = chosen === 0 || page.ended;
}

function summarise(tone = "", text = "") {
  byId("summary").className = `notice ${tone}`;
  byId("summary").textContent = text;
}

let sending = false;

async function sendQueued() {
  if (sending) return;
  sending = true;
  let arrived = 0;
  let others = 0;
  for (let upload; (upload = uploadsThatAre("queued")[0]); ) {
    summarise("busy", "Sending. Keep this page open until all files have gone.");
    const result = page.ended ? null : await upload.send();
    if (!result) {
      if (!page.ended) endSession();
      upload.end(notSent("Your session has ended."));
      others++;
    } else if (result.new) {
      upload.remove();
      arrived++;
    } else {
      upload.end(result);
      others++;
    }
    if (uploadsThatAre("queued").length === 0) await refresh();
  }
  sending = false;
  const news = arrived > 0 ? `${countFiles(arrived)} ${arrived === 1 ? "has" : "have"} arrived.` : "";
  if (others === 0) summarise("good", `${news} The list of sent files shows what happens next.`);
  else summarise("warn", `${news} Please read the ${others === 1 ? "note on the file" : `notes on the ${others} files`} above.`.trim());
  showButton();
  expectNews();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { kind, other_kind: other } = form.elements;
  const chosenKind = kind?.value || other?.value.trim();
  if (!chosenKind) {
    other.setCustomValidity("Type what kind of file it is.");
    other.reportValidity();
    return other.setCustomValidity("");
  }
  const chosen = uploadsThatAre("chosen");
  if (chosen.length === 0) return;
  for (const upload of chosen) upload.queue(chosenKind);
  sendQueued();
  byId("summary").focus({ preventScroll: true });
  showButton();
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
  byId("start").scrollIntoView({ block: "nearest" });
});

addEventListener("beforeunload", (event) => page.unfinished() && !page.ended && event.preventDefault());

form.classList.add("scripted");
showButton();
