package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/outbox"
)

// maxRetryAfter keeps one wrong header from silencing a sink for days.
const maxRetryAfter = 15 * time.Minute

// refusals are the statuses after which the next event may well fare better. Any other
// would meet every event alike, and parking them all would lose their order.
var refusals = []int{
	http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge,
	http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity, http.StatusUnavailableForLegalReasons,
}

// classify says what an answer means. Of the answer it shows only the status code,
// since the rest is the endpoint's to choose.
func (s *Sink) classify(answer *http.Response) error {
	status := answer.StatusCode
	if status/100 == 2 {
		return nil
	}
	reason := strings.TrimSpace(fmt.Sprintf("webhook %s answered %d %s", s.url.Host, status, http.StatusText(status)))
	if slices.Contains(refusals, status) {
		return &outbox.Refusal{Reason: reason, Hint: "check that it has the same secret and the right time, and takes every type of event"}
	}
	now := time.Now()
	if wait := retryAfter(answer.Header.Get("Retry-After"), now); wait > 0 {
		s.quietUntil.Store(new(now.Add(wait)))
	}
	switch {
	case status/100 == 3:
		reason += ": redirects are not followed, so set url to the new address"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		reason += ": check that it has the same secret, and the right time"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		reason += ": check the url"
	case status == http.StatusGone:
		// Standard Webhooks gives this status to the endpoint, not to one event.
		s.quietUntil.Store(new(now.Add(maxRetryAfter)))
		reason += ": it wants no more events, so remove it from events.webhooks and drop the sink"
	}
	return errors.New(reason)
}

// retryAfter reads seconds or a date, and returns zero for anything else.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
