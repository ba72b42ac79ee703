package http1

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay"
)

// request is a call made ready for the wire.
type request struct {
	relay.Call
	host, uri  string
	guidHeader string // empty if the GUID is not sent
	own        ownHeaders
}

// appendHead appends the request line and the headers.
func (r *request) appendHead(b []byte, bodySize int64) ([]byte, error) {
	method := r.Request.Method
	if err := checkMethod(method); err != nil {
		return nil, err
	}
	for _, part := range [...]string{method, " ", r.uri, " HTTP/1.1\r\n"} {
		b = append(b, part...)
	}
	valid := true
	add := func(name, value string) {
		valid = valid && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		b = append(append(append(append(b, name...), ": "...), value...), "\r\n"...)
	}
	add("Host", r.host)
	guidKey := asBackendsRead(r.guidHeader)
	for name, values := range r.Request.Header {
		key := asBackendsRead(name)
		if _, replaced := r.own[key]; replaced || key == guidKey || ofConnection(key) {
			continue
		}
		for _, value := range values {
			add(name, value)
		}
	}
	for _, header := range r.own {
		if !header.withheld {
			add(header.name, header.valueFor(r.GUID, r.Caller))
		}
	}
	if r.guidHeader != "" {
		add(r.guidHeader, string(r.GUID))
	}
	if !valid {
		return nil, errors.New("a header's name or value is not valid in HTTP")
	}
	if bodySize > 0 || method != http.MethodGet && method != http.MethodHead {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), bodySize, 10), "\r\n"...)
	}
	return append(b, "\r\n"...), nil
}

// checkMethod refuses a method that cannot be relayed. CONNECT opens a tunnel,
// and TRACE would echo the target's credentials to the caller.
func checkMethod(method string) error {
	if !httpguts.ValidHeaderFieldName(method) { // Both are tokens.
		return errors.New("the method is not valid")
	}
	if upper := strings.ToUpper(method); upper == http.MethodConnect || upper == http.MethodTrace || upper == "TRACK" {
		return fmt.Errorf("the method %s is not relayed", upper)
	}
	return nil
}

// joinURI puts a caller's path and query below base, with one slash at the seam.
func joinURI(base *url.URL, pathAndQuery string) string {
	prefix := cmp.Or(base.EscapedPath(), "/")
	if strings.HasPrefix(pathAndQuery, "/") {
		prefix = strings.TrimSuffix(prefix, "/")
	}
	if base.RawQuery == "" {
		return prefix + pathAndQuery
	}
	path, query, _ := strings.Cut(pathAndQuery, "?")
	if query != "" {
		query = "&" + query
	}
	return prefix + path + "?" + base.RawQuery + query
}
