package operations_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestRevokingANameThatWasNeverSeenSaysSo(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		node := site.Configure("relay: {targets: {bank: {url: %q, timeout: 1m}}}", startBank(t).URL).Start()
		node.Partner("p11").Upload(hubtest.NewID(), "<order/>").Want(201)
		pay(node.App("mobile"), hubtest.NewID()).Want(200)
		for _, c := range []struct{ flag, name, note string }{
			{"--partner", "P11", `but "p11" was`},
			{"--partner", "p11", ""},
			{"--app", "p11", "never seen"},
			{"--app", "Mobile", `but "mobile" was`},
			{"--app", "mobile", ""},
			{"--operator", strings.ToUpper(hubtest.Operator), `but "` + hubtest.Operator + `" was`},
		} {
			result := succeed(t, node.Operate("token", "revoke", c.flag, c.name))
			if !strings.Contains(result.Stderr, c.note) || (result.Stderr == "") != (c.note == "") {
				t.Errorf("%s %s: want the note %q, got %s", c.flag, c.name, c.note, result)
			}
		}
	})
}
