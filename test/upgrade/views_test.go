package upgrade

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

// view is a read, or the repeat of a write, with the answer that the release gave.
type view struct {
	request
	want hubtest.Answer
	// changedByRestore is set where a restore must put the release's answer in doubt.
	changedByRestore bool
}

func (h *hub) watch(requests ...request) {
	for _, r := range requests {
		h.views = append(h.views, view{request: r})
	}
}

func (h *hub) watchUnlessRestored(requests ...request) {
	for _, r := range requests {
		h.views = append(h.views, view{request: r, changedByRestore: true})
	}
}

// record keeps the answers of a second round, since a first download changes a receipt.
func (h *hub) record() {
	for range 2 {
		for i := range h.views {
			h.views[i].want = h.do(h.views[i].request)
		}
	}
}

func (h *hub) compare(restored bool) {
	for _, v := range h.views {
		if restored && v.changedByRestore {
			continue
		}
		if differences := answerDifferences(v.want, h.do(v.request)); differences != nil {
			h.t.Errorf("%s %s %q, as %s:\n%.2000s", v.method, v.path, v.headers, v.as[1], strings.Join(differences, "\n"))
		}
	}
}

// passing names the headers and members that are for one answer only, or for people.
var passing = []string{"Date", "Content-Length", "Retry-After", "Waybill-Request-Id", "requestId", "detail"}

func answerDifferences(want, got hubtest.Answer) (differences []string) {
	if got.Status != want.Status {
		return []string{fmt.Sprintf("the release gave %s\nand this tree %s", want, got)}
	}
	for name, values := range want.Header {
		if !slices.Contains(passing, name) && !slices.Equal(values, got.Header[name]) {
			differences = append(differences, fmt.Sprintf("the header %s was %q, and is %q", name, values, got.Header[name]))
		}
	}
	switch {
	case want.Body == got.Body:
	case isPayload(want):
		differences = append(differences, fmt.Sprintf("the body was %.200q, and is %.200q", want.Body, got.Body))
	default:
		differences = append(differences, lacks("", decode(want.Body), decode(got.Body))...)
	}
	return differences
}

// isPayload tells bytes that the hub keeps for others from JSON of its own.
func isPayload(a hubtest.Answer) bool {
	mediaType := a.Header.Get("Content-Type")
	download := a.Header.Get("message-id") != "" || strings.HasPrefix(a.Request.URL.Path, internalAPI+"/messages/")
	replay := strings.HasPrefix(a.Request.URL.Path, "/relay/") && a.Status != http.StatusAccepted
	return mediaType != "application/problem+json" && (download || replay || !strings.HasPrefix(mediaType, jsonType))
}

// decode returns text that is not JSON as it is.
func decode(text string) (value any) {
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}

// growing names the lists that may gain items, anywhere.
var growing = []string{"audit", "entries"}

// lacks says what the JSON value got does not have of want. It may have more members.
func lacks(path string, want, got any) (differences []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, isObject := got.(map[string]any); isObject {
			for _, name := range slices.Sorted(maps.Keys(want)) {
				if _, present := got[name]; !present || !slices.Contains(passing, name) {
					differences = append(differences, lacks(path+"."+name, want[name], got[name])...)
				}
			}
			return differences
		}
	case []any:
		got, isList := got.([]any)
		if isList && len(got) > len(want) && slices.Contains(growing, path[strings.LastIndex(path, ".")+1:]) {
			got = slices.DeleteFunc(slices.Clone(got), func(item any) bool {
				return !slices.ContainsFunc(want, func(known any) bool { return lacks(path, known, item) == nil })
			})
		}
		if isList && len(got) == len(want) {
			for i := range want {
				differences = append(differences, lacks(fmt.Sprintf("%s[%d]", path, i), want[i], got[i])...)
			}
			return differences
		}
	}
	if !reflect.DeepEqual(want, got) {
		differences = append(differences, fmt.Sprintf("%s was %.600v, and is %.600v", path, fmt.Sprint(want), fmt.Sprint(got)))
	}
	return differences
}

func TestAnAnswerMayOnlyGain(t *testing.T) {
	const was = `{"state":"DONE","detail":"a","items":[{"n":1},{"n":2}],"audit":[{"n":1}]}`
	for is, differs := range map[string]bool{
		`{"state":"DONE","detail":"b","items":[{"n":1,"m":0},{"n":2}],"audit":[{"n":2},{"n":1}],"new":1}`: false,

		`{"state":"SENT","detail":"a","items":[{"n":1},{"n":2}],"audit":[{"n":1}]}`:         true,
		`{"state":"DONE","items":[{"n":1},{"n":2}],"audit":[{"n":1}]}`:                      true,
		`{"state":"DONE","detail":"a","items":[{"n":2},{"n":1}],"audit":[{"n":1}]}`:         true,
		`{"state":"DONE","detail":"a","items":[{"n":1},{"n":2},{"n":2}],"audit":[{"n":1}]}`: true,
		`{"state":"DONE","detail":"a","items":[{"n":"1"},{"n":2}],"audit":[{"n":1}]}`:       true,
		`{"state":"DONE","detail":"a","items":[{"n":1},{"n":2}],"audit":[{"n":2},{"n":3}]}`: true,
		`not JSON`: true,
	} {
		if found := lacks("", decode(was), decode(is)); (found != nil) != differs {
			t.Errorf("%s: found %q", is, found)
		}
	}
}
