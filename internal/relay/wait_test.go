package relay_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/relay"
)

// slowSite answers each call with the next outcome that a test hands it, and counts the reads of entries.
type slowSite struct {
	*site
	outcomes chan relay.Outcome
	reads    atomic.Int64
	// answerRead is the answer of the latest read, until nothing holds it.
	answerRead atomic.Pointer[weak.Pointer[relay.Answer]]
}

func (s *slowSite) Send(context.Context, relay.Call) relay.Outcome {
	s.calls.Add(1)
	return <-s.outcomes
}

func (s *slowSite) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	s.reads.Add(1)
	entry, err := s.Store.EntryGet(ctx, guid)
	s.answerRead.Store(new(weak.Make(entry.Answer)))
	return entry, err
}

func (s *slowSite) node() *relay.Ledger {
	bank := relay.Policy{Name: "bank", Backend: s, WaitInProgress: true, MaxConcurrent: 2, MaxAttempts: 1, Window: relay.Window{Timeout: time.Minute}}
	ledger := relay.New(relay.Options{Store: s, Pauses: neverPaused{}, Targets: []relay.Policy{bank}, Retention: time.Hour, Log: slog.New(slog.DiscardHandler)})
	s.t.Cleanup(func() { ledger.Close(context.Background()) })
	return ledger
}

func withSlowSite(t *testing.T, test func(*testing.T, *slowSite)) {
	withSite(t, func(t *testing.T, s *site) { test(t, &slowSite{site: s, outcomes: make(chan relay.Outcome)}) })
}

func waitOf(d time.Duration) relay.Wait {
	return relay.Wait{For: d, SignIn: func(context.Context) (*auth.Principal, error) { return mobileApp, nil }}
}

// begin runs do until it blocks, and returns a function that waits for its result.
func begin[T any](do func() T) func() T {
	result := make(chan T, 1)
	go func() { result <- do() }()
	synctest.Wait()
	return func() T { return <-result }
}

// send does what a door does with a request.
func (s *slowSite) send(ledger *relay.Ledger, guid string, async bool) func() relay.Summary {
	return begin(func() relay.Summary {
		admission := must(ledger.Admit(mobileApp, "bank", relay.Request{}, 0))
		defer admission.Free()
		_, summary, err := admission.Submit(s.t.Context(), relay.Key{Text: guid}, async, nil)
		if wait := admission.WaitAfter(must(summary, err)); wait > 0 {
			return must(admission.Await(s.t.Context(), summary, waitOf(wait)))
		}
		return summary
	})
}

func (s *slowSite) await(ledger *relay.Ledger, guid string, d time.Duration) func() relay.State {
	return begin(func() relay.State { return must(ledger.AwaitEntry(s.t.Context(), mobileApp, guid, waitOf(d))).State })
}

func TestAWaitEndsAtOnceOnItsNodeAndSoonOnAnother(t *testing.T) {
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		here, there := s.node(), s.node()
		first := s.send(here, "g", false)
		near, nearPoll := s.send(here, "g", false), s.await(here, "g", time.Hour)
		far, farPoll := s.send(there, "g", false), s.await(there, "g", time.Hour)
		time.Sleep(10*time.Second + time.Microsecond)

		ended := time.Now()
		s.outcomes <- s.outcome
		if first().Replayed || !near().Replayed || nearPoll() != relay.Done || time.Since(ended) != 0 {
			t.Errorf("its own node answered after %s, or not with a replay", time.Since(ended))
		}
		if !far().Replayed || farPoll() != relay.Done || time.Since(ended) > time.Second || s.calls.Load() != 1 {
			t.Errorf("the other node answered after %s and %d calls, or not with a replay", time.Since(ended), s.calls.Load())
		}
	})
}

func TestResendsThatWaitHoldNoSlotAndOneTakesOverFromAFailure(t *testing.T) {
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		ledger := s.node()
		first, resends := s.send(ledger, "g", false), []func() relay.Summary{s.send(ledger, "g", false), s.send(ledger, "g", false)}
		s.outcomes <- relay.Outcome{Result: relay.NotExecuted}
		synctest.Wait()
		other := s.send(ledger, "other", false)
		s.outcomes <- s.outcome
		s.outcomes <- s.outcome
		a, b := resends[0](), resends[1]()
		if first().State != relay.Failed || other().State != relay.Done || a.State != relay.Done || b.State != relay.Done || a.Replayed == b.Replayed {
			t.Errorf("the resends got %+v and %+v", a, b)
		}
	})
}

func TestWhenItsTimeIsUpAWaitTellsThePresentState(t *testing.T) {
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		ledger, began := s.node(), time.Now()
		s.send(ledger, "queued", true)()
		if got := s.send(ledger, "queued", true)(); got.State != relay.Received || time.Since(began) != 0 {
			t.Errorf("a resend that asks for later got %+v after %s", got, time.Since(began))
		}
		if got := s.send(ledger, "queued", false)(); got.Code != relay.CodeInProgress || time.Since(began).Round(time.Second) != time.Minute {
			t.Errorf("a resend got %+v after %s", got, time.Since(began))
		}

		first, poll := s.send(ledger, "g", false), s.await(ledger, "g", time.Hour)
		began = time.Now()
		s.outcomes <- relay.Outcome{Result: relay.NotExecuted}
		if first(); poll() != relay.Failed || time.Since(began) != 0 {
			t.Errorf("a failure was told after %s", time.Since(began))
		}
		if s.await(ledger, "g", 5*time.Second)() != relay.Failed || time.Since(began) != 5*time.Second {
			t.Errorf("a wait for what had failed before took %s", time.Since(began))
		}
	})
}

func TestAWaitEndsAtADrainAndWithItsSession(t *testing.T) {
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		ledger, began, revoked := s.node(), time.Now(), errors.New("revoked")
		s.send(ledger, "g", true)()
		for _, want := range []error{nil, revoked} {
			signal, wait := make(chan struct{}), waitOf(time.Hour)
			if wait.Drain = signal; want != nil {
				var signedIn bool
				wait.Drain, wait.Recheck, wait.SignIn = nil, signal, func(context.Context) (*auth.Principal, error) {
					if signedIn {
						return nil, revoked
					}
					signedIn = true
					return mobileApp, nil
				}
			}
			result := begin(func() error {
				_, err := ledger.AwaitEntry(t.Context(), mobileApp, "g", wait)
				return err
			})
			close(signal)
			if err := result(); !errors.Is(err, want) || time.Since(began) != 0 {
				t.Errorf("got %v after %s, want %v", err, time.Since(began), want)
			}
		}
	})
}

func TestWaitersAreBoundedAndShareTheirReads(t *testing.T) {
	const share, guids, mostInASecond = 1024, 128, 400
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		ledger := s.node()
		for i := range guids {
			s.send(ledger, fmt.Sprint(i), true)()
		}
		var waiting sync.WaitGroup
		ctx, hangUp := context.WithCancel(t.Context())
		readsInASecond := func(waiters, guids int) int64 {
			for i := range waiters {
				waiting.Go(func() { _, _ = ledger.AwaitEntry(ctx, mobileApp, fmt.Sprint(i%guids), waitOf(time.Hour)) })
				synctest.Wait()
			}
			before := s.reads.Load()
			time.Sleep(time.Second)
			return s.reads.Load() - before
		}
		if got := readsInASecond(share-guids, 1); got == 0 || got > 10 {
			t.Errorf("the waiters for one GUID made %d reads", got)
		}
		if got := readsInASecond(guids, guids); got < guids || got > mostInASecond+4 {
			t.Errorf("the waiters for many made %d reads", got)
		}
		_, err := ledger.AwaitEntry(ctx, mobileApp, "0", waitOf(time.Hour))
		if full, refused := errors.AsType[*quota.ExceededError](err); !refused || !full.Share {
			t.Errorf("one more got %v", err)
		}
		began := time.Now()
		if got := s.send(ledger, "0", false)(); got.Code != relay.CodeInProgress || time.Since(began) != 0 {
			t.Errorf("a resend without room got %+v after %s", got, time.Since(began))
		}
		hangUp()
		waiting.Wait()
		s.await(ledger, "0", time.Second)()
	})
}

func TestAWaitHoldsNoPendingAnswerUntilItEnds(t *testing.T) {
	withSlowSite(t, func(t *testing.T, s *slowSite) {
		ledger, drain, wait := s.node(), make(chan struct{}), waitOf(time.Hour)
		first := s.send(ledger, "g", false)
		s.outcomes <- taken
		first()
		wait.Drain = drain
		told := begin(func() relay.Entry { return must(ledger.AwaitEntry(t.Context(), mobileApp, "g", wait)) })
		if runtime.GC(); s.answerRead.Load().Value() != nil {
			t.Error("the wait holds an answer that no quota counts")
		}
		close(drain)
		if got := told().Answer; got == nil || string(got.Body) != string(taken.Answer.Body) {
			t.Errorf("it ended with %+v", got)
		}
	})
}

func TestAStoredAnswerCountsAgainstItsCallersMemory(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		ledger := s.nodeWith(relay.Policy{Backend: bareSite{s}, MaxBody: maxBody})
		must(ledger.Submit(t.Context(), transfer("g")))
		whole := must(ledger.Admit(mobileApp, "bank", relay.Request{}, maxBody))
		overdrawn := must(ledger.AwaitAnswer(t.Context(), mobileApp, "g", relay.Wait{}))
		if _, err := ledger.AwaitAnswer(t.Context(), mobileApp, "g", relay.Wait{}); !errors.Is(err, relay.ErrAnswerBusy) {
			t.Errorf("beyond the share: %v", err)
		}
		overdrawn.Free()
		whole.Free()
		if got := must(ledger.AwaitAnswer(t.Context(), mobileApp, "g", relay.Wait{})); got.Answer.Status != 201 {
			t.Errorf("got %+v", got)
		}
	})
}
