package http1

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// checkMethod refuses a method that cannot be relayed. CONNECT opens a tunnel,
// and TRACE would echo the target's credentials to the caller.
func checkMethod(method string) error {
	if !httpguts.ValidHeaderFieldName(method) { // Both are tokens.
		return errors.New("the method is not valid")
	}
	for _, refused := range [...]string{http.MethodConnect, http.MethodTrace, "TRACK"} {
		if strings.EqualFold(method, refused) {
			return fmt.Errorf("the method %s is not relayed", refused)
		}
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
