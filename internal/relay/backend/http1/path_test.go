package http1

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
)

func TestPathsArriveAsSent(t *testing.T) {
	t.Parallel()
	for _, test := range [][3]string{
		{"", "", "/"},
		{"", "?a=1", "/?a=1"},
		{"/api", "", "/api"},
		{"/api/", "/a%2Fb//c/", "/api/a%2Fb//c/"},
		{"/a%20b", "/%c3%bc;v=1/...?q=../%zz&&", "/a%20b/%c3%bc;v=1/...?q=../%zz&&"},
		{"/api?key=1", "/a?b=2", "/api/a?key=1&b=2"},
	} {
		b := listen(t, nil, always(accepted))
		call := transfer("{}")
		call.Request.Path = test[1]
		want(t, open(t, b.url+test[0]).Send(t.Context(), call), relay.Executed, "0000")
		if got := b.only(t).RequestURI; got != test[2] {
			t.Errorf("%q below %q arrived as %q", test[1], test[0], got)
		}
	}
}

func TestPathsThatCouldLeaveTheURLAreRefused(t *testing.T) {
	t.Parallel()
	for _, refused := range []string{
		"/..", "/a/./b", "/%2e%2E/a", "/a%2f..%2fb", "/%252e%252e/", "/..;x/a", "/..%20/a", `/a\b`, "/a%5c..%5cb", "/..%3f",
		"/%c0%ae%c0%ae/", "/a%00", "/a%0d%0a", "/%zz", "/a b", "/a#b", "/ü", "?a\r\nb", "a", "@a", "/" + strings.Repeat("a", 8<<10),
	} {
		if urlpath.Check(refused) == nil {
			t.Errorf("%.40q passed", refused)
		}
	}
}

func TestNoAcceptedPathLeavesTheURLHoweverOftenItIsDecoded(t *testing.T) {
	t.Parallel()
	pieces := []string{"/", "/", ".", "..", "%2e", "%2F", "%25", "2e", "2f", "%5c", "a", ";"}
	random, passed := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		sent := "/"
		for range random.IntN(8) {
			sent += pieces[random.IntN(len(pieces))]
		}
		if urlpath.Check(sent) != nil {
			continue
		}
		passed++
		read := joinURI(&url.URL{Path: "/api"}, sent)
		for range 4 {
			if !strings.HasPrefix(path.Clean(strings.ReplaceAll(read, `\`, "/"))+"/", "/api/") {
				t.Fatalf("%q can be read as %q", sent, read)
			}
			if decoded, err := url.PathUnescape(read); err == nil {
				read = decoded
			}
		}
	}
	if passed < 5000 {
		t.Errorf("only %d paths passed", passed)
	}
}
