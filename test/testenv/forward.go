package testenv

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"
)

// Forward returns a handler that passes requests on to a server, with their signatures intact.
func Forward(t testing.TB, endpoint string) http.Handler {
	t.Helper()
	upstream, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = upstream.Scheme, upstream.Host
			// MinIO hangs up on a body that it refuses early, and the failed write would hide its answer.
			if r.In.ContentLength > 0 {
				r.Out.Header.Set("Expect", "100-continue")
			}
		},
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true, ExpectContinueTimeout: time.Minute},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
}
