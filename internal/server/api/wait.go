package api

import (
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
)

func (s *Server) sentTo(partner exchange.PartnerID) func() <-chan struct{} {
	return func() <-chan struct{} { return s.Watcher.SentTo(string(partner)) }
}

// await looks until something is found, the wait is over or the node drains. It
// holds nothing of the database while it waits.
func (s *Server) await(c *call, holder quota.User, wait time.Duration, news func() <-chan struct{}, look func() (found bool, err error)) error {
	if wait == 0 {
		_, err := look()
		return err
	}
	place := s.waits.For(holder)
	if err := place.Add(1); err != nil {
		return err
	}
	defer place.Release()
	over := time.NewTimer(wait)
	defer over.Stop()
	for last := false; ; {
		woken := news()
		if found, err := aside(look); found || err != nil || last {
			return err
		}
		select {
		case <-woken:
		case <-over.C:
			last = true // MES, running beside the hub, publishes without an event
		case <-s.draining:
			return nil
		case <-c.context().Done():
			return c.context().Err()
		}
		// The token may have been revoked during the wait.
		if _, err := s.Authenticate(c.context(), bearer(c.request)); err != nil {
			return err
		}
	}
}

// aside runs look on a stack of its own. The database's driver would grow the
// caller's, and thousands of requests would keep theirs while they wait.
func aside(look func() (bool, error)) (found bool, err error) {
	panicked := make(chan any)
	go func() {
		defer func() { panicked <- recover() }()
		found, err = look()
	}()
	if cause := <-panicked; cause != nil {
		panic(cause) // as a download that is broken off does; net/http recovers it
	}
	return found, err
}
