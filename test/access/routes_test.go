package access_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

type row struct {
	method, pattern, query string
	cells                  []string
}

// door is the first part of the path.
func (r row) door() string { return strings.Split(r.pattern, "/")[1] }

func rows(t *testing.T) (all []row) {
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "st" {
			continue
		}
		if len(words) != 2+kinds {
			t.Fatalf("want %d cells in %s", kinds, line)
		}
		pattern, query, _ := strings.Cut(words[1], "?")
		all = append(all, row{words[0], pattern, query, words[2:]})
	}
	return all
}

// apiRoutes returns those of openapi.json, which a test of the door holds against its endpoints.
func apiRoutes(t *testing.T) (routes []string) {
	document, err := openapi3.NewLoader().LoadFromFile(filepath.Join(testenv.Root(), "internal", "server", "api", "openapi.json"))
	if err != nil {
		t.Fatal(err)
	}
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			routes = append(routes, method+" "+path)
		}
	}
	return routes
}

var muxPattern = regexp.MustCompile(`"(GET|POST|PUT|PATCH|DELETE) ([^" ]*)"`)

// spellOut writes the patterns that are built from a constant. Any other such one has no row, and fails the test.
var spellOut = strings.NewReplacer(`"+startPath`, `/oidc/start"`, `"+config.CallbackPath`, config.CallbackPath+`"`)

// routesOf returns the patterns in the source of a door for browsers, since a ServeMux does not list its own.
func routesOf(t *testing.T, door string) (routes []string) {
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), "internal", "server", door, "*.go")) // the pattern is well formed
	for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range muxPattern.FindAllStringSubmatch(spellOut.Replace(string(source)), -1) {
			routes = append(routes, found[1]+" /"+door+found[2])
		}
	}
	return routes
}

func TestEveryRouteHasItsRow(t *testing.T) {
	listed := map[string]bool{}
	for _, r := range rows(t) {
		listed[r.method+" "+r.pattern] = true
	}
	for _, route := range slices.Concat(apiRoutes(t), routesOf(t, "console"), routesOf(t, "portal")) {
		if !listed[route] {
			t.Errorf("the table has no row for %s", route)
		}
		delete(listed, route)
	}
	for _, route := range slices.Sorted(maps.Keys(listed)) {
		t.Errorf("the table has a row for %s, which is no route", route)
	}
}

func TestEachPrincipalFaresAsTheTableSays(t *testing.T) {
	principals, approval := startHub(t)
	for _, p := range principals {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			p.client = p.client.In(t)
			sessions := map[string]session{"console": p.signInToConsole(), "portal": p.signInToPortal()}
			for _, r := range rows(t) {
				want := r.cells[p.kind]
				if r.door() == "portal" && p.pasted() == "" {
					want = r.cells[stranger]
				}
				answer := p.try(r, sessions[r.door()], approval)
				if got := cellOf(answer); got != want {
					t.Errorf("want %s, got %s: %.150q", want, got, answer)
				}
			}
		})
	}
}

func cellOf(answer hubtest.Answer) string {
	switch next := answer.Header.Get("Location"); {
	case answer.Status == http.StatusUnauthorized, strings.Contains(next, "/signin?") && next != "/portal/signin?ended=out",
		answer.Status == http.StatusForbidden && strings.HasSuffix(answer.Request.URL.Path, "/signin"):
		return "-"
	case answer.Status == http.StatusForbidden:
		return "x"
	}
	return "Y"
}

// session is a browser's state after it has tried to sign in.
type session struct{ cookie, formToken string }

var formToken = regexp.MustCompile(`name="form_token" value="([^"]+)"`)

const formType = "application/x-www-form-urlencoded"

func (p principal) signInToConsole() session {
	return p.signIn("/console/", url.Values{"token": {p.client.Token}}, "waybill_session", "word."+p.client.Token)
}

func (p principal) signInToPortal() session {
	return p.signIn("/portal/", url.Values{"key": {p.pasted()}}, "waybill_portal", cmp.Or(p.pasted(), "none"))
}

// signIn writes the cookie itself for someone whom the door gives none.
func (p principal) signIn(root string, form url.Values, cookieName, forged string) session {
	answer := p.client.Do(http.MethodPost, root+"signin", form.Encode(), "Content-Type", formType)
	s := session{cookie: cookieName + "=" + forged}
	for _, cookie := range (&http.Response{Header: answer.Header}).Cookies() {
		if cookie.Name == cookieName && cookie.Value != "" {
			s.cookie = cookie.Name + "=" + cookie.Value
		}
	}
	if found := formToken.FindStringSubmatch(p.client.Get(root, "Cookie", s.cookie).Body); found != nil {
		s.formToken = found[1]
	}
	return s
}

var parameter = regexp.MustCompile(`{\w+}`)

// try makes a request that is well formed as far as any check of the principal.
// It names nothing that exists, but for the approval.
func (p principal) try(r row, s session, approval string) hubtest.Answer {
	id := hubtest.NewID()
	if strings.Contains(r.pattern, "/approval") {
		id = approval
	}
	path := strings.NewReplacer("{$}", "", "{action}", "cancel", "{form}", "add", "/relay/{target}", "/relay/bank").Replace(r.pattern)
	path, body, header := parameter.ReplaceAllString(path, id)+"?"+r.query, "", p.header
	switch part := strings.Split(r.pattern, "/"); {
	case part[1] == "console":
		path += "&id=" + id
		header = append(slices.Clip(header), "Cookie", s.cookie, "Content-Type", formType)
		body = url.Values{"form_token": {s.formToken}, "id": {id}, "token": {cmp.Or(p.client.Token, "none")}, "decision": {"approve"}}.Encode()
	case part[1] == "portal":
		header = append(slices.Clip(header), "Cookie", s.cookie, "Content-Type", formType, "Portal-Form-Token", s.formToken)
		body = url.Values{"form_token": {s.formToken}, "key": {cmp.Or(p.pasted(), "none")}}.Encode()
	case part[1] == "relay":
		header = append(slices.Clip(header), "Idempotency-Key", id)
	case part[1] == "api" && part[2] == "admin":
		header, body = append(slices.Clip(header), "Content-Type", "application/json"), "{}"
	default:
		path += "&topicName=invoices"
		header, body = append(slices.Clip(header), "bp-id", mailbox, "message-type", "Order", "Content-Type", "application/xml"), fmt.Sprintf("<order id=%q/>", id)
	}
	if r.method == http.MethodGet {
		body = ""
	}
	return p.client.Do(r.method, path, body, header...)
}
