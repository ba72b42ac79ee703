package sftp

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/pkg/sftp"

	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/server/problem"
)

var (
	errSignedOut = errors.New("its credential is no longer accepted")

	errBrokenOff = problem.New(problem.InvalidRequest, "the connection ended before the file was closed")
	errNoSuch    = problem.New(problem.NotFound, "there is no such file or folder")
	errDraining  = problem.New(problem.Unavailable, "this node is shutting down; connect again")
	errWrongWay  = problem.New(problem.InvalidRequest, "a file that is open for writing cannot be read, nor the reverse")
)

func forbidden(text string) error {
	return problem.New(problem.Forbidden, "%s", text)
}

// status is a refusal as the library sends it. It wraps nothing but its code, or the
// library would take a fault that wraps io.EOF for the end of a file.
type status struct {
	code error
	text string
}

func (s status) Error() string { return s.text }
func (s status) Unwrap() error { return s.code }

// statusOf picks one of SFTP's few codes. Some clients drop the words that come with
// "permission denied", so that is only for those which drop them anyway.
func (c client) statusOf(p *problem.Problem) status {
	s := status{sftp.ErrSSHFxFailure, legible(p.Detail)}
	switch p.Status {
	case http.StatusNotFound, http.StatusGone:
		s.code = sftp.ErrSSHFxNoSuchFile
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotAcceptable, http.StatusUnsupportedMediaType, http.StatusConflict:
		if c.showsOnlyCodes {
			s.code = sftp.ErrSSHFxPermissionDenied
		}
	}
	return s
}

// refuse returns the answer to a request that has failed, and sees to it that the user can read why.
func (s *session) refuse(p *problem.Problem) error {
	refusal := s.client.statusOf(p)
	if s.client.viaOpenSSH && p.Status != http.StatusNotFound {
		_, _ = io.WriteString(s.stderr, spoken(p.Detail)) // The answer goes the same way, and fails too.
	}
	return refusal
}

// spoken returns a line for the user's terminal.
func spoken(text string) string { return "waybill: " + legible(text) + "\r\n" }

func legible(text string) string {
	return strings.Map(func(r rune) rune {
		if plaintext.Legible(r) {
			return r
		}
		return '?'
	}, text)
}
