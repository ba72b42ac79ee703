package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/server/problem"
)

// pinParameter holds where "within 15m" began when the first page was shown.
// Without it the span would move on while the operator reads, and drop rows.
const pinParameter = "pin"

// filter is a field of a list's form: a choice if it has options, and else an input of its Type.
type filter struct {
	Name, Label, Value, Type string
	Options                  []option
}

type option struct {
	Value, Label string
	Selected     bool
}

func (v *call) text(name, label string) filter {
	return filter{Name: name, Label: label, Value: v.query(name), Type: "text"}
}

// choice offers none, as the empty value, and then the values.
func (v *call) choice(name, label, none string, values ...string) filter {
	options := []option{{Label: none}}
	for _, value := range values {
		options = append(options, option{Value: value, Label: value})
	}
	return v.labelledChoice(name, label, options...)
}

// labelledChoice also offers a value that the address names, so that the form
// shows the filter in force.
func (v *call) labelledChoice(name, label string, options ...option) filter {
	f := filter{Name: name, Label: label, Value: v.query(name), Options: options}
	i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.Value, f.Value) || strings.EqualFold(o.Label, f.Value) })
	if i < 0 {
		f.Options, i = append(f.Options, option{Value: f.Value, Label: f.Value}), len(options)
	}
	f.Options[i].Selected = true
	return f
}

func (v *call) timeFilters() []filter {
	end := func(name, label string) filter {
		f := v.text(name, label)
		if t, err := admin.ParseTime(name, f.Value); err == nil {
			f.Type, f.Value = "datetime-local", ""
			if !t.IsZero() {
				f.Value = t.Format("2006-01-02T15:04:05")
			}
		}
		return f
	}
	return []filter{v.choice("since", "Within", "any time", "15m", "1h", "24h", "7d"), end("from", "From (UTC)"), end("to", "To (UTC)")}
}

// checkQuery refuses an address that says more than the page would heed.
func (v *call) checkQuery(known ...string) error {
	query, err := url.ParseQuery(v.request.URL.RawQuery)
	if err != nil {
		return problem.New(problem.InvalidRequest, "the page's address is damaged, so its filters cannot be read")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) && name != onceParameter {
			return problem.New(problem.InvalidRequest, "this list has no filter %.64q", name)
		}
		if name != pickParameter && len(slices.Compact(query[name])) > 1 {
			return problem.New(problem.InvalidRequest, "the filter %s is given twice, and takes only one value", name)
		}
	}
	return nil
}

// dropFilter takes a filter out of the request, and reports whether it was set.
func (v *call) dropFilter(name string) bool {
	if v.query(name) == "" {
		return false
	}
	v.request.URL.RawQuery = v.queryWithout(name).Encode()
	return true
}

// queryWithout also leaves out what is blank.
func (v *call) queryWithout(names ...string) url.Values {
	query := v.request.URL.Query()
	maps.DeleteFunc(query, func(name string, values []string) bool {
		return slices.Contains(names, name) || strings.TrimSpace(strings.Join(values, "")) == ""
	})
	return query
}

// listPage reads what all lists take, and checks that the address has no more than that and others.
func (v *call) listPage(others ...string) (admin.Page, error) {
	if err := v.checkQuery(append(others, "since", "from", "to", "before", pinParameter)...); err != nil {
		return admin.Page{}, err
	}
	before, err := strconv.ParseInt(cmp.Or(v.query("before"), "0"), 10, 64)
	if err != nil || before < 0 {
		return admin.Page{}, problem.New(problem.InvalidRequest, "the page's address is damaged: before must be a number")
	}
	since, err := config.ParseDuration(cmp.Or(v.query("since"), "0s"))
	if err != nil {
		return admin.Page{}, problem.New(problem.InvalidRequest, "the page's address is damaged: since: %v", err)
	}
	from, badFrom := admin.ParseTime("from", v.query("from"))
	to, badTo := admin.ParseTime("to", v.query("to"))
	part := admin.Page{Since: since.Std(), From: from, To: to, Before: before, Size: pageSize}
	pin, badPin := admin.ParseTime(pinParameter, v.query(pinParameter))
	if part.Since != 0 && from.IsZero() && !pin.IsZero() {
		part.Since, part.From = 0, pin
	}
	return part, cmp.Or(badFrom, badTo, badPin)
}

// pinned returns the list's filters, with its span fixed where it now begins.
func (v *call) pinned(from time.Time) url.Values {
	query := v.queryWithout("before", pinParameter)
	if query.Has("since") && !from.IsZero() {
		query.Set(pinParameter, from.Format(time.RFC3339Nano))
	}
	return query
}

// name returns a filter that may have been pasted, without its invisible
// characters. If it has no others it stays, since a blank filter matches all.
func (v *call) name(parameter string) string {
	return cmp.Or(admin.Visible(v.query(parameter)), v.query(parameter))
}

// fieldPrefix begins the name of a filter by an index field.
const fieldPrefix = "field."

func (v *call) transactionQuery(others ...string) (query admin.TransactionQuery, err error) {
	query = admin.TransactionQuery{State: v.query("state"), Target: v.query("target"), Caller: v.name("caller"), Trouble: v.query("trouble")}
	for parameter := range v.request.URL.Query() {
		if name, isField := strings.CutPrefix(parameter, fieldPrefix); isField {
			others = append(others, parameter) // the hub refuses an unknown one, and names those that it has
			if value := v.query(parameter); value != "" {
				query.Fields = append(query.Fields, name+"="+value)
			}
		}
	}
	query.Page, err = v.listPage(append(others, "state", "target", "caller", "trouble")...)
	return query, err
}

func (v *call) messageQuery(others ...string) (admin.MessageQuery, error) {
	part, err := v.listPage(append(others, "direction", "partner", "name", "reference", "door", "status", "seen", "records")...)
	seen, records := v.query("seen"), v.query("records")
	if err == nil && seen != "" && seen != "false" {
		err = problem.New(problem.InvalidRequest, "seen can only be false, or be left out")
	}
	if err == nil && records != "" && records != "true" {
		err = problem.New(problem.InvalidRequest, "records can only be true, or be left out")
	}
	return admin.MessageQuery{
		Name: v.query("name"), Door: v.query("door"), Records: records != "",
		Direction: v.query("direction"), Partner: v.name("partner"), Reference: v.name("reference"), Status: v.query("status"), Unseen: seen != "", Page: part,
	}, err
}
