// A sign-in link carries its token in the fragment, which no server or log sees.
"use strict";

function signInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("signin");
  form.elements.token.value = token;
  form.submit();
}

addEventListener("hashchange", signInFromLink);
signInFromLink();
