// Package portal_test checks the portal of the built binary in headless Chromium.
package portal_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/test/chromium"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var shots = flag.String("shots", "", "a folder for screenshots of each page and state")

// clerk is a person at one tab, who begins signed out.
type clerk struct {
	t   *testing.T
	tab context.Context
	// files is where the clerk keeps what is to be sent, and downloads where the browser saves.
	files, downloads string
}

func newClerk(t *testing.T, firstTab context.Context) *clerk {
	t.Helper()
	c := &clerk{t: t, tab: chromium.OpenTab(t, firstTab), files: t.TempDir(), downloads: t.TempDir()}
	c.toFront()
	c.ok(second(chromedp.Call(c.tab, network.ClearBrowserCookies, struct{}{})))
	c.ok(second(chromedp.Call(c.tab, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: c.downloads})))
	return c
}

func second[T any](_ T, err error) error { return err }

func (c *clerk) ok(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *clerk) do(steps ...chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	c.ok(chromedp.Do(c.tab, steps...))
}

func (c *clerk) toFront() { c.ok(second(chromedp.Call(c.tab, page.BringToFront, struct{}{}))) }

// ask returns zero while a page is on its way out, and cannot be asked.
func ask[T any](c *clerk, expression string, args ...any) T {
	value, _ := chromedp.Run(c.tab, chromedp.Evaluate[T](fmt.Sprintf(`document.readyState == "complete" ? (`+expression+`) : null`, args...)))
	return value
}

func (c *clerk) text(selector string) string {
	return ask[string](c, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join("\n")`, selector)
}

// until waits for a condition, and shows the page if it never holds.
func (c *clerk) until(what string, holds func() bool) {
	c.t.Helper()
	held := false
	defer func() {
		if !held {
			c.t.Logf("the page says:\n%s", c.text("body"))
		}
	}()
	testenv.Eventually(c.t, what, holds)
	held = true
}

// sees waits until what the selector finds shows these phrases, in this order.
func (c *clerk) sees(selector string, phrases ...string) {
	c.t.Helper()
	c.until(fmt.Sprintf("%s shows %q", selector, phrases), func() bool {
		rest, found := c.text(selector), true
		for i := 0; found && i < len(phrases); i++ {
			_, rest, found = strings.Cut(rest, phrases[i])
		}
		return found
	})
}

func (c *clerk) seesNo(selector string) {
	c.t.Helper()
	if text := c.text(selector); text != "" {
		c.t.Fatalf("%s shows %q", selector, text)
	}
}

// click uses the mouse on the middle of the first visible link, button or label that begins with that text.
func (c *clerk) click(label string) {
	c.t.Helper()
	var at []float64
	c.until(label+" can be clicked", func() bool {
		at = ask[[]float64](c, `(e => (e.scrollIntoView({block: "center"}), (r => [r.x + r.width/2, r.y + r.height/2])(e.getBoundingClientRect())))(
			[...document.querySelectorAll("a, button, label")].find(e => e.checkVisibility() && e.textContent.trim().startsWith(%q)))`, label)
		return at != nil
	})
	c.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (c *clerk) types(keys string) {
	c.t.Helper()
	c.do(chromedp.KeyEvent(keys))
}

func (c *clerk) paste(text string) {
	c.t.Helper()
	c.ok(second(chromedp.Call(c.tab, input.InsertText, input.InsertTextParams{Text: text})))
}

func (c *clerk) focused() string {
	return ask[string](c, `(e => e == document.body ? "" : e.ariaLabel ?? (e.labels?.[0] ?? e).textContent.trim())(document.activeElement)`)
}

// tabsTo presses Tab until the focus is on what begins with that text.
func (c *clerk) tabsTo(label string) {
	c.t.Helper()
	for range 40 {
		if strings.HasPrefix(c.focused(), label) {
			return
		}
		c.types("\t")
	}
	c.t.Fatalf("the keyboard does not reach %q in:\n%s", label, c.text("body"))
}

// file returns the path of a new file.
func (c *clerk) file(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.files, name)
	c.ok(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c *clerk) pick(paths ...string) {
	c.t.Helper()
	c.do(chromedp.SetUploadFiles("[type=file]", paths))
}

// drop lets go of files over the top of the page, beside the field that is meant for them.
func (c *clerk) drop(paths ...string) {
	c.t.Helper()
	for _, step := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		c.ok(second(chromedp.Call(c.tab, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: step, X: 20, Y: 200, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1},
		})))
	}
}

// saved waits for a download, and returns its content.
func (c *clerk) saved(pattern string) string {
	c.t.Helper()
	var paths []string
	c.until(pattern+" is saved", func() bool {
		paths, _ = filepath.Glob(filepath.Join(c.downloads, pattern))
		return len(paths) == 1
	})
	content, err := os.ReadFile(paths[0])
	c.ok(err)
	return string(content)
}

// looksRight inspects the page at a phone's and a desktop's width.
func (c *clerk) looksRight(state string) {
	c.t.Helper()
	chromium.Inspect(c.t, c.tab, state)
	if *shots == "" {
		return
	}
	for _, look := range []chromium.Look{{Scheme: "dark", Width: 375}, {Scheme: "light", Width: 375}, {Scheme: "dark", Width: 1280}, {Scheme: "light", Width: 1280}} {
		chromium.Wear(c.t, c.tab, look)
		// In a window as high as the page, nothing sticks to its edge.
		c.do(chromedp.EmulateViewport(look.Width, ask[int64](c, "document.documentElement.scrollHeight")))
		image, err := chromedp.Run(c.tab, chromedp.CaptureScreenshot())
		c.ok(err)
		c.ok(os.WriteFile(filepath.Join(*shots, fmt.Sprintf("%s-%d-%s.png", state, look.Width, look.Scheme)), image, 0o600))
	}
	chromium.Wear(c.t, c.tab, chromium.Look{Scheme: "light", Width: 1280})
}
