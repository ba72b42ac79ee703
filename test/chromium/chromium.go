// Package chromium starts a headless browser for the tests of the console and the portal.
package chromium

import (
	"context"
	_ "embed" // inspect.js
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/waybill/waybill/test/testenv"
)

// Start returns the first tab of a browser that ends with the test, and can reach only 127.0.0.1.
func Start(t *testing.T, more ...chromedp.ExecAllocatorOption) context.Context {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		// The first two are chromedp's. The others draw the browser's own toolbar as web pages, which nobody sees.
		chromedp.Flag("disable-features", "Translate,BlinkGenPropertyTrees,InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, append(options, more...)...)
	t.Cleanup(stop)
	return OpenTab(t, ctx)
}

// OpenTab returns another tab of a tab's browser. The test fails if one of its pages throws,
// breaks its content security policy, or asks for anything but this machine's loopback address.
func OpenTab(t *testing.T, browser context.Context) context.Context {
	t.Helper()
	tab, stop := chromedp.NewContext(browser)
	t.Cleanup(stop)
	var mu sync.Mutex
	var faults []string
	err := chromedp.Listen(tab, func(event any) {
		if fault := faultOf(event); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return tab
}

// local allows data URLs, from which the browser draws its own date picker.
var local = regexp.MustCompile(`^(https?://127\.0\.0\.1:|data:)`)

func faultOf(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return "a page threw: " + e.ExceptionDetails.Text
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			return e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if !local.MatchString(e.Request.URL) {
			return "a page asked for " + e.Request.URL
		}
	}
	return ""
}

// Look is a colour scheme, "light" or "dark", and a window's width.
type Look struct {
	Scheme string
	Width  int64
}

// Wear gives a tab that look.
func Wear(t *testing.T, tab context.Context, look Look) {
	t.Helper()
	err := chromedp.Do(tab, chromedp.EmulateViewport(look.Width, 800))
	if err == nil {
		_, err = chromedp.Call(tab, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.Scheme}}})
	}
	if err != nil {
		t.Fatal(err)
	}
}

//go:embed inspect.js
var inspect string

// Inspect reports what makes a tab's page hard to use, narrow in the dark and wide in the light.
func Inspect(t *testing.T, tab context.Context, page string) {
	t.Helper()
	for _, look := range []Look{{"dark", 320}, {"light", 1100}} {
		Wear(t, tab, look)
		faults, err := chromedp.Run(tab, chromedp.Evaluate[[]string](inspect))
		if err != nil {
			t.Fatal(err)
		}
		for _, fault := range faults {
			t.Errorf("%s, %v: %s", page, look, fault)
		}
	}
}
