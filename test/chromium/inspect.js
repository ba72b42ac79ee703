// Returns what makes the current page hard to use: a list of sentences.
(() => {
  const faults = new Set();
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.add("the page scrolls sideways");
  if (document.querySelectorAll("h1").length != 1) faults.add("the page needs one h1");
  if (getComputedStyle(document.body).margin != "0px") faults.add("the style sheet is missing");

  for (const e of document.querySelectorAll("a, button, select, textarea, svg:not([aria-hidden]), input:not([type=hidden])")) {
    const isField = e.matches("input, select, textarea");
    const label = document.getElementById(e.getAttribute("aria-labelledby"));
    const name = e.getAttribute("aria-label") ?? label?.textContent ?? (isField ? e.labels[0]?.textContent : e.textContent);
    if (!name?.trim()) faults.add("no accessible name: " + e.outerHTML);
  }

  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const luminance = (colour) => {
    const [r, g, b] = channels(colour).map((c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return channels(colour)[3] === 0 ? background(e.parentElement) : colour;
  };
  for (const e of document.body.querySelectorAll("*")) {
    if (!e.checkVisibility() || ![...e.childNodes].some((n) => n.nodeType == Node.TEXT_NODE && n.data.trim())) continue;
    const style = getComputedStyle(e);
    const [a, b] = [e instanceof SVGElement ? style.fill : style.color, background(e)].map((c) => luminance(c) + 0.05);
    if (Math.max(a, b) / Math.min(a, b) < 4.5) faults.add("contrast below 4.5: " + e.outerHTML.slice(0, 80));
  }
  return [...faults];
})()
