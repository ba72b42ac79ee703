package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/lib/filename"
)

type searchView struct {
	admin.Candidates
	// Partner is the one that the text surely means. Inbound and Outbound are its latest messages.
	Partner           string
	Inbound, Outbound []admin.Message
	// NamePattern is the filter of a list that has all the Named.
	NamePattern string
}

// search goes straight to an item whose whole id was given, unless that is also
// a partner's id or reference, a file's name, or a value of another transaction.
func (v *call) search() (err error) {
	var view searchView
	p := page{Template: "search", Title: "Search"}
	if admin.Visible(v.query("q")) == "" {
		return render(v, p, view)
	}
	if view.Candidates, err = v.reader.Search(v.context(), v.query("q")); err != nil {
		return err
	}
	name := filename.Clean(v.query("q"))
	view.NamePattern = cmp.Or(strings.TrimSuffix(name, "*"), name) + "*"
	for _, partner := range view.Partners {
		if string(partner) == view.Text || len(view.Partners) == 1 {
			view.Partner = string(partner)
		}
	}
	other := func(t admin.Transaction) bool { return string(t.GUID) != view.ID }
	otherMessage := func(m admin.Message) bool { return string(m.ID) != view.ID }
	if view.ID != "" && view.Partner != view.Text && len(view.Referenced) == 0 && !slices.ContainsFunc(view.Named, otherMessage) && !slices.ContainsFunc(view.WithField, other) {
		return v.redirect(v.itemLink(view.ID))
	}
	if view.Partner != "" {
		for direction, into := range map[string]*[]admin.Message{"inbound": &view.Inbound, "outbound": &view.Outbound} {
			found, err := v.reader.Messages(v.context(), admin.MessageQuery{Direction: direction, Partner: view.Partner, Page: admin.Page{Size: admin.MaxCandidates}})
			if err != nil {
				return err
			}
			*into = found.Messages
		}
	}
	return render(v, p, view)
}
