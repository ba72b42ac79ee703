// A sign-in link carries its key in the fragment, which no server or log sees.

function signInFromLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const key = link.get("key") ?? link.get("token");
  if (!key) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("signin");
  form.elements.key.value = key;
  form.elements.partner.value = link.get("partner") ?? "";
  // A stranger's link must not swap an open mailbox for the stranger's own.
  if (!document.getElementById("current")) form.submit();
}

addEventListener("hashchange", signInFromLink);
signInFromLink();
