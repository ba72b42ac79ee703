package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// pace is how quickly a service tries again. Tests shorten it.
type pace struct {
	// firstPause and longestPause follow a fault that stops all work.
	firstPause, longestPause time.Duration
	// firstDelay and longestDelay follow the fault of one file or message.
	firstDelay, longestDelay time.Duration
}

var defaultPace = pace{500 * time.Millisecond, 30 * time.Second, 10 * time.Second, 15 * time.Minute}

// remindAfter is how often a fault that lasts is told again.
const remindAfter = time.Hour

// Service is what a Watcher and an Inbox share.
type Service struct {
	// Report is told of each event, once.
	Report func(Report)
	// Reconnect reads the credential's files again. It is called after each fault.
	Reconnect func() error

	pace  pace
	state state
	// failures counts the rounds in a row that have failed. told is the cause that was last reported.
	failures int
	told     string
	toldAt   time.Time
	// admitted is set once the hub has taken the credential.
	admitted bool
	// unreadable is set while Reconnect fails.
	unreadable bool
	// unrecorded is the message whose fate was told, but could not be recorded.
	unrecorded wire.MessageID
}

// job is the work of a service.
type job interface {
	// recover finishes or undoes what the state says was begun.
	recover() error
	// round does what is due, and says how long to rest before the next. It returns errDone to end the service.
	round(ctx context.Context) (rest time.Duration, err error)
}

var errDone = errors.New("the work is done")

// hubError is a fault of the hub, of the way to it or of the credential. Any other error is the folder's.
type hubError struct{ error }

func (e hubError) Unwrap() error { return e.error }

func isHubError(err error) bool {
	_, is := errors.AsType[hubError](err)
	return is
}

// run repeats a job's rounds. If it is to last, it waits out every fault but a mistake in
// how it was started, and ends with ctx, which is then no error.
func (s *Service) run(ctx context.Context, work job, lasting bool) error {
	s.pace = cmp.Or(s.pace, defaultPace)
	if err := s.state.lock(); err != nil && (!lasting || !isFull(err)) {
		return &StartError{err}
	}
	defer s.state.close()
	for {
		rest, err := s.attempt(ctx, work)
		switch {
		case errors.Is(err, errDone):
			return nil
		case ctx.Err() != nil:
		case err == nil:
			s.resume()
		case !lasting || s.isMistake(err):
			return err
		default:
			rest = s.fail(err)
		}
		if ctx.Err() != nil || !backoff.Sleep(ctx, rest) {
			if lasting {
				return nil
			}
			return ctx.Err()
		}
		if err != nil {
			s.reconnect()
		}
	}
}

// isMistake reports a fault that waiting will not mend, such as a mistyped token or URL. Once
// the service has worked, the same fault is more likely a credential that is about to be renewed.
func (s *Service) isMistake(err error) bool {
	if _, is := errors.AsType[*StartError](err); is {
		return true
	}
	if s.admitted || !isHubError(err) || client.IsTransient(err) {
		return false
	}
	// A proxy's refusal may be of one file, unless it says that the URL leads nowhere.
	refusal, refused := errors.AsType[*client.ResponseError](err)
	return blameFor(err) != unclear || refused && refusal.Status == http.StatusNotFound
}

// StartError reports a service that cannot work as it was started. Nothing was sent or saved.
type StartError struct{ error }

func (e *StartError) Unwrap() error { return e.error }

// attempt runs one round. A fault of the folder closes the state, so that the next begins as after a crash.
func (s *Service) attempt(ctx context.Context, work job) (rest time.Duration, err error) {
	if s.state.isOpen() {
		err = s.state.check()
	} else if err = s.state.open(); err == nil {
		err = work.recover()
	}
	if err == nil {
		rest, err = work.round(ctx)
	}
	if err != nil && !isHubError(err) {
		s.state.reset()
	}
	return rest, err
}

// fail tells of a fault unless it has just been told, and returns the pause that is to follow.
func (s *Service) fail(err error) time.Duration {
	s.failures++
	if cause := causeOf(err); cause != s.told || time.Since(s.toldAt) >= remindAfter {
		s.told, s.toldAt = cause, time.Now()
		s.Report(Report{Kind: Waiting, Detail: fmt.Sprintf("%v; trying again until that is over", err)})
	}
	pause := backoff.Delay(s.failures, s.pace.firstPause, s.pace.longestPause)
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		pause = max(pause, min(refusal.RetryAfter, s.pace.longestPause))
	}
	return pause
}

// causeOf is the same for two faults that differ only in what changes from try to try, such as a request's id or a port.
func causeOf(err error) string {
	if refusal, ok := errors.AsType[*client.ResponseError](err); ok {
		return fmt.Sprint(refusal.Status, refusal.Code)
	}
	if isHubError(err) {
		return "no answer"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// reconnect keeps the old credential if the new one cannot be read, as in the middle of its rotation.
func (s *Service) reconnect() {
	err := s.Reconnect()
	if err != nil && !s.unreadable {
		s.Report(Report{Kind: Waiting, Detail: fmt.Sprintf("%v; the earlier credential stays in use", err)})
	}
	s.unreadable = err != nil
}

func (s *Service) resume() {
	if s.failures > 0 {
		s.Report(Report{Kind: Resumed, Detail: "the work goes on"})
	}
	s.failures, s.told = 0, ""
}

// tell reports what became of a message, and then records it. So a crash between the two repeats
// the line and never loses it. A full disk, at which the step is done over and over, does not repeat it.
func (s *Service) tell(report Report, record func() error) error {
	if report.ID != s.unrecorded {
		s.resume()
		s.Report(report)
	}
	s.unrecorded = report.ID
	if err := record(); err != nil {
		return err
	}
	s.unrecorded = ""
	return nil
}

// retry spaces out the tries of one file or message.
type retry struct {
	failures int
	due      time.Time
}

func (r *retry) isDue() bool { return !time.Now().Before(r.due) }

// postpone counts a failure, and reports whether it is the first.
func (r *retry) postpone(p pace) (first bool) {
	r.failures++
	r.due = time.Now().Add(backoff.Delay(r.failures, p.firstDelay, p.longestDelay))
	return r.failures == 1
}
