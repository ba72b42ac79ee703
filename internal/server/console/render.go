package console

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/lib/buildinfo"
)

// page is what a handler says of the frame around its content.
type page struct {
	Template string
	Title    string
	// Status is 200 if zero.
	Status int
	// Secret marks a page that no browser may keep.
	Secret bool
}

// Under reports whether the page belongs to a tab, as "account-form" does to "accounts".
func (p page) Under(tab string) bool {
	return strings.HasPrefix(p.Template, strings.TrimSuffix(tab, "s"))
}

type frame[T any] struct {
	page
	Operator, FormToken, Search, Version string
	// HasSession is true whenever the browser holds a token, checked or not, so
	// that no page looks signed out while it is not.
	HasSession bool
	Notice     *notice
	Now        time.Time
	Content    T
}

// table is a list of transactions, messages or parked events. With Picks its rows can be ticked.
type table struct {
	Of    admin.Kind
	Rows  any
	Picks bool
}

const readOnly = ", read only"

// parseTemplates makes a set for each page. Files that begin with "shared-" are in all sets.
//
// Each page has a second set for those who may not act, in which canAct is false and
// no item has offers. So a template knows at any depth, whatever it was handed.
func parseTemplates(functions template.FuncMap) map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared-*.html"))
	paths, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	sets := map[string]*template.Template{}
	for _, path := range paths {
		if name := strings.TrimSuffix(strings.TrimPrefix(path, "templates/"), ".html"); !strings.HasPrefix(name, "shared-") {
			sets[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, path))
			sets[name+readOnly] = template.Must(sets[name].Clone()).Funcs(template.FuncMap{
				"canAct": func() bool { return false },
				"offers": func(admin.Item) []admin.Offer { return nil },
			})
		}
	}
	return sets
}

func (c *console) functions() template.FuncMap {
	return template.FuncMap{
		"link": c.link, "itemLink": c.itemLink, "actionLink": c.actionLink, "bulkLink": c.bulkLink, "offerLink": c.offerLink, "approvalLink": c.approvalLink,
		"offers": c.Hub.Offers, "canBeTicked": canBeTicked, "canAct": func() bool { return true },
		"field": func(name, value string) button {
			return button{value, c.link("transactions", fieldPrefix+name, cmp.Or(admin.Visible(value), value))}
		},
		"rows":  func(of admin.Kind, rows any) table { return table{of, rows, false} },
		"picks": func(of admin.Kind, rows any) table { return table{of, rows, true} },
		"tabs": func() []string {
			return []string{"transactions", "messages", "targets", "sinks", "accounts", "approvals", "audit"}
		},
		"capital": capital, "count": count, "age": age, "seconds": seconds, "stamp": stamp, "number": number, "size": size, "sentence": sentence,
		"stateBadge": stateBadge, "messageBadge": messageBadge, "approvalBadge": approvalBadge,
		"targetHealth": targetHealth, "sinkHealth": sinkHealth,
	}
}

// render writes nothing unless the whole page could be made.
func render[T any](v *call, p page, content T) error {
	whole := frame[T]{page: p, HasSession: v.session != "", Version: buildinfo.Version(), Now: time.Now(), Content: content}
	if v.principal != nil {
		whole.Operator = v.principal.Subject
		whole.FormToken, whole.Search, whole.Notice = v.session.formToken(), v.query("q"), v.takeNotice()
	}
	var html strings.Builder
	set := p.Template
	if v.reader != nil && !v.reader.CanAct() {
		set += readOnly
	}
	if err := v.templates[set].ExecuteTemplate(&html, "layout", whole); err != nil {
		return fmt.Errorf("render the page %s: %w", p.Template, err)
	}
	if v.posted() && !p.Secret {
		// Going back to a refused form, a browser shows its own error page unless it may keep this one.
		v.Header().Set("Cache-Control", "private, no-cache")
	}
	v.Header().Set("Content-Type", "text/html; charset=utf-8")
	shown := withLegibleText(html.String())
	v.Header().Set("Content-Length", strconv.Itoa(len(shown)))
	v.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = io.WriteString(v, shown) // a client that has gone cannot be told
	return nil
}

// withLegibleText makes all the text of a page legible, so that no template can forget it. What a
// form sends back, in attributes and text areas, stays as it is. Templates escape each < and > of
// a value, so the ones that are left enclose tags.
func withLegibleText(html string) string {
	var page strings.Builder
	page.Grow(len(html))
	typed := false
	for piece := range strings.SplitAfterSeq(html, ">") {
		text, _, _ := strings.Cut(piece, "<")
		tag := piece[len(text):]
		if !typed {
			text = legible([]byte(text))
		}
		page.WriteString(text)
		page.WriteString(tag)
		typed = strings.HasPrefix(tag, "<textarea")
	}
	return page.String()
}

// link returns a page's address. The query is names and values in turn, of
// which empty values are left out.
func (c *console) link(path string, query ...string) string {
	values := url.Values{}
	for i := 0; i+1 < len(query); i += 2 {
		if query[i+1] != "" {
			values.Set(query[i], query[i+1])
		}
	}
	return c.linkWith(path, values)
}

func (c *console) linkWith(path string, query url.Values) string {
	return strings.TrimSuffix(c.root+"/"+path+"?"+query.Encode(), "?")
}

// itemLink keeps the id out of the path, where proxies would tidy its slashes and dots.
func (c *console) itemLink(id string) string { return c.link("item", "id", id) }

func (c *console) actionLink(action, subject string, more ...string) string {
	return c.link("do/"+action, append([]string{"subject", subject}, more...)...)
}

// offerLink names the row as the operator sees it. A decision is about that attempt
// or that scan status, which may have been on the screen for long, and not about a later one.
func (c *console) offerLink(offer admin.Offer) string {
	row, more := offer.Row, []string{"scan", string(offer.Row.ScanStatus), "direction", string(offer.Row.Direction)}
	if row.Attempt != nil {
		more = append(more, "attempt", strconv.Itoa(*row.Attempt))
	}
	if row.Cursor != 0 {
		more = append(more, "cursor", row.Cursor.String())
	}
	return c.actionLink(string(offer.Name), row.Subject, more...)
}

// homeOf returns the page on which a subject is shown.
func (c *console) homeOf(kind admin.Kind, subject string) string {
	switch kind {
	case admin.OnTarget:
		return c.link("targets")
	case admin.OnSink, admin.OnEvent:
		return c.link("sinks")
	default:
		return c.itemLink(subject)
	}
}
