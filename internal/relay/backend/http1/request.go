package http1

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

// request is a call, a lookup or a reversal, made ready for the wire.
type request struct {
	relay.Call
	server     *server
	path       string // below the server's URL, unless that is a template
	guidHeader string // empty if the GUID is not sent
	own        ownHeaders
	signer     *signer // nil if it is not signed
	token      *token  // nil if it needs none
	// values are the transaction's. They may be nil if no template has a placeholder.
	values template.Values
	// isRead leaves out a header whose value is missing, where any other request fails.
	isRead bool
}

var errInvalidHeader = errors.New("a header's name or value is not valid in HTTP")

// head is a request's line and headers, while they are written.
type head struct {
	text    []byte
	invalid bool
}

func (h *head) add(name, value string) {
	h.invalid = h.invalid || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value)
	h.text = append(append(append(append(h.text, name...), ": "...), value...), "\r\n"...)
}

// appendHead appends the request line and the headers for one of the server's addresses.
func (r *request) appendHead(address int, b []byte, bodySize int64) ([]byte, error) {
	method, at := r.Request.Method, &r.server.addresses[address]
	if err := checkMethod(method); err != nil {
		return nil, err
	}
	uri, err := at.uri(r.path, r.values)
	if err != nil {
		return nil, err
	}
	for _, part := range [...]string{method, " ", uri, " HTTP/1.1\r\n"} {
		b = append(b, part...)
	}
	h := head{text: b}
	h.add("Host", at.url.Host)
	r.addCallers(&h)
	if err := r.addOwn(&h); err != nil {
		return nil, err
	}
	if bodySize > 0 || method != http.MethodGet && method != http.MethodHead {
		h.text = append(strconv.AppendInt(append(h.text, "Content-Length: "...), bodySize, 10), "\r\n"...)
	}
	if r.signer != nil && !h.invalid {
		sent := relay.Request{Method: method, Path: uri, Body: r.Request.Body}
		if signature, err := r.signer.sign(sent, h.text[len(b):], r.values); err == nil {
			h.add(r.signer.header, signature)
		} else if !r.isRead {
			return nil, fmt.Errorf("sign.text: %w", err)
		}
	}
	if h.invalid {
		return nil, errInvalidHeader
	}
	return append(h.text, "\r\n"...), nil
}

// addCallers adds those of the request's headers that the hub does not set itself.
func (r *request) addCallers(h *head) {
	guidKey := headerkind.AsBackendsRead(r.guidHeader)
	for name, values := range r.Request.Header {
		key := headerkind.AsBackendsRead(name)
		if _, replaced := r.own[key]; replaced || key == guidKey || ofConnection(key) || r.token != nil && key == authorization {
			continue
		}
		for _, value := range values {
			h.add(name, value)
		}
	}
}

func (r *request) addOwn(h *head) error {
	for _, header := range r.own {
		if header.withheld || r.isRead && header.value.Uses(template.GUID) {
			continue
		}
		if value, err := header.value.Fill(r.values); err == nil {
			h.add(header.name, value)
		} else if !r.isRead {
			return fmt.Errorf("the header %s: %w", header.name, err)
		}
	}
	if r.guidHeader != "" {
		h.add(r.guidHeader, string(r.GUID))
	}
	if r.token != nil {
		h.add(authorization, r.token.header.Reveal())
	}
	return nil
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
