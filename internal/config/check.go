package config

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/relay/field"
)

// checkURL returns the parsed URL, or nil if it is empty or refused. A refusal never repeats the
// value, which may hold a password.
func (r *report) checkURL(key, raw string) *url.URL {
	if raw == "" {
		return nil
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsFunc(raw, unicode.IsSpace):
		r.refuse(key, "write an http:// or https:// URL with a host and no spaces")
	case u.Port() != "" && !validPort(u.Port(), forDialling):
		r.refuse(key, "the port must be from 1 to 65535")
	case u.User != nil:
		r.refuse(key, "must not hold a user or password, since URLs are logged and shown")
	case strings.Contains(raw, "#"):
		r.refuse(key, "must not hold a #fragment")
	default:
		return u
	}
	return nil
}

// addressUse tells apart the two kinds of address: one to listen on may leave host and port open.
type addressUse bool

const (
	forDialling  addressUse = false
	forListening addressUse = true
)

func (r *report) checkHostPort(key, address string, use addressUse) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !validPort(port, use) || host == "" && use == forDialling || strings.ContainsAny(host, " /,") {
		r.refuse(key, "%q is not HOST:PORT", address)
	}
}

func validPort(port string, use addressUse) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && (n > 0 || use == forListening)
}

// checkPair refuses one of two keys without the other.
func (r *report) checkPair(parent, nameA, a, nameB, b string) {
	if a != "" && b == "" {
		r.refuse(childKey(parent, nameB), "is required with %s", nameA)
	}
	if a == "" && b != "" {
		r.refuse(childKey(parent, nameA), "is required with %s", nameB)
	}
}

// checkNotEmptied refuses an empty list where it could be read as either "none" or "all".
func (r *report) checkNotEmptied(key string, length int) {
	if length == 0 && r.given.has(key) {
		r.refuse(key, "is empty: list a value, or leave the key out")
	}
}

func (r *report) checkAtMost(key string, length, most int) {
	if length > most {
		r.refuse(key, "has %d entries: give at most %d", length, most)
	}
}

func (r *report) checkFields(key string, paths []string) {
	for i, path := range paths {
		r.checkField(r.given.item(key, i), path)
	}
}

func (r *report) checkField(key, path string) {
	if path == "" {
		return
	}
	if _, err := field.Parse(path); err != nil {
		r.refuse(key, "%v", err)
	}
}

func (r *report) checkName(key, name string) {
	if err := CheckName(name); err != nil {
		r.refuse(key, "%v", err)
	}
}

// CheckName refuses what could not be stored, shown and sent in a header as it is.
func CheckName(name string) error {
	const maxLength = 255
	if len(name) > maxLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("must be at most %d bytes of text, without control characters", maxLength)
	}
	return nil
}
