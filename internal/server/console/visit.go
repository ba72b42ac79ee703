package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/server/problem"
)

// visit is one request and its answer.
type visit struct {
	http.ResponseWriter
	*console
	request *http.Request
	session session
	// operator is empty until the session has been checked.
	operator string
}

func (v *visit) context() context.Context { return v.request.Context() }

func (v *visit) posted() bool { return v.request.Method == http.MethodPost }

func (v *visit) query(name string) string {
	return strings.TrimSpace(v.request.URL.Query().Get(name))
}

func (v *visit) field(name string) string { return v.request.PostForm.Get(name) }

func (v *visit) readForm(limit int64) error {
	v.request.Body = http.MaxBytesReader(v.ResponseWriter, v.request.Body, limit)
	err := v.request.ParseForm()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return problem.New(problem.TooLarge, "the form is larger than %s, so nothing was changed", size(limit))
	} else if err != nil {
		return problem.New(problem.InvalidRequest, "the form cannot be read, so nothing was changed")
	}
	return nil
}

func (v *visit) redirect(link string) error {
	http.Redirect(v, v.request, link, http.StatusSeeOther)
	return nil
}

// problemOf returns what the operator is told of an error, and logs the rest.
func (v *visit) problemOf(err error) *problem.Problem {
	p := problem.From(err)
	if p.Cause != nil && v.context().Err() == nil {
		v.Log.Error("a console request failed", "requestId", v.requestID(), "route", v.request.Pattern, "status", p.Status, "error", p.Cause)
	}
	return p
}

func (v *visit) requestID() string { return v.Header().Get("Waybill-Request-Id") }

func (v *visit) refuse(err error) {
	p := *v.problemOf(err)
	p.RequestID = v.requestID()
	if render(v, page{Template: "error", Title: http.StatusText(p.Status), Status: p.Status}, p) != nil {
		http.Error(v, p.Detail, p.Status)
	}
}
