package portal

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// pageSize is how many files a list shows at once.
const pageSize = 20

// tone is how a piece of news looks. It names a class of the style sheet.
type tone string

const (
	good  tone = "good"
	busy  tone = "busy"
	warn  tone = "warn"
	bad   tone = "bad"
	plain tone = "plain"
)

// notice tells what a form has done.
type notice struct {
	Tone tone
	Text string
}

// page is what a handler says of the frame around its content.
type page struct {
	Template, Title string
	// Status is 200 if zero.
	Status int
	// Self is where the page is found again, below the portal. A page with one keeps itself up to date.
	Self string
	// Waiting is how many files wait, such as "3" or "20+". It is empty for none.
	Waiting string
}

type frame[T any] struct {
	page
	// Partner is empty unless somebody is signed in.
	Partner, FormToken  string
	MaySend, MayReceive bool
	Content             T
}

// parseTemplates makes a set for each page.
func (p *Portal) parseTemplates() map[string]*template.Template {
	functions := template.FuncMap{
		"link":  func(path string) string { return p.root + path },
		"name":  withoutControls,
		"size":  size,
		"stamp": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"when":  func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 MST") },
	}
	sets := map[string]*template.Template{}
	for _, name := range []string{"signin", "send", "receive", "error"} {
		sets[name] = template.Must(template.New(name).Funcs(functions).ParseFS(files, "templates/layout.html", "templates/"+name+".html"))
	}
	return sets
}

// render writes nothing unless the whole page could be made.
func render[T any](c *call, p page, content T) error {
	whole := frame[T]{page: p, Content: content}
	if c.secret != "" {
		whole.Partner, whole.FormToken, whole.MaySend, whole.MayReceive = c.partner, c.secret.FormToken(), c.maySend(), c.mayReceive()
	}
	var html bytes.Buffer
	if err := c.portal.templates[p.Template].ExecuteTemplate(&html, "layout", whole); err != nil {
		return fmt.Errorf("render the page %s: %w", p.Template, err)
	}
	c.send(cmp.Or(p.Status, http.StatusOK), "text/html; charset=utf-8", html.Bytes())
	return nil
}

// withoutControls marks the characters of a label that a browser would obey, such as an override of the writing direction.
func withoutControls(label string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, label)
}

// size counts in thousands, as the config's "MB" does.
func size(bytes int64) string {
	if bytes < 1000 {
		return english.Plural(int(bytes), "byte", "")
	}
	return humanize.SIWithDigits(float64(bytes), 1, "B")
}

// firstPage cuts a list that was asked for with one item more than a page has.
func firstPage[T any](items []T) (_ []T, more bool) {
	return items[:min(len(items), pageSize)], len(items) > pageSize
}
