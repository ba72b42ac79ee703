package console

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/server/problem"
)

// call is one request and its answer.
type call struct {
	http.ResponseWriter
	*console
	request *http.Request
	session session
	// principal and reader are nil until the session has been checked.
	principal *auth.Principal
	reader    *admin.Reader
}

func (v *call) context() context.Context { return v.request.Context() }

func (v *call) posted() bool { return v.request.Method == http.MethodPost }

func (v *call) query(name string) string {
	return strings.TrimSpace(v.request.URL.Query().Get(name))
}

func (v *call) field(name string) string { return v.request.PostForm.Get(name) }

func (v *call) readForm(limit int64) error {
	v.request.Body = http.MaxBytesReader(v.ResponseWriter, v.request.Body, limit)
	err := v.request.ParseForm()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return problem.New(problem.TooLarge, "the form is larger than %s, so nothing was changed", size(limit))
	} else if err != nil {
		return problem.New(problem.InvalidRequest, "the form cannot be read, so nothing was changed")
	}
	return nil
}

func (v *call) redirect(link string) error {
	http.Redirect(v, v.request, link, http.StatusSeeOther)
	return nil
}

// problemOf returns what the operator is told of an error, and logs the rest.
func (v *call) problemOf(err error) *problem.Problem {
	p := problem.From(err)
	if p.Cause != nil && v.context().Err() == nil {
		v.Log.Error("a console request failed", "requestId", v.requestID(), "route", v.request.Pattern, "status", p.Status, "error", p.Cause)
	}
	return p
}

// explain is problemOf for a page that shows the refusal beside its content.
func (v *call) explain(err error) (status int, detail string) {
	p := v.problemOf(err)
	return p.Status, p.Detail
}

func (v *call) requestID() string { return v.Header().Get("Waybill-Request-Id") }

func (v *call) refuse(err error) {
	p := *v.problemOf(err)
	p.RequestID = v.requestID()
	if render(v, page{Template: "error", Title: http.StatusText(p.Status), Status: p.Status}, p) != nil {
		http.Error(v, p.Detail, p.Status)
	}
}
