package api

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/server/problem"
)

// fieldParameter is the only one that may be repeated.
const fieldParameter = "field"

// paged adds the parameters that every list takes.
func paged(filters ...string) []string {
	return append(filters, "since", "from", "to", "before", "size")
}

func (in *input) page() admin.Page {
	return admin.Page{
		Since: in.duration("since"), From: in.time("from"), To: in.time("to"),
		Before: in.number("before", 64, 0), Size: int(in.number("size", 32, 0)),
	}
}

func (in *input) time(name string) time.Time {
	t, err := admin.ParseTime(name, in.param(name))
	if err != nil {
		in.fail("%v", err)
	}
	return t
}

func (in *input) direction() exchange.Direction {
	direction, err := admin.ParseDirection(in.param("direction"))
	if err != nil {
		in.fail("%v", err)
	}
	return direction
}

// checkParameters refuses a query that says more than the endpoint would heed. An
// ignored filter shows rows that were not asked for, and an ignored dryRun runs.
func (in *input) checkParameters(known []string) error {
	in.param("") // parses the query
	for _, name := range slices.Sorted(maps.Keys(in.query)) {
		switch values := in.query[name]; {
		case len(known) == 0:
			in.fail("this route takes no query parameter, so %.64q would be ignored: an order's details go in its JSON body", name)
		case !slices.Contains(known, name):
			in.fail("there is no parameter %.64q: this route takes %s", name, strings.Join(known, ", "))
		case name != fieldParameter && slices.ContainsFunc(values, func(value string) bool { return value != values[0] }):
			in.fail("%s is repeated with different values, and takes only one", name)
		}
	}
	return in.err
}

// readRequest reads a JSON object. An empty body is the request without members.
func readRequest(c *call, request admin.Request) error {
	body, err := c.readPlain(admin.MaxRequest)
	body = bytes.TrimSpace(plaintext.Decode(body))
	if err != nil || len(body) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields() // a misspelt dryRun must not run for real
	if err := decoder.Decode(request); err != nil {
		return problem.New(problem.InvalidRequest, "the body cannot be read: %.300v", err)
	}
	if decoder.InputOffset() < int64(len(body)) {
		return problem.New(problem.InvalidRequest, "the body holds more than one JSON object")
	}
	return checkMembers(body)
}

// checkMembers refuses what decoding would take for an absent member: null, blank
// text, or a value that a later one replaces. That is how an unset variable in a
// script looks, and an absent guid or target means "all". body is valid JSON.
func checkMembers(body []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return problem.New(problem.InvalidRequest, "the body must be a JSON object")
	}
	var named []string
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		is := func(other string) bool { return strings.EqualFold(name, other) } // as the decoder compares
		if slices.ContainsFunc(named, is) {
			return problem.New(problem.InvalidRequest, "%s is given twice", name)
		}
		named = append(named, name)
		// Without these two, an action works on the same rows.
		var text string
		if !is("reason") && !is("after") && json.Unmarshal(value, &text) == nil && admin.Visible(text) == "" {
			return problem.New(problem.InvalidRequest, "%s is empty or null, so nothing was done: give it a value, or leave the member out", name)
		}
		// A job's row without its attempt or status is taken at any.
		var rows []json.RawMessage
		if is("rows") && json.Unmarshal(value, &rows) == nil {
			for _, row := range rows {
				if err := checkMembers(row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
