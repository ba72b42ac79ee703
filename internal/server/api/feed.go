package api

import (
	"net/http"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/outbox/event"
	"github.com/waybill/waybill/internal/server/problem"
)

const (
	defaultFeedSize = 100
	maxFeedSize     = 1000
)

// events serves the feed.
func (s *Server) events(c *call) error {
	in := input{call: c}
	size, wait := min(in.number("size", 32, defaultFeedSize), maxFeedSize), in.wait()
	after, err := event.ParseCursor(in.param("after"))
	if err != nil {
		in.fail("after: %v", err)
	}
	if err := in.asApp(auth.InboundRead); err != nil {
		return err
	}
	feed := struct {
		Events []event.Event `json:"events"`
	}{[]event.Event{}}
	err = s.await(c, appUser(c), wait, s.Watcher.Any, func() (bool, error) {
		// This numbers what has just committed, so a writer finds its own event.
		head, err := s.Hub.Store.EventsHead(c.context())
		if err == nil && after > head {
			err = problem.New(problem.UnknownCursor, "after lies beyond the feed's end, so events would be skipped; leave it out to begin at the oldest")
		}
		if err != nil || head == after || size == 0 {
			return size == 0, err
		}
		events, err := s.Hub.Store.EventsAfter(c.context(), after, int(size))
		feed.Events = append(feed.Events, events...)
		return len(events) > 0, err
	})
	if err != nil {
		return err
	}
	body, err := marshal(feed)
	if err != nil {
		return err
	}
	memory := s.lists.For(appUser(c))
	defer memory.Release()
	if err := memory.Add(int64(len(body))); err != nil {
		return err
	}
	return c.send(http.StatusOK, typeJSON, body)
}
