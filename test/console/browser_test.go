// Package console_test checks the console of the built binary in headless Chromium.
package console_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/test/chromium"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// browser is one tab, which package chromium watches.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, more ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	return &browser{t, chromium.Start(t, more...)}
}

// newTab shares the browser's cookies.
func (b *browser) newTab() *browser {
	b.t.Helper()
	return &browser{b.t, chromium.OpenTab(b.t, b.ctx)}
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// load takes steps that lead to another page, and wants that page's status.
func (b *browser) load(status int64, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	// Steps that lead nowhere would otherwise use up the time of all that follow.
	ctx, stop := context.WithTimeout(b.ctx, 2*time.Minute)
	defer stop()
	response, err := chromedp.RunResponse(ctx, steps...)
	b.must(err)
	if response.Status != status {
		b.t.Fatalf("status %d, want %d: %s", response.Status, status, b.text("main"))
	}
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	b.must(err)
	return value
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector))
}

func (b *browser) sees(selector string, phrases ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Fatalf("%s lacks %q: %s", selector, phrase, b.text("main"))
		}
	}
}

// seesInOrder is sees for phrases that follow each other.
func (b *browser) seesInOrder(selector string, phrases ...string) {
	b.t.Helper()
	rest, found := b.text(selector), false
	for _, phrase := range phrases {
		if _, rest, found = strings.Cut(rest, phrase); !found {
			b.t.Fatalf("%q is missing, or out of order, in: %s", phrase, b.text(selector))
		}
	}
}

// is wants the whole text of what the selector finds, which is empty if that is nothing.
func (b *browser) is(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); got != want {
		b.t.Fatalf("%s is %.300q, want %q: %.2000s", selector, got, want, b.text("main"))
	}
}

func (b *browser) hasRows(want int) {
	b.t.Helper()
	if got := evaluate[int](b, `document.querySelectorAll("tbody tr").length`); got != want {
		b.t.Fatalf("%d rows, want %d: %.2000s", got, want, b.text("main"))
	}
}

// tick presses the space bar on a box or a radio button.
func (b *browser) tick(selector string) {
	b.t.Helper()
	b.focusOn(selector)
	b.do(chromedp.KeyEvent(" "))
}

// confirm sends an action's form with a reason.
func (b *browser) confirm(status int64, reason string) {
	b.t.Helper()
	evaluate[string](b, fmt.Sprintf(`document.querySelector("[name=reason]").value = %q`, reason))
	b.focusOn("[name=reason]")
	b.load(status, chromedp.KeyEvent("\r"))
}

// back goes to the previous page, which may be the browser's own error page.
func (b *browser) back() {
	b.t.Helper()
	here := evaluate[string](b, `setTimeout(() => history.back()), location.href`)
	b.waitFor(fmt.Sprintf("location.href != %q", here))
}

func (b *browser) toFront() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.BringToFront, struct{}{})
	b.must(err)
}

// waitFor waits for a whole page on which the condition holds.
func (b *browser) waitFor(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool {
		// The page may be on its way out, and then cannot be asked.
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && (`+condition+`)`))
		return holds
	})
}

// awaitFragment waits until the browser has gone to the #fragment of the address. That takes the focus away,
// and happens when the page is first drawn, which can be after it has loaded. A screenshot draws it, even without scripts.
func (b *browser) awaitFragment() {
	b.t.Helper()
	if evaluate[string](b, "location.hash") != "" {
		_, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.must(err)
	}
}

func (b *browser) focusOn(selector string) {
	b.t.Helper()
	b.awaitFragment()
	evaluate[bool](b, fmt.Sprintf(`document.querySelector(%q).focus(), true`, selector))
}

// focus moves to the first link or button with this label.
func (b *browser) focus(label string) {
	b.t.Helper()
	b.awaitFragment()
	if !evaluate[bool](b, fmt.Sprintf(`(e => (e?.focus(), !!e))([...document.querySelectorAll("a, button")].find(e => e.textContent == %q))`, label)) {
		b.t.Fatalf("nothing is labelled %q in: %.2000s", label, b.text("main"))
	}
}

func (b *browser) press(label string) {
	b.t.Helper()
	b.focus(label)
	if evaluate[bool](b, `document.activeElement.getAttribute("href")?.startsWith("#") ?? false`) {
		b.t.Fatalf("%q leads to no other page", label)
	}
	b.load(200, chromedp.KeyEvent("\r"))
}

// signInByLink opens the link that the demo prints.
func (b *browser) signInByLink(console, token string) {
	b.t.Helper()
	b.do(chromedp.Navigate(console + "/signin#token=" + token))
	b.waitFor(`!!document.querySelector(".tiles")`)
}
