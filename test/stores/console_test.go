package stores_test

import (
	"net/http"
	"net/url"
	"regexp"

	"github.com/waybill/waybill/test/hubtest"
)

func sessionOn(node *hubtest.Node) string {
	return (&http.Cookie{Name: "waybill_session", Value: "session." + node.Admin().Token}).String()
}

// consolePage returns the overview as a signed-in operator sees it.
func consolePage(node *hubtest.Node) string {
	return node.With("").Get("/console/", "Cookie", sessionOn(node)).Body
}

var formToken = regexp.MustCompile(`name="form_token" value="([^"]+)"`)

// consoleAction opens the console's form for an action, and sends it.
func (h *hub) consoleAction(node *hubtest.Node, action, subject string) hubtest.Answer {
	h.t.Helper()
	page, session := "/console/do/"+action+"?subject="+subject, sessionOn(node)
	found := formToken.FindStringSubmatch(node.With("").Get(page, "Cookie", session).Want(200).Body)
	if found == nil {
		h.t.Fatalf("%s has no form", page)
	}
	form := url.Values{"form_token": {found[1]}, "reason": {"a test"}}
	return node.With("").Do(http.MethodPost, page, form.Encode(), "Cookie", session, "Content-Type", "application/x-www-form-urlencoded")
}
