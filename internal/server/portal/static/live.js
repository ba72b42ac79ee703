// Keeps a page up to date, by fetching it again and taking over what has changed.
// An element with data-live is a list whose children each have a data-key.

const { root, self, formToken } = document.body.dataset;
const shortestPause = 700;
const longestPause = 10_000;
const mostNews = 5;

/** What the page is doing: `working` keeps the session alive, and `hasUnsent` keeps the page open when it ends. */
export const page = { root, working: () => false, hasUnsent: () => false, ended: false };

export const byId = (id) => document.getElementById(id);

/** Returns an open request that the portal knows as this page's. */
export function request(method, url, attended = true) {
  const xhr = new XMLHttpRequest();
  xhr.open(method, url);
  xhr.setRequestHeader("Portal-Script", attended ? "attended" : "unattended");
  xhr.setRequestHeader("Portal-Form-Token", formToken);
  return xhr;
}

/** Resolves when the request has ended in any way. Its status is 0 without an answer. */
export function finish(xhr, body) {
  return new Promise((resolve) => {
    xhr.onloadend = resolve;
    xhr.send(body);
  });
}

/** Leaves a page whose session has ended, unless it still has something to tell. */
export function endSession() {
  page.ended = true;
  if (!page.hasUnsent()) return location.replace(self);
  document.body.classList.add("ended");
  byId("ended").hidden = false;
  byId("ended").focus();
}

/** Tells a screen reader. */
export function announce(text) {
  byId("news").textContent = text;
}

// served is each item as the portal sent it, before its times were made local.
const served = new WeakMap();
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function adopt(item) {
  served.set(item, item.outerHTML);
  for (const time of item.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
  return item;
}

const controlsOf = (item) => (item.matches("a") ? [item] : [...item.querySelectorAll("a, button")]);

function replace(old, item) {
  const focused = controlsOf(old).indexOf(document.activeElement);
  old.replaceWith(adopt(item));
  controlsOf(item)[focused]?.focus({ preventScroll: true });
}

/** Leaves unchanged items alone, so that the focus and a reader's place stay. Returns the changed ones. */
function update(list, fresh) {
  const items = [...fresh.children];
  const keys = new Set(items.map((item) => item.dataset.key));
  for (const old of [...list.children]) {
    if (!keys.has(old.dataset.key)) old.remove();
  }
  return items.filter((item, place) => {
    const old = [...list.children].find((old) => old.dataset.key === item.dataset.key);
    const changed = !old || served.get(old) !== item.outerHTML;
    if (old && changed) replace(old, item);
    const current = changed ? item : old;
    if (!old) adopt(item);
    if (list.children[place] !== current) list.insertBefore(current, list.children[place]);
    return changed;
  });
}

let pause = shortestPause;
let timer;
let latest = 0;

/** Fetches the page, or sends a form that is answered with it. Returns the answer's document, or null. */
export async function refresh(form) {
  clearTimeout(timer);
  if (page.ended) return null;
  const turn = ++latest;
  const xhr = form ? request("POST", form.action) : request("GET", self, page.working());
  xhr.responseType = "document";
  xhr.overrideMimeType("text/html"); // a proxy's refusal would else be read as XML
  xhr.timeout = 30_000;
  await finish(xhr, form && new URLSearchParams(new FormData(form)));
  const fresh = xhr.response?.body?.dataset.self ? xhr.response : null;
  if (turn !== latest || page.ended) return fresh; // a later request knows better
  if (!fresh && (xhr.status === 401 || xhr.status === 409)) {
    endSession();
    return null;
  }
  byId("offline").hidden = fresh !== null;
  const changed = fresh ? [...document.querySelectorAll("[data-live]")].flatMap((list) => update(list, fresh.getElementById(list.id))) : [];
  const news = changed.map((item) => item.dataset.news).filter(Boolean);
  if (news.length > 0) announce(news.length > mostNews ? "The list has changed." : news.join(". "));
  pause = changed.length > 0 ? shortestPause : Math.min(pause * 1.4, longestPause);
  timer = setTimeout(refreshIfSeen, pause);
  return fresh;
}

function refreshIfSeen() {
  if (!document.hidden || page.working()) refresh();
}

/** Looks more often for a while, since the user has done something that will show. */
export function expectNews() {
  pause = shortestPause;
  clearTimeout(timer);
  timer = setTimeout(refreshIfSeen, pause);
}

for (const item of document.querySelectorAll("[data-live] > *")) adopt(item);
document.addEventListener("visibilitychange", refreshIfSeen);
addEventListener("pageshow", (event) => event.persisted && refresh());
document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-download]");
  // A plain link can show a refusal as a page, but following it would break an upload off.
  link?.toggleAttribute("download", page.hasUnsent());
  if (link) expectNews();
});
expectNews();
