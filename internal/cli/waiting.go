package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/backoff"
)

// longestHold stays below the idle limit of common proxies.
const longestHold = 30 * time.Second

func waitFlag(command *cobra.Command, help string) *config.Duration {
	var wait config.Duration
	command.Flags().Var(&wait, "wait", help)
	return &wait
}

// until asks again and again, and gives the last answer when wait is over.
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
		waitFlag(command, "if there is nothing yet, wait this long for something"),
		command.Flags().Bool("follow", false, "go on until interrupted"),
	}
	command.MarkFlagsMutuallyExclusive("wait", "follow")
	return flags
}

// read takes pages until one is empty and there is no more cause to wait. It
// returns how many items they had.
func (f stream) read(s *session, page func(hold time.Duration) (items int, err error)) (total int, err error) {
	deadline := time.Now().Add(f.wait.Std())
	for {
		var hold time.Duration
		if *f.follow {
			hold = longestHold
		} else if total == 0 {
			hold = min(max(time.Until(deadline), 0), longestHold)
		}
		began := time.Now()
		items, err := page(hold)
		total += items
		switch {
		case *f.follow && s.ctx.Err() != nil:
			return total, nil //nolint:nilerr // an interrupt is how following ends
		case err != nil || items == 0 && hold == 0:
			return total, err
		case items == 0:
			// A node that is stopping answers at once, and must not be hammered.
			backoff.Sleep(s.ctx, min(hold, time.Second)-time.Since(began))
		}
	}
}

// streamed returns a printer for a list that comes in parts: JSON Lines, or a
// table that has its header once.
func streamed[Item any](s *session, header string, row func(Item) []string) func(items ...Item) error {
	layout := newLayout(header)
	return func(items ...Item) error {
		if !s.json {
			printRows(s, layout, items, row)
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
