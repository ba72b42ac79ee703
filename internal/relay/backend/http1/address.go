package http1

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay/template"
)

// address is one place where requests can go.
type address struct {
	// key is the target's setting that names it.
	key string
	url *url.URL
	// template is the whole URL of a lookup or a reversal. It is nil where url is the base of callers' paths.
	template *template.Template
}

// parseAddress does not quote the URL in its errors, since it may hold a secret.
func parseAddress(key, rawURL string) (address, error) {
	u, err := url.Parse(rawURL)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return address{}, fmt.Errorf("%s must look like http://host/path or https://host/path", key)
	case u.User != nil:
		return address{}, fmt.Errorf("%s must not hold a user or password: put an Authorization header under headers", key)
	case !ascii.Visible(u.Host + u.RawQuery):
		return address{}, fmt.Errorf("%s must be ASCII without spaces: escape its query, and write its host in Punycode", key)
	}
	return address{key: key, url: u}, nil
}

func parseTemplateAddress(key, text string) (address, error) {
	parsed, err := template.Parse(text, template.InURL)
	if err != nil {
		return address{}, fmt.Errorf("%s: %w", key, err)
	}
	at, err := parseAddress(key, parsed.Sample())
	if err != nil {
		return address{}, err
	}
	if err := urlpath.Check(requestURI(parsed.Sample())); err != nil {
		return address{}, fmt.Errorf("%s: %w", key, err)
	}
	at.template = &parsed
	return at, nil
}

// urlKey names an entry of a target's url.
func urlKey(urls []string, i int) string {
	if len(urls) == 1 {
		return "url"
	}
	return fmt.Sprintf("url[%d]", i)
}

// templateAddresses returns the address of a lookup or a reversal. If that begins
// with one of the target's URLs, the same below each of the others follows, to stand in for it.
func templateAddresses(key, text string, urls []string) ([]address, error) {
	named, err := parseTemplateAddress(key, text)
	if err != nil {
		return nil, err
	}
	addresses := []address{named}
	base, below := -1, text
	for i, rawURL := range urls {
		rest, found := strings.CutPrefix(text, strings.TrimSuffix(rawURL, "/"))
		if found && len(rest) < len(below) && (rest == "" || rest[0] == '/' || rest[0] == '?') {
			base, below = i, rest
		}
	}
	for i, rawURL := range urls {
		if base < 0 || i == base {
			continue
		}
		standIn, err := parseTemplateAddress(urlKey(urls, i), template.Literal(strings.TrimSuffix(rawURL, "/"))+below)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, standIn)
	}
	return addresses, nil
}

// uri returns what stands in the request line.
func (a *address) uri(callersPath string, values template.Values) (string, error) {
	if a.template == nil {
		return joinURI(a.url, callersPath), nil
	}
	filled, err := a.template.Fill(values)
	if _, namesValue := errors.AsType[*template.ValueError](err); namesValue {
		return "", fmt.Errorf("its url: %w", err)
	}
	// No escape hides ".." from a server.
	uri := requestURI(filled)
	if err := cmp.Or(err, urlpath.Check(uri)); err != nil {
		return "", fmt.Errorf("its url, with %v: %w", a.template.Names(), err)
	}
	return uri, nil
}

// notInPath matches what a path holds only percent-encoded.
var notInPath = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@\[\]%/-]+`)

// requestURI returns the path and the query of a URL. net/url would not do: to encode
// one character of a path, it decodes all, and the %2F of a value would become a slash.
func requestURI(rawURL string) string {
	rawURL, _, _ = strings.Cut(rawURL, "#")
	rawURL, query, hasQuery := strings.Cut(rawURL, "?")
	_, hostAndPath, _ := strings.Cut(rawURL, "//")
	_, path, _ := strings.Cut(hostAndPath, "/")
	uri := "/" + notInPath.ReplaceAllStringFunc(path, template.PercentEncode)
	if hasQuery {
		uri += "?" + query
	}
	return uri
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
