package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/quota"
)

const (
	// minMemory bounds the bodies of the requests in progress, unless it is too
	// small for memoryShares of the largest. One caller has one share at each target.
	minMemory    = 256 << 20
	memoryShares = 4
	// minWeight is what a request counts as at least, which bounds their number too.
	minWeight = 32 << 10
)

var (
	errNotCaller = &ForbiddenError{"the token's subject is not among the target's callers"}
	errNotListed = &ForbiddenError{"the application is not among the target's callers"}
	errPartner   = &ForbiddenError{"the relay is for applications, and the credential is a partner's"}
	errBarred    = &ForbiddenError{"the application is limited to the exchange"}
)

// CheckRole refuses a principal that may not use the relay at all.
func CheckRole(principal *auth.Principal) error {
	if principal.Account() == auth.Partner {
		return errPartner
	}
	if !principal.CanRelay() {
		return &ForbiddenError{"the token lacks the role @relay, or a subject"}
	}
	return nil
}

// Admission is a request that has been let in. Its door reads the body with
// ReadBody, calls ReadThrough, or Submit and perhaps Await, writes the answer, and then calls Free.
type Admission struct {
	// Target is set once it is known to exist, also if Admit fails after that.
	Target TargetName
	// Header is what is sent on of the request's header. The door may add its own to it.
	Header Header

	ledger  *Ledger
	target  *target
	caller  Caller
	request Request
	// sent is the header as it came, from which a GUID may be built.
	sent Header
	// submission is set by Submit.
	submission Submission
	memory     quota.Reservation
	// barred marks a caller whose record keeps it out of the relay. It is let in only
	// as far as to get the answer to what it sent before.
	barred bool
}

// Admit is where every door begins. It decides all that can be decided before the
// body is read, so that no stranger makes the hub hold one. Size is the body's
// length, or negative if that is not known.
//
// It refuses in this order: the role (*ForbiddenError), the target (ErrNoTarget), its
// callers (*ForbiddenError), the envelope (*InvalidError) and the memory (ErrBusy).
func (l *Ledger) Admit(principal *auth.Principal, name TargetName, request Request, size int64) (Admission, error) {
	if err := CheckRole(principal); err != nil {
		return Admission{}, err
	}
	a, err := l.admit(principal, name, request, size)
	if err != nil && !errors.Is(err, ErrBusy) && principal.BarredFrom(auth.OnlyRelay) {
		err = errBarred
	}
	return a, err
}

func (l *Ledger) admit(principal *auth.Principal, name TargetName, request Request, size int64) (Admission, error) {
	t, err := l.target(name)
	if err != nil {
		return Admission{}, err
	}
	a := Admission{Target: t.Name, ledger: l, target: t, caller: Caller(principal.Subject), request: request, sent: request.Header, barred: principal.BarredFrom(auth.OnlyRelay)}
	if len(t.Callers) > 0 && !slices.Contains(t.Callers, a.caller) {
		if principal.Account() != "" {
			return Admission{Target: t.Name}, errNotListed
		}
		return Admission{Target: t.Name}, errNotCaller
	}
	if checker := t.Backend.Abilities().Checker; checker == nil {
		a.Header = Header{}
	} else if a.Header, err = checker.CheckRequest(request); err != nil {
		return Admission{Target: t.Name}, invalid("%v", err)
	}
	t.addPassed(a.Header, request.Header)
	a.request.Header = a.Header
	if size < 0 || size > t.MaxBody {
		size = t.MaxBody
	}
	a.memory = l.memory.For(a.user(a.barred))
	if a.memory.Add(max(size, minWeight)) != nil {
		return Admission{Target: t.Name}, ErrBusy
	}
	return a, nil
}

// user names a share of the memory. What a caller sends while it is barred has one of
// its own, so that the other tells whether something from before is still in progress.
func (a *Admission) user(barred bool) quota.User {
	if barred {
		return shareOf(a.Target, a.caller) + "\nbarred"
	}
	return shareOf(a.Target, a.caller)
}

func shareOf(target TargetName, caller Caller) quota.User {
	return quota.User(string(target) + "\n" + string(caller))
}

// Narrow holds the request to its caller's record as it is now, for a door whose body
// took long. Its retry may have been refused on another node meanwhile, and that must stay true.
func (a *Admission) Narrow(principal *auth.Principal) {
	a.barred = a.barred || principal.BarredFrom(auth.OnlyRelay)
}

// Policy returns the settings under which the request was let in. They hold for it to its end.
func (a *Admission) Policy() *Policy { return &a.target.Policy }

// Free gives back the memory of the request and of its answer.
func (a *Admission) Free() { a.memory.Free() }

// ReadBody takes the body from read, and returns it. Read should stop at the
// limit, with an error in its door's words; a longer body is refused here anyway.
func (a *Admission) ReadBody(read func(limit int64) ([]byte, error)) ([]byte, error) {
	body, err := read(a.target.MaxBody)
	if err == nil && int64(len(body)) > a.target.MaxBody {
		return nil, invalid("the body is larger than the limit of %d bytes", a.target.MaxBody)
	}
	a.request.Body = body
	return body, err
}

// IsReadThrough reports whether the request goes to the backend unrecorded. A
// caller who gives a GUID asks for the ledger, also for a read.
func (a *Admission) IsReadThrough(key Key) bool {
	reader := a.target.Backend.Abilities().Reader
	switch {
	case !a.target.ReadThrough || reader == nil || !reader.IsRead(a.request):
		return false
	case a.target.GUIDFrom != nil:
		return a.target.lacksGUID(a.caller, a.asSent())
	}
	return key.Text == ""
}

// ReadThrough makes a read that the ledger does not record. It shares the target's
// slots. The error is a *HeldBackError, ErrNoLedger, or why the call failed.
func (a *Admission) ReadThrough(ctx context.Context) (Answer, error) {
	if a.barred {
		return Answer{}, errBarred
	}
	if !a.IsReadThrough(Key{}) {
		return Answer{}, invalid("this request is sent only under a GUID")
	}
	granted, err := a.ledger.takeSlot(ctx, a.target, forRead)
	if err != nil {
		return Answer{}, err
	}
	defer granted.release()
	granted.beginCall()
	by := time.Now().Add(a.target.Window.Timeout)
	answer, err := a.target.Backend.Abilities().Reader.ReadThrough(ctx, Call{Caller: a.caller, Request: a.request, WriteBy: by, AnswerBy: by})
	return answer, cmp.Or(err, a.hold(&answer, false))
}

// hold counts an answer against the quota while a client reads it. Only a stored
// one can be refused. A fresh one is owed to its caller, so it overdraws the
// quota, which keeps further requests out; the target's slots bound by how much.
func (a *Admission) hold(answer *Answer, stored bool) error {
	switch {
	case answer == nil || len(answer.Body) <= minWeight/2: // the request's own weight covers it
	case !stored:
		a.memory.AddUnchecked(int64(len(answer.Body)))
	case a.memory.AddUnlessExceeded(int64(len(answer.Body))) != nil:
		return ErrAnswerBusy
	}
	return nil
}
