package transfer

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Shared header values spare each answer an allocation. Nothing appends to them.
var (
	noCache  = []string{"no-cache, no-store, max-age=0, must-revalidate"}
	noSniff  = []string{"nosniff"}
	noFrames = []string{"DENY"}
)

// ForbidCaching keeps an answer out of every cache, where it would escape the next check of its reader.
func ForbidCaching(header http.Header) { header["Cache-Control"] = noCache }

// Begin starts one of the hub's own answers.
func Begin(w http.ResponseWriter, status int, contentType string, length int64) {
	header := w.Header()
	ForbidCaching(header)
	header["X-Content-Type-Options"], header["X-Frame-Options"] = noSniff, noFrames
	if contentType != "" {
		header["Content-Type"] = []string{contentType}
	}
	if status != http.StatusNoContent {
		header["Content-Length"] = []string{strconv.FormatInt(length, 10)}
	}
	w.WriteHeader(status)
}

// attachment returns the Content-Disposition of a download (RFC 6266). A name that
// not every client would read alike goes in filename*, after a likeness in plain ASCII.
func attachment(name string) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1 // an accent, which has been taken off its letter
		case r < ' ' || r > '~' || strings.ContainsRune(`"%/\`, r):
			return '_'
		}
		return r
	}, norm.NFD.String(name))
	plain = strings.ReplaceAll(plain, "=?", "__") // some clients would decode it, as in a mail
	if plain == name {
		return `attachment; filename="` + name + `"`
	}
	if strings.Trim(plain, ". ") == "" {
		plain = "_"
	}
	return `attachment; filename="` + plain + `"; filename*=UTF-8''` + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}
