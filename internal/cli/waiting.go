package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// longestWait is the most that one request asks the hub to wait. It stays below the idle limit of common proxies.
const longestWait = 30 * time.Second

// until asks again and again until an answer is final or wait is over, and returns the last one.
func (s *session) until(wait time.Duration, ask func() (final bool, err error)) error {
	deadline := time.Now().Add(wait)
	for round := 1; ; round++ {
		final, err := ask()
		left := time.Until(deadline)
		if final || left <= 0 {
			return err
		}
		if !backoff.Sleep(s.ctx, min(left, backoff.Delay(round, 100*time.Millisecond, 2*time.Second))) {
			return s.ctx.Err()
		}
	}
}

// stream says how long to go on reading a list that grows.
type stream struct {
	wait   *config.Duration
	follow *bool
}

func streamFlags(command *cobra.Command) stream {
	flags := stream{
		durationFlag(command, "wait", 0, "if there is nothing yet, wait this long for something"),
		command.Flags().Bool("follow", false, "go on until interrupted"),
	}
	command.MarkFlagsMutuallyExclusive("wait", "follow")
	return flags
}

// read takes pages until one is empty and there is no more cause to wait. If all
// were empty, it notes ifNone, but only on a terminal: cron mails whatever is printed.
func (f stream) read(s *session, ifNone string, page func(wait time.Duration) (items int, err error)) error {
	deadline, total := time.Now().Add(f.wait.Std()), 0
	for {
		var wait time.Duration
		if *f.follow {
			wait = longestWait
		} else if total == 0 {
			wait = min(max(time.Until(deadline), 0), longestWait)
		}
		began := time.Now()
		items, err := page(wait)
		total += items
		interrupted := *f.follow && s.ctx.Err() != nil // that is how following ends, so it is no error
		switch {
		case err != nil && !interrupted:
			return err
		case interrupted || items == 0 && wait == 0:
			if total == 0 && isTerminal(s.errOut) {
				s.note("%s", ifNone)
			}
			return nil
		case items == 0:
			// A node that is stopping answers at once, and must not be hammered.
			backoff.Sleep(s.ctx, min(wait, time.Second)-time.Since(began))
		}
	}
}

// streamed returns a printer for a list that comes in parts: JSON Lines, or a
// table that has its header once.
func streamed[Item any](s *session, header string, row func(Item) []string) func(items ...Item) error {
	printRows := newTable(s, header, row)
	return func(items ...Item) error {
		if !s.json {
			printRows(items)
			return s.out.fault
		}
		for _, item := range items {
			if err := printJSON(s.out, item); err != nil {
				return err
			}
		}
		return nil
	}
}
