package portal_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

// front is a load balancer that sends each page to the other node than the last, and can break requests.
type front struct {
	portal string
	nodes  []*url.URL
	turn   atomic.Int64
	// uploads counts the files that a browser has begun to send.
	uploads atomic.Int64
	// hold, if set, keeps an upload unread until it is closed.
	hold atomic.Pointer[chan struct{}]
	// loseAnswers hangs up in place of an upload's answer, and down answers everything with 502.
	loseAnswers, down atomic.Bool
	// breakDownload hangs up in the middle of the next download, and ranges counts the requests for a part.
	breakDownload atomic.Bool
	ranges        atomic.Int64
}

func startFront(t *testing.T, nodes ...*hubtest.Node) *front {
	f := new(front)
	for _, node := range nodes {
		f.nodes = append(f.nodes, &url.URL{Scheme: "http", Host: node.Address})
	}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.portal = server.URL + basePath + "/portal"
	return f
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	turn := f.turn.Load()
	if !strings.Contains(r.URL.Path, "/static/") {
		turn = f.turn.Add(1)
	}
	proxy := httputil.NewSingleHostReverseProxy(f.nodes[int(turn)%len(f.nodes)])
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	switch {
	case f.down.Load():
		w.WriteHeader(http.StatusBadGateway)
		return
	case r.Header.Get("Range") != "":
		f.ranges.Add(1)
	case strings.Contains(r.URL.Path, "/files/") && f.breakDownload.Swap(false):
		proxy.FlushInterval = -1
		proxy.ModifyResponse = func(answer *http.Response) error {
			answer.Body = struct {
				io.Reader
				io.Closer
			}{io.LimitReader(answer.Body, answer.ContentLength/2), answer.Body}
			return nil
		}
	case strings.HasSuffix(r.URL.Path, "/upload"):
		f.uploads.Add(1)
		if hold := f.hold.Load(); hold != nil {
			<-*hold
		}
		if f.loseAnswers.Load() {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
	}
	proxy.ServeHTTP(w, r)
}

// holdUploads lasts until release is called, or the test ends.
func (f *front) holdUploads(t *testing.T) (release func()) {
	hold := make(chan struct{})
	f.hold.Store(&hold)
	release = func() {
		if f.hold.CompareAndSwap(&hold, nil) {
			close(hold)
		}
	}
	t.Cleanup(release)
	return release
}
